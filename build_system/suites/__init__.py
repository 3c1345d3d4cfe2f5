"""The test suites, by name."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace

from .. import engine
from ..sandbox import open_sandbox
from ..shell import Failure
from ..targets import TARGETS
from . import (
    cargo_tests,
    corpus,
    cxx,
    diagnostics,
    filetests,
    habits,
    other_targets,
    programs,
    queues,
    random_programs,
    ranks,
)
from .queues import Outcome, Queue, Suite
from .session import Options, Tally

WORKSPACE, DEV, RELEASE = (Queue.WORKSPACE,), (Queue.DEV,), (Queue.RELEASE,)

# The release queue is the longest and ends alone, so what keeps all cores busy comes last in it.
SUITES = {
    "filetests": Suite(filetests.run, "the engine alone, on the IR in tests/filetests", WORKSPACE),
    "unit": Suite(cargo_tests.unit, "the workspace's own tests", WORKSPACE),
    "ui": Suite(cargo_tests.ui, "the macros' errors, pinned in tests/ui", WORKSPACE),
    "api": Suite(cargo_tests.api, "the attribute and the library", by_name=RELEASE),
    "types": Suite(cargo_tests.types, "the types of ndarray and nalgebra", by_name=RELEASE),
    "all-types": Suite(
        cargo_tests.all_types, "by name: also faer and old versions", by_name=DEV + RELEASE
    ),
    "blas": Suite(cargo_tests.blas, "the rules for BLAS and LAPACK, on OpenBLAS", DEV),
    "mpi": Suite(ranks.run, "derivatives across MPI ranks, and the halo example", DEV),
    "threads": Suite(cargo_tests.threads, "derivatives through threads and rayon", DEV),
    "threads-in-full": Suite(
        cargo_tests.threads_in_full, "by name: all of those", by_name=DEV + RELEASE
    ),
    "races": Suite(cargo_tests.races, "by name: those under ThreadSanitizer", DEV, by_name=DEV),
    "cxx": Suite(cxx.run, "C and C++, under clang and from Rust", DEV),
    "targets": Suite(other_targets.run, "one program on each other target", by_name=RELEASE),
    "stand-ins": Suite(cargo_tests.stand_ins, "`#[instead_of]`, on a second crate", DEV),
    "doctests": Suite(cargo_tests.doctests, "the examples in the library's documentation", DEV),
    "docs": Suite(cargo_tests.docs, "the Rust blocks in README.md and docs/", DEV),
    "corpus": Suite(corpus.run, "ordinary programs against finite differences"),
    "examples": Suite(programs.examples, "the programs in examples/, and `./x.py run`", RELEASE),
    "slow-examples": Suite(programs.slow_examples, "by name: examples/slow/", DEV, by_name=DEV),
    "diagnostics": Suite(diagnostics.run, "the pinned errors of the engine", by_name=RELEASE),
    "benches": Suite(programs.benches, "the benchmarks, checked but not timed", RELEASE),
    "fuzz": Suite(random_programs.run, "generated programs against dual numbers", WORKSPACE),
    "toolchain": Suite(habits.run, "installing, and every cargo habit", (Queue.PROJECTS,)),
}
# These can run on another target.
PORTABLE = ("api", "types", "threads", "corpus")


def run(names: Sequence[str], options: Options) -> bool:
    """Runs the named suites, or the usual ones. Returns whether they passed."""
    if options.names and len(names) != 1:
        raise Failure(
            f"`{options.names[0]}` is not a suite, and tests can be named only after one suite; "
            f"choose from {', '.join(SUITES)}"
        )
    if (options.opt_levels or options.valgrind) and names and "corpus" not in names:
        raise Failure("--opt and --valgrind apply to the corpus; add `corpus` or leave them out")
    if options.target and (options.valgrind or not names or set(names) - set(PORTABLE)):
        raise Failure(f"--target needs some of the suites {', '.join(PORTABLE)}, and no --valgrind")
    chosen = {name: SUITES[name] for name in names} or _usual()
    engine.check_plans()
    if options.valgrind:
        # Valgrind 3.19 takes one form of `vmovq` for an illegal instruction.
        os.environ.setdefault("AUTODIFF_DISABLE", "wide-vectors")
    if list(chosen) == ["filetests"]:
        start = time.monotonic()
        outcomes = [Outcome("filetests", filetests.check(options), time.monotonic() - start)]
    else:
        with open_sandbox(options.base, TARGETS.get(options.target or "")) as sandbox:
            outcomes = queues.run(chosen, sandbox, options)
    total = Tally()
    for name in chosen:
        tally, seconds = Tally(), 0.0
        for outcome in outcomes:
            if outcome.suite == name:
                tally.add(outcome.tally)
                seconds += outcome.seconds
        if tally == Tally():
            tally.record(name, "no test ran")
        print(f"{name:>12} {tally} in {seconds:.0f} s")
        total.add(tally)
    print(total)
    return total.failed == 0


def _usual() -> dict[str, Suite]:
    suites = {
        name: replace(suite, queues=tuple(it for it in suite.queues if it not in suite.by_name))
        for name, suite in SUITES.items()
    }
    return {name: suite for name, suite in suites.items() if suite.queues}
