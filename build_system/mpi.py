"""Finds MPI and libclang, for the suite that needs them. Run as a module, it installs them."""

import os
import shutil
import sys
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path

from . import system_packages
from .layout import WORK
from .shell import Environment, capture, exit_status

DEBIAN = ("libopenmpi-dev", "openmpi-bin", "libclang-dev")
CONDA = ("openmpi", "libclang", "clang")
PREFIX = WORK / "mpi"

# The ranks talk through shared memory, and give way while they wait, since they may share a core.
OPEN_MPI = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # conda-forge's wrapper would ask for its own compiler.
    "OMPI_CC": "cc",
}
MPICH = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm", "MPICH_CC": "cc"}


@dataclass(frozen=True)
class Library:
    name: str
    # Starts ranks on this machine, when `-n` and a program follow.
    launcher: tuple[str, ...]
    # Has the `mpi` crate build against it, and programs run.
    env: Environment


def find() -> list[Library]:
    """The libraries that are installed, Open MPI first. There are none without libclang."""
    path = os.pathsep.join([os.environ.get("PATH", ""), str(PREFIX / "bin")])
    ours = str(PREFIX / "lib")
    has_own_clang = any(Path(ours).glob("libclang.so*"))
    if not (has_own_clang or _has_libclang()):
        return []
    found: dict[str, Library] = {}
    for suffix in (".openmpi", ".mpich", ""):
        mpicc, mpiexec = (shutil.which(name + suffix, path=path) for name in ("mpicc", "mpiexec"))
        if mpicc is None or mpiexec is None:
            continue
        env = {"MPICC": mpicc} | ({"LIBCLANG_PATH": ours} if has_own_clang else {})
        if Path(mpicc).is_relative_to(PREFIX):
            env["LD_LIBRARY_PATH"] = ours
        if "HYDRA" in capture([mpiexec, "--version"]).stdout:
            library = Library("MPICH", (mpiexec, "-launcher", "fork", "-iface", "lo"), env | MPICH)
        else:
            launcher = (mpiexec, "--oversubscribe", "--bind-to", "none")
            library = Library("Open MPI", launcher, env | OPEN_MPI)
        found.setdefault(library.name, library)
    return list(found.values())


def _has_libclang() -> bool:
    is_in_debian = any(Path("/usr/lib").glob("llvm-*/lib/libclang*.so.1"))
    return is_in_debian or "LIBCLANG_PATH" in os.environ or find_library("clang") is not None


def install() -> None:
    system_packages.install("MPI and libclang", lambda: find() or None, DEBIAN, CONDA, PREFIX)


if __name__ == "__main__":
    sys.exit(exit_status(install))
