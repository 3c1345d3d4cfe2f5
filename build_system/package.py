"""Generated cargo packages, whose programs are built together and judged one by one."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .files import update
from .layout import LIBRARY, ROOT, pinned_release
from .sandbox import Sandbox
from .shell import Environment, Failure, capture

BUILD_SECONDS = 1800


def quoted(path: Path) -> str:
    """A string literal of both Rust and TOML."""
    return json.dumps(str(path), ensure_ascii=False)


def headers(source: Path, key: str) -> list[str]:
    """The values of a source file's `//! key: value` lines."""
    return re.findall(rf"(?m)^//! {key}: *(.+)$", source.read_text())


@dataclass
class Program:
    """What came of building one binary."""

    executable: Path | None = None
    # The compiler's errors and warnings, as rendered.
    diagnostics: list[str] = field(default_factory=list)
    # All else that the build printed, such as the engine's log.
    log: str = ""

    @property
    def errors(self) -> list[str]:
        return [text for text in self.diagnostics if text.startswith("error")]


@dataclass(frozen=True)
class Package:
    sandbox: Sandbox
    name: str
    # Lines of `[dependencies]`, besides the library's.
    needs: Iterable[str] = ()
    # Lines of `[profile.release]`.
    release: Iterable[str] = ()
    # The library's features.
    features: Iterable[str] = ()
    # Pins the versions. It may list more than is used.
    lock: Path = ROOT / "Cargo.lock"
    # Packages of one name that are built at the same time differ in this.
    variant: str = ""

    @property
    def folder(self) -> Path:
        return self.sandbox.folder / "packages" / f"{self.name}-{self.variant}".rstrip("-")

    def write(self, sources: Mapping[str, str], targets: str = "") -> None:
        for path, text in sources.items():
            update(self.folder / path, text)
        features = json.dumps(list(self.features))
        manifest = [
            f'[package]\nname = "{self.name}"\nedition = "2024"',
            f'rust-version = "{pinned_release()}"\n[workspace]\n[profile.release]',
            *self.release,
            f"[dependencies]\nautodiff = {{ path = {quoted(LIBRARY)}, features = {features} }}",
            *sorted(set(self.needs)),
            targets,
        ]
        update(self.folder / "Cargo.toml", "\n".join(manifest))
        shutil.copy(self.lock, self.folder / "Cargo.lock")

    def build(
        self, sources: Mapping[str, str], profile: str, env: Environment | None = None
    ) -> dict[str, Program]:
        """Builds each source, given by its path in the package, as a binary."""
        paths = {f"{self.name}-{Path(path).stem}": path for path in sources}
        targets = (f'[[bin]]\nname = "{name}"\npath = "{path}"\n' for name, path in paths.items())
        self.write(sources, "".join(targets))
        options = ["--keep-going", "--message-format=json", "--profile", profile]
        done = capture(
            ["cargo", "+enzyme", "build", *options],
            cwd=self.folder,
            env={**self.sandbox.env, **(env or {})},
            timeout=BUILD_SECONDS,
        )

        programs = {name: Program(log=done.stderr) for name in paths}
        upstream = Program()
        for line in done.stdout.splitlines():
            message = json.loads(line) if line.startswith("{") else {}
            program = programs.get(message.get("target", {}).get("name"), upstream)
            if message.get("executable"):
                program.executable = Path(message["executable"])
            elif "message" in message and message["message"]["level"] != "failure-note":
                program.diagnostics.append(message["message"]["rendered"])
        for name, program in programs.items():
            if not program.executable and not program.errors:
                # A crashed compiler leaves only cargo's word for it.
                if f'(bin "{name}")' not in done.stderr:
                    cause = "".join(upstream.errors) + done.stderr
                    raise Failure(f"cannot build the package in {self.folder}:\n{cause}")
                program.diagnostics.append(f"error: the compiler crashed\n{done.stderr}")
        return {paths[name]: program for name, program in programs.items()}
