"""Installing, upgrading and removing, each in a rustup home of its own."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import ClassVar

from project import Done, ProjectTest

from build_system import installer, releases
from build_system.files import read_files
from build_system.layout import ROOT, TARGET, X_PY
from build_system.rustup import Rustup
from build_system.sandbox import private_rustup
from build_system.shell import Environment, Failure, output

PLAIN = {"src/lib.rs": "pub fn plain() {}"}


def code_block(page: str, part: str) -> str:
    """The first block of a page that holds this text."""
    blocks: list[str] = re.findall(r"(?ms)^```\w*\n(.*?)^```", (ROOT / page).read_text())
    return next(block for block in blocks if part in block)


class Install(ProjectTest):
    packed: ClassVar[Path]
    unpacked: ClassVar[Path]

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output([X_PY, "dist", "--out", folder], env={"CARGO_TARGET_DIR": str(TARGET)})
        [cls.packed] = folder.iterdir()
        output(["tar", "-xf", cls.packed], cwd=folder)
        [cls.unpacked] = set(folder.iterdir()) - {cls.packed}

    def setUp(self) -> None:
        super().setUp()
        self.rustup = private_rustup(self.scratch / "rustup", self.sandbox.rust)
        self.home = self.scratch / "my home, privé"
        data = self.home / ".local" / "share"
        self.env |= self.rustup.env | {"XDG_DATA_HOME": str(data)}
        self.toolchain = data / "autodiff" / "enzyme"
        self.archive = Path(shutil.copytree(self.unpacked, self.scratch / "archive"))
        self.install = self.archive / "install"

    def test_from_the_checkout(self) -> None:
        env = {"CARGO_TARGET_DIR": str(TARGET)}
        install = code_block("docs/install.md", "./x.py install")
        self.assertIn("Installed", self.type_in(install, ROOT, env).stderr)
        self.assertIn("Fresh", self.type_in(install, ROOT, env).stderr)
        # So the checkout can be deleted.
        for path in self.toolchain.rglob("*"):
            self.assertTrue(path.resolve().is_relative_to(self.toolchain), f"{path} leads outside")
            if path.suffix in (".toml", ".conf"):
                self.assertNotRegex(path.read_text(), re.escape(f"{ROOT}/"))
        self.assert_runs_the_readme()

        self.succeed(X_PY, "uninstall")
        self.assertFalse(self.toolchain.parent.exists())
        self.assertNotIn("enzyme", self.succeed("rustup", "toolchain", "list").stdout)
        self.assert_one_sentence("no toolchain `enzyme`", X_PY, "uninstall")

    def test_from_an_archive(self) -> None:
        downloads = self.scratch / "downloads"
        downloads.mkdir()
        shutil.copy(self.packed, downloads)
        no_tools = {"CXX": "false", "AUTODIFF_LLVM_INCLUDE": "nowhere"}
        self.type_in(code_block("docs/install.md", "tar -xf"), downloads, no_tools)
        shutil.rmtree(downloads)
        patches = read_files(self.toolchain / "current" / "library")
        self.assertEqual(patches, self.sandbox.parts.patches())
        self.assert_runs_the_readme()
        self.succeed(self.install, "--uninstall")
        self.assertFalse(self.toolchain.exists())

    def test_removal_without_an_installer(self) -> None:
        self.succeed(self.install)
        self.type_in(code_block("docs/install.md", "toolchain uninstall"), self.folder)
        self.assertEqual(list(self.toolchain.parent.iterdir()), [])
        self.assertFalse(self.rustup.entry("enzyme").is_symlink())

    def test_someone_elses_toolchain_is_left_alone(self) -> None:
        self.rustup.link("enzyme", self.sandbox.rust.path)
        self.assert_one_sentence("not this project's", X_PY, "install")
        self.assert_one_sentence("not this project's", X_PY, "uninstall")
        self.assertEqual(self.rustup.entry("enzyme").resolve(), self.sandbox.rust.path.resolve())

    def test_someone_elses_folder_is_left_alone(self) -> None:
        self.write({"enzyme/notes.txt": "mine"})
        self.assert_one_sentence("holds other files", self.install, "--prefix", self.folder)
        self.assertEqual([path.name for path in self.folder.glob("enzyme/*")], ["notes.txt"])

    def test_bad_names(self) -> None:
        for name in ("stable", "1.95.0", "../up", ""):
            self.assert_one_sentence("choose another --name", self.install, "--name", name)
        self.assert_one_sentence("not an installed", self.install, "--base", "absent")

    def test_base_with_another_llvm(self) -> None:
        base = self.disposable_base()
        version = output([self.sandbox.rust.path / "bin/rustc", "-vV"])
        version = re.sub("LLVM version: .*", "LLVM version: 19.1.7", version)
        (base / "bin/rustc").unlink()
        self.script(base / "bin/rustc", f"echo '{version}'")
        self.assert_one_sentence("has LLVM 19.1", X_PY, "install", "--base", "disposable")

    def test_base_that_is_too_new(self) -> None:
        base = self.disposable_base()
        version = output([self.sandbox.rust.path / "bin/rustc", "-vV"])
        version = re.sub("LLVM version: .*", "LLVM version: 99.1.0", version)
        version = re.sub("release: .*", "release: 1.999.0", version)
        (base / "bin/rustc").unlink()
        self.script(base / "bin/rustc", f"echo '{version}'")
        self.assert_one_sentence("is too new", X_PY, "install", "--base", "disposable")
        self.succeed("rustup", "default", "disposable")
        said = self.succeed(self.install).stderr
        self.assertIn(f"Rust {releases.OLDEST} over your default toolchain", said)

    def test_newest_release_as_the_default(self) -> None:
        newest = Rustup.of_user().installed_release(releases.NEWEST)
        if not newest:
            self.skipTest(f"Rust {releases.NEWEST} is not installed")
        if not (self.archive / installer.plugin_name(newest.llvm)).exists():
            self.skipTest(f"the headers of LLVM {newest.llvm} could not be fetched")
        self.rustup.link("newest", newest.path)
        self.succeed("rustup", "default", "newest")
        self.succeed(self.install)
        self.assertIn(releases.NEWEST, self.succeed("rustc", "+enzyme", "-V").stdout)
        self.assert_runs_the_readme()

    def test_base_that_was_updated_or_removed(self) -> None:
        base = self.disposable_base()
        self.succeed(self.install, "--base", "disposable")
        [compiler] = base.glob("lib/librustc_driver-*")
        compiler.rename(compiler.with_name("librustc_driver-newer.so"))
        self.assert_one_sentence("`disposable`, which has changed", "cargo", "+enzyme", "build")
        shutil.rmtree(base)
        self.assert_one_sentence("`disposable`, which was removed", "cargo", "+enzyme", "build")

    def test_nightly_base_has_its_features(self) -> None:
        try:
            nightly = Rustup.of_user().find("nightly")
        except Failure:
            self.skipTest("no nightly toolchain is installed")
        if nightly.llvm != self.sandbox.rust.llvm:
            self.skipTest(f"the installed nightly has LLVM {nightly.llvm}")
        self.rustup.link("recent", nightly.path)
        self.succeed(self.install, "--base", "recent")
        self.package()
        main = (self.folder / "src/main.rs").read_text()
        self.write({"src/main.rs": f"#![feature(never_type)]\npub type Never = !;\n{main}"})
        self.assert_runs()

    def test_another_engine_rebuilds(self) -> None:
        self.succeed(self.install)
        self.package(PLAIN, needs="")
        self.cargo("build")
        self.succeed(self.install)
        self.assertNotIn("Compiling", self.cargo("build").stderr)
        self.change_engine()
        self.succeed(self.install)
        self.assertIn("Compiling", self.cargo("build").stderr)

    def test_interrupted_install_leaves_the_old_toolchain(self) -> None:
        self.succeed(self.install)
        before = self.succeed("rustc", "+enzyme", "-vV").stdout
        self.change_engine()
        # A limit on file sizes stops it in the middle of copying the new engine.
        self.refuse("sh", "-c", 'ulimit -f 64; exec "$0"', self.install)
        self.assertEqual(self.succeed("rustc", "+enzyme", "-vV").stdout, before)
        self.package(PLAIN, needs="")
        self.cargo("build")
        self.succeed(self.install)
        self.assertNotEqual(self.succeed("rustc", "+enzyme", "-vV").stdout, before)

    def test_wrong_headers_are_named(self) -> None:
        self.env |= {"AUTODIFF_LLVM_INCLUDE": str(self.folder)}
        self.assert_one_sentence("lacks LLVM", X_PY, "install")

    def assert_runs_the_readme(self) -> None:
        example = code_block("README.md", "fn main()")
        self.cargo("init", "--vcs=none")
        self.pin_versions()
        self.write({"src/main.rs": example})
        commands = code_block("README.md", "cargo add")
        self.assertIn(code_block("docs/install.md", "cargo add"), commands)
        [printed] = self.type_in(commands, self.folder).stdout.splitlines()
        self.assertIn(f"// {printed}\n", example)

    def type_in(self, commands: str, folder: Path, env: Environment | None = None) -> Done:
        """Runs a page's commands in a shell, where `~` is this test's home."""
        commands = commands.replace("~", shlex.quote(str(self.home)))
        return self.succeed("sh", "-ec", f'cd "$0"\n{commands}', folder, env=env)

    def assert_one_sentence(self, part: str, *command: str | Path) -> None:
        [line] = self.refuse(*command).stderr.splitlines()
        self.assertRegex(line, f"^error: .*{re.escape(part)}")

    def disposable_base(self) -> Path:
        """The pinned toolchain again, as links that a test may change."""
        real, base = self.sandbox.rust.path, self.scratch / "disposable"
        for path in [*real.glob("bin/*"), *real.glob("lib/*")]:
            link = base / path.relative_to(real)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        self.rustup.link("disposable", base)
        return base

    def change_engine(self) -> None:
        with (self.archive / installer.PLUGIN).open("ab") as plugin:
            plugin.write(b"a later release")
