"""The options of an install, and the `install` program of an archive, which uses them too."""

import argparse
import json
import shlex
from pathlib import Path

from . import toolchain
from .files import read_files
from .rustup import Rustup
from .shell import exit_status, progress

# The files of an archive.
DRIVER, PLUGIN, FACTS = "autodiff-driver", "libautodiff_plugin.so", "release.json"


def add_place_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--name",
        default=toolchain.DEFAULT_NAME,
        help="the toolchain's name in rustup (default: %(default)s)",
    )
    parser.add_argument(
        "--prefix",
        type=Path,
        default=toolchain.default_prefix(),
        help="the toolchain goes in PREFIX/NAME (default: %(default)s)",
    )


def add_install_options(parser: argparse.ArgumentParser) -> None:
    add_place_options(parser)
    parser.add_argument(
        "--base",
        metavar="TOOLCHAIN",
        help="an installed toolchain with the same LLVM, instead of the pinned release",
    )


def show_next_step(folder: Path) -> None:
    library = shlex.quote(str(folder / "library" / "autodiff"))
    progress("Next", f"`cargo add autodiff --path {library}`, then `cargo +{folder.name} run`")


def main(archive: Path) -> int:
    parser = argparse.ArgumentParser(description="Installs the toolchain and links it into rustup.")
    add_install_options(parser)
    parser.add_argument("--uninstall", action="store_true", help="remove the toolchain instead")
    options = parser.parse_args()
    return exit_status(lambda: _install_from(archive, options))


def _install_from(archive: Path, options: argparse.Namespace) -> None:
    rustup = Rustup.of_user()
    if options.uninstall:
        toolchain.uninstall(rustup, options.prefix, options.name)
        return
    facts = json.loads((archive / FACTS).read_text())
    library = read_files(archive / "library")
    parts = toolchain.Parts(
        archive / DRIVER, archive / PLUGIN, library, facts["llvm"], facts["host"]
    )
    base = rustup.find(options.base) if options.base else rustup.find_release(facts["rust"])
    show_next_step(toolchain.install(parts, base, rustup, options.prefix, options.name))
