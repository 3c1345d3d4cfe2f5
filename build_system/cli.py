"""The command line of x.py."""

import argparse
from pathlib import Path

from . import engine, toolchain
from .rustup import Rustup
from .shell import exit_status


def install(options: argparse.Namespace) -> None:
    rustup, pinned = Rustup.of_user(), engine.pinned_rust()
    base = rustup.find(options.base) if options.base else pinned
    # Both are checked again later, but nobody should wait for a build to hear of them.
    toolchain.check_base(base, pinned.llvm, pinned.host)
    toolchain.check_destination(rustup, options.prefix, options.name)
    toolchain.install(engine.build(pinned), base, rustup, options.prefix, options.name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./x.py")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    command = commands.add_parser("install", help="build the toolchain and link it into rustup")
    command.add_argument("--name", default=toolchain.DEFAULT_NAME)
    command.add_argument("--prefix", type=Path, default=toolchain.default_prefix())
    command.add_argument("--base")
    command.set_defaults(action=install)
    options = parser.parse_args()
    return exit_status(lambda: options.action(options))
