"""The other targets that the tests run on. Run as a module, it installs what it can for them."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from . import engine, system_packages
from .layout import ROOT
from .rustup import Rust
from .shell import Failure, capture, exit_status, progress


@dataclass(frozen=True)
class Target:
    triple: str
    # Without one, Rust's own or the host's will do.
    linker: str | None = None
    # What goes before a program's path, to run it here.
    runner: Sequence[str] = ()
    debian: Sequence[str] = ()
    # The program that the runner starts, if that is a script.
    emulator: str | None = None

    @property
    def env(self) -> dict[str, str]:
        """Under this, cargo builds and runs for the target."""
        prefix = f"CARGO_TARGET_{self.triple.upper().replace('-', '_')}"
        settings = {
            "CARGO_BUILD_TARGET": self.triple,
            f"{prefix}_LINKER": self.linker,
            f"{prefix}_RUNNER": " ".join(self.runner),
        }
        return {name: value for name, value in settings.items() if value}

    def missing_program(self) -> str | None:
        needed = filter(None, [self.linker, self.emulator, *self.runner[:1]])
        return next((program for program in needed if not shutil.which(program)), None)

    def lack(self, rust: Rust) -> str | None:
        """What keeps it from being tested with this Rust."""
        if not (rust.path / "lib" / "rustlib" / self.triple).exists():
            return f"`{rust.name}` has no standard library for it"
        program = self.missing_program()
        return program and f"`{program}` is missing"


def _emulated(triple: str, gnu: str, processor: str, debian: str) -> Target:
    packages = ("qemu-user", f"gcc-{gnu}", f"libc6-dev-{debian}-cross")
    return Target(triple, f"{gnu}-gcc", (f"qemu-{processor}", "-L", f"/usr/{gnu}"), packages)


RUNNERS = ROOT / "tests" / "targets"
NODE = ("node", "--no-warnings", str(RUNNERS / "run.mjs"))
TARGETS = {
    target.triple: target
    for target in (
        _emulated("aarch64-unknown-linux-gnu", "aarch64-linux-gnu", "aarch64", "arm64"),
        _emulated("armv7-unknown-linux-gnueabihf", "arm-linux-gnueabihf", "arm", "armhf"),
        _emulated("i686-unknown-linux-gnu", "i686-linux-gnu", "i386", "i386"),
        Target("thumbv7em-none-eabihf", None, ("qemu-arm",), ("qemu-user",)),
        Target("x86_64-unknown-linux-musl"),
        Target("wasm32-wasip1", None, NODE, ("nodejs",)),
        Target("wasm32-unknown-unknown", None, NODE, ("nodejs",)),
        Target(
            "x86_64-pc-windows-gnu",
            "x86_64-w64-mingw32-gcc",
            (str(RUNNERS / "wine.sh"),),
            ("gcc-mingw-w64-x86-64", "wine", "wine64"),
            emulator="wine",
        ),
    )
}


def _install_for(target: Target, rust: Rust) -> None:
    def find() -> bool | None:
        return None if target.missing_program() else True

    capture(["rustup", "target", "add", "--toolchain", rust.name, target.triple])
    if (rust.path / "lib" / "rustlib" / target.triple).exists():
        system_packages.install(f"the tools for {target.triple}", find, target.debian)


def install() -> None:
    """A target that cannot be had is left out, since a machine may have only its own Rust."""
    rust = engine.pinned_rust()
    for target in TARGETS.values():
        try:
            _install_for(target, rust)
        except Failure as failure:
            progress("Omitting", f"{target.triple}: {failure}")


if __name__ == "__main__":
    sys.exit(exit_status(install))
