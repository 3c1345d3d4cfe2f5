"""The toolchains that rustup knows."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .shell import Failure, capture, output, progress, run


@dataclass(frozen=True)
class Rust:
    """An installed Rust toolchain."""

    name: str
    path: Path
    release: str
    host: str
    # Major and minor version: LLVM keeps its C++ interface only within these.
    llvm: str

    @property
    def is_nightly(self) -> bool:
        return self.release.endswith(("-nightly", "-dev"))


@dataclass(frozen=True)
class Rustup:
    """One rustup home: the user's, or a private one for tests."""

    home: Path

    @staticmethod
    def of_user() -> "Rustup":
        if not shutil.which("rustup"):
            raise Failure("rustup is needed; install it from https://rustup.rs")
        return Rustup(Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup").absolute())

    @property
    def env(self) -> dict[str, str]:
        return {"RUSTUP_HOME": str(self.home), "RUSTUP_AUTO_INSTALL": "0"}

    def entry(self, name: str) -> Path:
        """The folder or link that stands for a toolchain, if there is one of that name."""
        return self.home / "toolchains" / name

    def link(self, name: str, folder: Path) -> None:
        output(["rustup", "toolchain", "link", name, folder], env=self.env)

    def unlink(self, name: str) -> None:
        output(["rustup", "toolchain", "uninstall", name], env=self.env)

    def find(self, name: str) -> Rust:
        if rust := self._describe(name):
            return rust
        raise Failure(
            f"`{name}` is not an installed Rust toolchain; choose one of `rustup toolchain list`"
        )

    def default(self) -> Rust | None:
        """What `rustup default` names, unless that is nothing or this project's own toolchain."""
        named = capture(["rustup", "default"], env=self.env)
        return self._describe(named.stdout.split()[0]) if named.stdout.strip() else None

    def installed_release(self, release: str) -> Rust | None:
        """A toolchain of that release under any name, such as `stable`."""
        installed = sorted(entry.name for entry in self.home.glob("toolchains/*"))
        described = map(self._describe, [release, *installed])
        return next((rust for rust in described if rust and rust.release == release), None)

    def find_release(self, release: str) -> Rust:
        """That, or else a new one."""
        if rust := self.installed_release(release):
            return rust
        progress("Installing", f"Rust {release}")
        components = ["--profile", "minimal", "--component", "clippy,rustfmt"]
        run(["rustup", "toolchain", "install", release, *components], env=self.env)
        return self.find(release)

    def _describe(self, name: str) -> Rust | None:
        located = capture(["rustup", "which", "--toolchain", name, "rustc"], env=self.env)
        if located.returncode != 0:
            return None
        rustc = Path(located.stdout.rstrip("\n"))
        lines = capture([rustc, "-vV"]).stdout.splitlines()
        facts = dict(line.split(": ", 1) for line in lines if ": " in line)
        if "LLVM version" not in facts or "autodiff engine" in facts:
            return None
        llvm = ".".join(facts["LLVM version"].split(".")[:2])
        return Rust(name, rustc.parent.parent, facts["release"], facts["host"], llvm)
