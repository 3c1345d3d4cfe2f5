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
from .shell import locked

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

    @property
    def env(self) -> dict[str, str]:
        """Under this, plain `cargo` is the base and `cargo +enzyme` is ours."""
        return self.rustup.env | {"RUSTUP_TOOLCHAIN": BASE, "CARGO_TARGET_DIR": str(self.target)}


def private_rustup(home: Path, rust: Rust) -> Rustup:
    """A rustup home that knows only `rust`, as `BASE`."""
    rustup = Rustup(home)
    home.mkdir(parents=True, exist_ok=True)
    if rustup.entry(BASE).resolve() != rust.path.resolve():
        rustup.link(BASE, rust.path)
    return rustup


@contextmanager
def open_sandbox(base_name: str | None = None) -> Iterator[Sandbox]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with locked(FOLDER):
        rust = Rustup.of_user().find(base_name) if base_name else engine.pinned_rust()
        releases.check(rust)
        sandbox = Sandbox(
            FOLDER, rust, engine.build_for(rust), private_rustup(FOLDER / "rustup", rust)
        )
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
