"""Finds OpenBLAS and LAPACKE, for the suite that needs them. Run as a module, it installs them."""

import os
import sys
import tempfile
from pathlib import Path

from . import system_packages
from .layout import WORK
from .shell import Environment, capture, exit_status

DEBIAN = ("libopenblas-dev", "liblapacke-dev")
CONDA = ("openblas", "liblapacke", "libblas=*=*openblas")
PREFIX = WORK / "openblas"
PROBE = "void dgemm_(void), LAPACKE_dgesv(void);\nint main(void) { dgemm_(); LAPACKE_dgesv(); }\n"


def find() -> Environment | None:
    """What lets a program link to them and load them, unless they are missing."""
    ours = {
        name: os.pathsep.join(filter(None, [str(PREFIX / "lib"), os.environ.get(name)]))
        for name in ("LIBRARY_PATH", "LD_LIBRARY_PATH")
    }
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "probe.c").write_text(PROBE)
        command = ["cc", "probe.c", "-llapacke", "-lopenblas"]
        for env in ({}, ours):
            if capture(command, cwd=Path(folder), env=env).returncode == 0:
                return env
    return None


def install() -> None:
    system_packages.install("OpenBLAS and LAPACKE", find, DEBIAN, CONDA, PREFIX)


if __name__ == "__main__":
    sys.exit(exit_status(install))
