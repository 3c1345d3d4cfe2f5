"""Runs suites side by side.

Fat LTO uses one core, and cargo lets one build at a time into a profile's folder. So each such
folder is a *queue*: the suites in a queue take turns, and all queues run at once.
"""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from ..parallel import in_parallel
from ..sandbox import Sandbox
from ..shell import Failure, progress
from .session import Options, Session, Tally


class Queue(Enum):
    # The workspace's own target folder.
    WORKSPACE = "workspace"
    # The profiles of the sandbox's.
    DEV = "dev"
    RELEASE = "release"
    # The one that the projects of tests/toolchain share.
    PROJECTS = "projects"


@dataclass(frozen=True)
class Suite:
    run: Callable[[Session], None]
    about: str
    queues: tuple[Queue, ...] = (Queue.DEV, Queue.RELEASE)
    # Those of its queues that are slow, and run only if it is named.
    by_name: tuple[Queue, ...] = ()


@dataclass
class Outcome:
    """What came of a suite in one queue."""

    suite: str
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0.0


def run(suites: Mapping[str, Suite], sandbox: Sandbox, options: Options) -> list[Outcome]:
    # Each queue of a suite would complain of the same wrong name.
    complaints: dict[str, Queue] = {}

    def run_suite(name: str, queue: Queue) -> Outcome:
        label = f"{name} ({queue.value})" if len(suites[name].queues) > 1 else name
        progress("Testing", f"{label}: {suites[name].about}")
        start, outcome = time.monotonic(), Outcome(name)
        profile = "release" if queue is Queue.RELEASE else "dev"
        try:
            suites[name].run(Session(sandbox, options, profile, outcome.tally))
        except Failure as failure:
            if complaints.setdefault(f"{name}: {failure}", queue) is queue:
                outcome.tally.record(name, str(failure))
        outcome.seconds = time.monotonic() - start
        progress("Tested", f"{label}: {outcome.tally} in {outcome.seconds:.0f} s")
        return outcome

    def run_queue(queue: Queue) -> list[Outcome]:
        return [run_suite(name, queue) for name, suite in suites.items() if queue in suite.queues]

    # What dev blesses, release reads.
    in_turn = options.bless or os.environ.get("CARGO_BUILD_JOBS") == "1"
    queues = in_parallel(run_queue, Queue, at_once=1 if in_turn else len(Queue))
    return [outcome for outcomes in queues for outcome in outcomes]
