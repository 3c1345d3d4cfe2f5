"""The file tests, which need neither the plugin nor a toolchain."""

import re
from pathlib import Path

from .. import engine, shell
from ..layout import ROOT, TARGET
from ..shell import Failure, capture, show
from .session import Options, Session, Tally

PACKAGE = "autodiff-filetests"
PROFILE = "filetests"
SUMMARY = re.compile(r"(?m)^(\d+) passed, (\d+) failed\n")


def run(session: Session) -> None:
    session.tally.add(check(session.options))


def build() -> Path:
    """Gives the runner's path."""
    env = {"RUSTUP_TOOLCHAIN": engine.pinned_rust().name, "CARGO_TARGET_DIR": str(TARGET)}
    shell.run(["cargo", "build", "--profile", PROFILE, "--package", PACKAGE], cwd=ROOT, env=env)
    return TARGET / PROFILE / PACKAGE


def check(options: Options) -> Tally:
    flags = ["--bless"] if options.bless else []
    runner = capture([build(), *flags, *options.names])
    summary = SUMMARY.search(runner.stdout)
    if not summary:
        raise Failure(runner.stderr.strip() or f"the runner ended with status {runner.returncode}")
    show(SUMMARY.sub("", runner.stdout))
    return Tally(*map(int, summary.groups()))
