"""The test suites, by name."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..sandbox import open_sandbox
from ..shell import Failure, progress
from . import cargo_tests, corpus, diagnostics, habits, programs, random_programs
from .session import Options, Session, Tally


@dataclass(frozen=True)
class Suite:
    run: Callable[[Session], None]
    about: str


SUITES = {
    "unit": Suite(cargo_tests.unit, "the workspace's own tests"),
    "ui": Suite(cargo_tests.ui, "the macros' errors, pinned in tests/ui"),
    "api": Suite(cargo_tests.api, "the attribute and the library, in dev and release"),
    "doctests": Suite(cargo_tests.doctests, "the examples in the library's documentation"),
    "docs": Suite(cargo_tests.docs, "the Rust blocks in README.md and docs/"),
    "diagnostics": Suite(diagnostics.run, "the engine's errors, pinned in tests/diagnostics"),
    "examples": Suite(programs.examples, "the programs in examples/"),
    "benches": Suite(programs.benches, "the benchmarks' derivatives, checked but not timed"),
    "corpus": Suite(corpus.run, "ordinary programs against finite differences"),
    "fuzz": Suite(random_programs.run, "generated programs against dual numbers"),
    "toolchain": Suite(habits.run, "installing, and every cargo habit"),
}


def run(names: Sequence[str], options: Options) -> bool:
    """Runs the named suites, or all. Returns whether they passed."""
    if options.names and len(names) != 1:
        raise Failure(
            f"`{options.names[0]}` is not a suite, and tests can be named only after one suite; "
            f"choose from {', '.join(SUITES)}"
        )
    if (options.opt_levels or options.valgrind) and names and "corpus" not in names:
        raise Failure("--opt and --valgrind apply to the corpus; add `corpus` or leave them out")
    total, summaries = Tally(), []
    with open_sandbox() as sandbox:
        for name in names or SUITES:
            progress("Testing", f"{name}: {SUITES[name].about}")
            start, tally = time.monotonic(), Tally()
            try:
                SUITES[name].run(Session(sandbox, options, tally))
            except Failure as failure:
                tally.record(name, str(failure))
            if tally == Tally():
                tally.record(name, "no test ran")
            summaries.append(f"{name:>12} {tally} in {time.monotonic() - start:.0f} s")
            total.add(tally)
    print(*summaries, total, sep="\n")
    return total.failed == 0
