"""Finds OpenBLAS and LAPACKE, for the suite that needs them. Run as a module, it installs them."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from .layout import WORK
from .shell import Environment, Failure, capture, exit_status, output, progress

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
    if find() is not None:
        return
    if os.geteuid() == 0 and shutil.which("apt-get"):
        progress("Installing", " and ".join(DEBIAN))
        output(["apt-get", "update"])
        command = ["apt-get", "install", "--yes", "--no-install-recommends", *DEBIAN]
        output(command, env={"DEBIAN_FRONTEND": "noninteractive"})
    elif shutil.which("micromamba"):
        progress("Installing", f"OpenBLAS in {PREFIX}")
        output(["micromamba", "create", "--yes", "--prefix", PREFIX, "-c", "conda-forge", *CONDA])
    if find() is None:
        raise Failure(
            f"OpenBLAS and LAPACKE are needed; install them (in Debian, {' and '.join(DEBIAN)}), "
            "or put `micromamba` on PATH"
        )


if __name__ == "__main__":
    sys.exit(exit_status(install))
