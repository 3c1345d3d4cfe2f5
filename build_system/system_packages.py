"""Installs what a suite needs beyond Rust: from Debian as root, or else from conda-forge."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from .shell import Failure, output, progress


def install(
    what: str,
    find: Callable[[], object],
    debian: Sequence[str],
    conda: Sequence[str] = (),
    prefix: Path | None = None,
) -> None:
    """`find` gives `None` while something is missing. conda-forge's packages go in `prefix`."""
    if find() is not None:
        return
    if os.geteuid() == 0 and shutil.which("apt-get"):
        progress("Installing", ", ".join(debian))
        output(["apt-get", "update"])
        command = ["apt-get", "install", "--yes", "--no-install-recommends", *debian]
        output(command, env={"DEBIAN_FRONTEND": "noninteractive"})
    elif prefix and shutil.which("micromamba"):
        progress("Installing", f"{what} in {prefix}")
        output(["micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", *conda])
    if find() is None:
        other = ", or put `micromamba` on PATH" if prefix else ""
        raise Failure(f"{what} are needed; install them (in Debian, {', '.join(debian)}){other}")
