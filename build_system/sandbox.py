"""A private `enzyme` toolchain for tests and benchmarks.

It has a rustup home of its own, so `cargo +enzyme` is spelled as users spell it, and the
toolchain that the user has linked is neither used nor changed.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from . import engine, releases, toolchain
from .files import update
from .layout import WORK
from .rustup import Rust, Rustup
from .shell import Failure, locked
from .targets import Target

# The base toolchain's name in a private rustup home.
BASE = "base"
FOLDER = WORK / "sandbox"
# One target folder for all that is built with the engine, so that the macros are built once a
# profile. `./x.py run` shares it.
SHARED_TARGET = FOLDER / "target"


@dataclass(frozen=True)
class Sandbox:
    folder: Path
    rust: Rust
    parts: toolchain.Parts
    rustup: Rustup
    target: Path = SHARED_TARGET
    # What programs are built for, if not for this machine.
    cross: Target | None = None

    @property
    def runner(self) -> list[str]:
        """What goes before a program's path, to run it."""
        return list(self.cross.runner if self.cross else ())

    @property
    def env(self) -> dict[str, str]:
        """Under this, plain `cargo` is the base and `cargo +enzyme` is ours."""
        ours = {"RUSTUP_TOOLCHAIN": BASE, "CARGO_TARGET_DIR": str(self.target)}
        return self.rustup.env | ours | (self.cross.env if self.cross else {})


def private_rustup(home: Path, rust: Rust) -> Rustup:
    """A rustup home that knows only `rust`, as `BASE`."""
    rustup = Rustup(home)
    home.mkdir(parents=True, exist_ok=True)
    if rustup.entry(BASE).resolve() != rust.path.resolve():
        rustup.link(BASE, rust.path)
    return rustup


@contextmanager
def open_sandbox(base_name: str | None = None, cross: Target | None = None) -> Iterator[Sandbox]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with locked(FOLDER):
        rust = Rustup.of_user().find(base_name) if base_name else engine.pinned_rust()
        releases.check(rust)
        if cross and (lack := cross.lack(rust)):
            raise Failure(
                f"cannot test {cross.triple}: {lack}; run `python3 -m build_system.targets`"
            )
        rustup = private_rustup(FOLDER / "rustup", rust)
        sandbox = Sandbox(FOLDER, rust, engine.build_for(rust), rustup, cross=cross)
        base = replace(rust, name=BASE)
        toolchain.install(sandbox.parts, base, sandbox.rustup, FOLDER, toolchain.DEFAULT_NAME)
        _drop_other_engines_output(sandbox)
        yield sandbox


def _drop_other_engines_output(sandbox: Sandbox) -> None:
    """Cargo would never use it again, nor delete it, and it runs to gigabytes."""
    stamp, identity = sandbox.folder / "engine", sandbox.parts.identity()
    if not stamp.exists() or stamp.read_text() != identity:
        shutil.rmtree(sandbox.target, ignore_errors=True)
        update(stamp, identity)
