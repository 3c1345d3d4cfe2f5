"""Finds clang, CMake and Eigen, for the `cxx` suite. Run as a module, it installs them."""

import os
import shutil
import sys

from . import system_packages
from .layout import WORK
from .shell import Environment, exit_status

DEBIAN = ("clang", "cmake", "make", "libeigen3-dev")
CONDA = ("clangxx=22", "cmake", "make", "eigen=3")
PREFIX = WORK / "clang"
# The driver knows which of these it can use, and says so if none.
NAMES = ("clang", *(f"clang-{version}" for version in range(14, 23)))


def find() -> Environment | None:
    """What lets the toolchain and the tests find them, unless they are missing."""
    path = os.pathsep.join([os.environ["PATH"], str(PREFIX / "bin")])
    headers = [f"{root}/include/eigen3" for root in ("/usr", PREFIX)]
    eigen = next(filter(os.path.isdir, headers), None)
    has_clang = any(shutil.which(name, path=path) for name in NAMES)
    if not (has_clang and eigen and shutil.which("cmake", path=path)):
        return None
    return {"PATH": path, "CPLUS_INCLUDE_PATH": eigen}


def install() -> None:
    system_packages.install("clang, CMake and Eigen", find, DEBIAN, CONDA, PREFIX)


if __name__ == "__main__":
    sys.exit(exit_status(install))
