"""The suites that run the examples and the benchmark's kernels, which check themselves."""

import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from ..bench import catalog
from ..bench.programs import Setup, build_together
from ..layout import EXAMPLES, TARGET, X_PY
from ..sandbox import BASE, private_rustup
from ..shell import Command, Environment, Failure, capture, output
from .session import Session

# Every gradient, and one sample of other modes. The rest would add build time and test little more.
USUAL_BENCHMARKS = (
    "kernels",
    "shapes",
    "scratch",
    "programs",
    "scalar",
    "forward/nbody",
    "hvp/nbody",
    "bratu",
)


def examples(session: Session) -> None:
    sandbox = session.sandbox
    members = tomllib.loads((EXAMPLES / "Cargo.toml").read_text())["workspace"]["members"]
    names = session.options.names or members
    # Built together, the examples share their dependencies.
    options = ["--quiet", *(f"--package={name}" for name in names), "--release"]
    output(["cargo", "+enzyme", "build", *options], cwd=EXAMPLES, env=sandbox.env)

    def record(name: str, command: Command, folder: Path, env: Environment) -> None:
        done = capture(command, cwd=folder, env=env)
        session.tally.record(name, done.stdout + done.stderr if done.returncode else None)

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name in names:
            record(name, [sandbox.target / "release" / name], scratch, sandbox.env)
        record("the examples' tests", ["cargo", "+enzyme", "test", *options], EXAMPLES, sandbox.env)
        if not session.options.names:
            # As a new user would, in a rustup home without the toolchain.
            rustup = private_rustup(scratch / "rustup", sandbox.rust)
            env = rustup.env | {"RUSTUP_TOOLCHAIN": BASE, "CARGO_TARGET_DIR": str(TARGET)}
            record("./x.py run", [X_PY, "run", "--prefix", scratch], scratch, env)


def slow_examples(session: Session) -> None:
    """Builds each by itself, in dev. `python` is a module for Python, and the rest are programs."""
    sandbox, folder = session.sandbox, EXAMPLES / "slow"
    members = tomllib.loads((folder / "Cargo.toml").read_text())["workspace"]["members"]
    env = {**sandbox.env, "PYO3_BUILD_EXTENSION_MODULE": "1", "PYO3_PYTHON": sys.executable}
    for name in session.options.names or members:
        output(["cargo", "+enzyme", "build", "--quiet", "--package", name], cwd=folder, env=env)
        built = sandbox.target / "debug"
        command: Command = [built / name]
        home = sandbox.folder / "scipy"
        if name == "python":
            output([sys.executable, "-m", "venv", home])
            requirements = folder / "python" / "requirements.txt"
            output([home / "bin" / "pip", "install", "--quiet", "--requirement", requirements])
            shutil.copy(built / "libcluster.so", home / "cluster.so")
            command = [home / "bin" / "python", folder / "python" / "relax.py"]
        done = capture(command, cwd=folder, env={**env, "PYTHONPATH": str(home)})
        session.tally.record(name, done.stdout + done.stderr if done.returncode else None)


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
