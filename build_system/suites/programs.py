"""The suites that run the examples and the benchmark's kernels, which check themselves."""

import tomllib
from pathlib import Path

from ..bench import catalog
from ..bench.programs import Setup, build_together
from ..layout import EXAMPLES
from ..shell import Failure, capture, output
from .session import Session

# Every gradient, and one sample of other modes. The rest would add build time and test little more.
USUAL_BENCHMARKS = ("kernels", "shapes", "programs", "scalar", "forward/nbody", "hvp/nbody")


def examples(session: Session) -> None:
    sandbox = session.sandbox
    members = tomllib.loads((EXAMPLES / "Cargo.toml").read_text())["workspace"]["members"]
    names = session.options.names or members
    # Built together, the examples share their dependencies.
    options = ["--quiet", *(f"--package={name}" for name in names), "--profile"]

    def record(name: str, command: list[str], folder: Path) -> None:
        done = capture(command, cwd=folder, env=sandbox.env)
        session.tally.record(name, done.stdout + done.stderr if done.returncode else None)

    for profile, folder in (("dev", "debug"), ("release", "release")):
        output(["cargo", "+enzyme", "build", *options, profile], cwd=EXAMPLES, env=sandbox.env)
        for name in names:
            record(f"{name} ({profile})", [str(sandbox.target / folder / name)], sandbox.folder)
    record("the examples' tests", ["cargo", "+enzyme", "test", *options, "release"], EXAMPLES)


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
