"""The suites that run the examples and the benchmark's kernels, which check themselves."""

import tomllib

from ..bench import catalog
from ..bench.programs import Setup, build_together
from ..layout import EXAMPLES
from ..shell import Failure, capture
from .session import Session

# Every gradient, and each other mode once. The rest would add build time and test little more.
USUAL_BENCHMARKS = ("kernels", "shapes", "programs", "scalar", "forward/nbody", "hvp/nbody")


def examples(session: Session) -> None:
    names = [bin["name"] for bin in tomllib.loads((EXAMPLES / "Cargo.toml").read_text())["bin"]]
    for name in session.options.names or names:
        for profile in ("dev", "release"):
            command = ["cargo", "+enzyme", "run", "--quiet", "--profile", profile, "--bin", name]
            done = capture(command, cwd=EXAMPLES, env=session.sandbox.env)
            problem = done.stdout + done.stderr if done.returncode else None
            session.tally.record(f"{name} ({profile})", problem)


def benches(session: Session) -> None:
    chosen = catalog.select(session.options.names or USUAL_BENCHMARKS)
    for built in build_together(Setup(session.sandbox), chosen):
        name = built.benchmark.name
        try:
            built.check()
        except Failure as failure:
            session.tally.record(name, str(failure))
        else:
            session.tally.record(name, None)
