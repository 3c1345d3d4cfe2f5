"""Little cargo projects in a temporary folder, outside the checkout."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from build_system.files import update
from build_system.layout import LIBRARY, ROOT
from build_system.package import quoted
from build_system.shell import Command, Environment, capture, spell
from build_system.suites.habits import SandboxTest

FIXTURES = Path(__file__).parent / "fixtures"
ENERGY = (FIXTURES / "energy.rs").read_text()
MAIN = 'mod energy;\n\nfn main() {\n    println!("{:?}", energy::gradient());\n}\n'
# What `MAIN` prints.
GRADIENT = "[150.0, 90.0]\n"
PROGRAM = {"src/main.rs": MAIN, "src/energy.rs": ENERGY}
# Makes `ENERGY` callable from C.
EXPORT = """
#[unsafe(no_mangle)]
pub extern "C" fn write_gradient(into: &mut [f64; 2]) {
    *into = gradient();
}
"""
AUTODIFF = f"autodiff = {{ path = {quoted(LIBRARY)} }}"

Done = subprocess.CompletedProcess[str]


def messages(cargo: Done) -> list[dict[str, Any]]:
    """The compiler's diagnostics, under `--message-format=json`. Every line must be JSON."""
    lines = map(json.loads, cargo.stdout.splitlines())
    return [line["message"] for line in lines if "message" in line]


class ProjectTest(SandboxTest):
    """`self.folder` is where commands run, and `self.env` what they add to the environment."""

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.folder = self.scratch / "project"
        self.folder.mkdir()
        self.env = self.sandbox.env | {"CARGO_TERM_COLOR": "never"}

    def write(self, files: Mapping[str, str]) -> None:
        for path, text in files.items():
            update(self.folder / path, text)

    def script(self, path: Path, commands: str) -> None:
        update(path, f"#!/bin/sh\n{commands}\n")
        path.chmod(0o755)

    def package(
        self,
        files: Mapping[str, str] = PROGRAM,
        *,
        member: str | None = None,
        needs: str = AUTODIFF,
        manifest: str = "",
    ) -> None:
        """Writes the package `sample` into `self.folder`, or `member` into a folder below."""
        head = f'[package]\nname = "{member or "sample"}"\nversion = "1.0.0"\nedition = "2024"\n'
        files = {**files, "Cargo.toml": f"{head}\n[dependencies]\n{needs}\n{manifest}\n"}
        self.write({f"{member or '.'}/{path}": text for path, text in files.items()})
        self.pin_versions()

    def pin_versions(self) -> None:
        """With the same versions, all projects share one build of the macros' dependencies."""
        update(self.folder / "Cargo.lock", (ROOT / "Cargo.lock").read_bytes())

    def attempt(self, command: Command, env: Environment | None = None) -> Done:
        return capture(command, cwd=self.folder, env={**self.env, **(env or {})})

    def succeed(self, *command: str | Path, env: Environment | None = None) -> Done:
        done = self.attempt(command, env)
        self.assertEqual(done.returncode, 0, f"{spell(command)}\n{done.stdout}{done.stderr}")
        return done

    def refuse(self, *command: str | Path, env: Environment | None = None) -> Done:
        done = self.attempt(command, env)
        self.assertNotEqual(done.returncode, 0, f"{spell(command)}\n{done.stdout}{done.stderr}")
        return done

    def cargo(self, *arguments: str | Path, env: Environment | None = None) -> Done:
        return self.succeed("cargo", "+enzyme", *arguments, env=env)

    def assert_runs(self, *arguments: str, env: Environment | None = None) -> None:
        self.assertEqual(self.cargo("run", *arguments, env=env).stdout, GRADIENT)

    def built(self, name: str, profile: str = "debug") -> Path:
        return self.sandbox.target / profile / name
