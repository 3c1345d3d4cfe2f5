"""The options of an install, and the `install` program of an archive, which uses them too."""

import argparse
import json
import shlex
from pathlib import Path

from . import releases, toolchain
from .files import read_files
from .rustup import Rustup
from .shell import exit_status, progress

# The files of an archive.
DRIVER, PLUGIN, FACTS = "autodiff-driver", "libautodiff_plugin.so", "release.json"


def plugin_name(llvm: str) -> str:
    """The file of an archive that is the engine for that LLVM."""
    return PLUGIN if llvm == releases.LLVMS[0] else f"llvm-{llvm}/{PLUGIN}"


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
        help=f"an installed Rust {releases.OLDEST} to {releases.NEWEST}, not rustup's default",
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
    base = releases.choose(
        rustup, options.base, lambda it: toolchain.check_base(it, facts["llvms"], facts["host"])
    )
    plugin, library = archive / plugin_name(base.llvm), read_files(archive / "library")
    parts = toolchain.Parts(archive / DRIVER, plugin, library, base.llvm, facts["host"])
    show_next_step(toolchain.install(parts, base, rustup, options.prefix, options.name))
