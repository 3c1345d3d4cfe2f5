"""Fetching LLVM's headers, with scripts standing in for the package clients."""

import shutil
import sys

from project import Done, ProjectTest

from build_system.headers import REQUIRED
from build_system.layout import ROOT

# No system has these, so they must be fetched.
LLVM = "99.1"
VERSION = "#define LLVM_VERSION_MAJOR 99\n#define LLVM_VERSION_MINOR 1\n"
FIND = f"""\
from build_system import headers, shell
raise SystemExit(shell.exit_status(lambda: print(headers.include_path("{LLVM}"), end="")))
"""
CONTROL = "Package: llvm-99-dev\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n"


class Headers(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.programs = self.scratch / "bin"
        self.programs.mkdir()
        self.cache = self.scratch / "target" / "x" / f"llvm-{LLVM}"

    def test_apt_with_stale_lists(self) -> None:
        if not shutil.which("dpkg-deb"):
            self.skipTest("there is no dpkg-deb")
        self.allow("cp", "dpkg-deb", "tar")
        for name in REQUIRED:
            top = name.partition("/")[0]
            self.write({f"deb/usr/include/{top}-99/{name}": self.header(name)})
        self.write({"deb/DEBIAN/control": CONTROL})
        (self.folder / "deb" / "DEBIAN").chmod(0o755)
        self.succeed("dpkg-deb", "--build", "deb", "llvm.deb")
        download = f'cp "{self.folder}/llvm.deb" .'
        cases = f'*Lists=*" download llvm-99-dev") {download};; *) exit 100;;'
        self.script(self.programs / "apt-get", f'case "$*" in {cases} esac')
        self.assert_fetches()

    def test_conda_when_apt_fails(self) -> None:
        self.allow("cp")
        self.write({f"conda/include/{name}": self.header(name) for name in REQUIRED})
        self.script(self.programs / "apt-get", "exit 100")
        create = f'until [ "$1" = --prefix ]; do shift; done; cp -r "{self.folder}/conda" "$2"'
        self.script(self.programs / "micromamba", create)
        self.assert_fetches()

    def test_failure_says_what_to_install_and_what_was_tried(self) -> None:
        self.script(self.programs / "apt-get", "echo 'no such package' >&2; exit 100")
        done = self.find()
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"(?s)error: .*install `llvm-99-dev`.*no such package")
        self.assertFalse(self.cache.exists())

    def assert_fetches(self) -> None:
        first = self.find()
        self.assertEqual(first.stdout, str(self.cache), first.stderr)
        self.assertEqual((self.cache / "llvm/Config/llvm-config.h").read_text(), VERSION)
        second = self.find()
        self.assertEqual((second.stdout, second.stderr), (str(self.cache), ""))

    def find(self) -> Done:
        """With only this test's programs on the path, so that no real client is asked."""
        env = {
            "PATH": str(self.programs),
            "PYTHONPATH": str(ROOT),
            "CARGO_TARGET_DIR": str(self.scratch / "target"),
            "AUTODIFF_LLVM_INCLUDE": "",
        }
        return self.attempt([sys.executable, "-c", FIND], env)

    def allow(self, *names: str) -> None:
        for name in names:
            (self.programs / name).symlink_to(shutil.which(name) or name)

    @staticmethod
    def header(name: str) -> str:
        return VERSION if name.endswith("llvm-config.h") else ""
