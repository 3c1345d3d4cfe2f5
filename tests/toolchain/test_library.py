"""The ways to depend on the library."""

import json
import os
import re
import shutil
from pathlib import Path

from project import ProjectTest

from build_system.files import write_files
from build_system.layout import ROOT, project_version
from build_system.package import quoted


class Library(ProjectTest):
    def test_git_dependency(self) -> None:
        repository = self.scratch / self.scratch.name
        for part in ("compiler", "library"):
            shutil.copytree(ROOT / part, repository / part)
        shutil.copy(ROOT / "Cargo.toml", repository)
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=All"]):
            self.succeed(*git, *step)
        self.addCleanup(self.forget_clone, repository.name)
        self.package(needs=f"autodiff = {{ git = {json.dumps(repository.as_uri())} }}")
        self.assert_runs()

    def test_cargo_package(self) -> None:
        crates = sorted(path.parent.name for path in ROOT.glob("library/*/Cargo.toml"))
        options = ("--allow-dirty", "--no-verify", "--exclude-lockfile", "--target-dir=packed")
        selection = [f"--package={crate}" for crate in crates]
        self.cargo("package", "--manifest-path", ROOT / "Cargo.toml", *selection, *options)
        patches = "[patch.crates-io]\n"
        for crate in crates:
            name = f"{crate}-{project_version()}"
            self.succeed("tar", "-xf", f"packed/package/{name}.crate", "-C", self.scratch)
            patches += f"{crate} = {{ path = {quoted(self.scratch / name)} }}\n"
        self.package(needs=f'autodiff = "={project_version()}"', manifest=patches)
        self.assert_runs()

    def test_library_of_another_protocol(self) -> None:
        def from_the_future(source: bytes) -> bytes:
            source = re.sub(rb"__autodiff_v\d+_", b"__autodiff_v999_", source)
            return re.sub(rb"PROTOCOL: u32 = \d+", b"PROTOCOL: u32 = 999", source)

        library = self.scratch / "library"
        write_files(library, {p: from_the_future(s) for p, s in self.sandbox.parts.library.items()})
        self.package(needs=f"autodiff = {{ path = {quoted(library / 'autodiff')} }}")
        printed = self.refuse("cargo", "+enzyme", "build").stderr
        [error, summary] = re.findall(r"(?m)^error.*", printed)
        self.assertIn("library does not match the toolchain", error)
        self.assertIn("could not compile", summary)

    @staticmethod
    def forget_clone(name: str) -> None:
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        for clone in home.glob(f"git/*/{name}-*"):
            shutil.rmtree(clone)
