"""The suites that run the examples and the benchmark's kernels, which check themselves."""

import tomllib

from .. import kernels
from ..layout import EXAMPLES
from ..shell import Failure, capture
from .session import Session


def examples(session: Session) -> None:
    names = [bin["name"] for bin in tomllib.loads((EXAMPLES / "Cargo.toml").read_text())["bin"]]
    for name in session.options.names or names:
        for profile in ("dev", "release"):
            command = ["cargo", "+enzyme", "run", "--quiet", "--profile", profile, "--bin", name]
            done = capture(command, cwd=EXAMPLES, env=session.sandbox.env)
            problem = done.stdout + done.stderr if done.returncode else None
            session.tally.record(f"{name} ({profile})", problem)


def benches(session: Session) -> None:
    chosen = kernels.select(session.options.names)
    for name, kernel in kernels.build(session.sandbox, chosen).items():
        try:
            kernel.check()
        except Failure as failure:
            session.tally.record(name, str(failure))
        else:
            session.tally.record(name, None)
