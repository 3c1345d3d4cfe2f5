"""What a suite is given: the toolchain, the options, and a place for its verdicts."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from ..sandbox import Sandbox
from ..shell import show


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def record(self, name: str, problem: str | None) -> None:
        """Counts a test, which passed if it has no problem."""
        if problem is None:
            self.passed += 1
        else:
            self.failed += 1
            show(f"FAILED {name}\n{textwrap.indent(problem.rstrip(), '    ')}\n")

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"


@dataclass(frozen=True)
class Options:
    # Narrow a suite to some of its tests; what they match is the suite's choice.
    names: Sequence[str] = ()
    opt_levels: Sequence[str] = ()
    bless: bool = False
    valgrind: bool = False
    # The Rust to test on, if not the pinned one.
    base: str | None = None
    # The target to test on, if not this machine.
    target: str | None = None


@dataclass(frozen=True)
class Session:
    sandbox: Sandbox
    options: Options
    # Cargo's. A suite that tests both is run once for each.
    profile: str
    tally: Tally
