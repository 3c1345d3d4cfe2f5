"""Finds LLVM's C++ headers, or fetches them without root. The plugin's hook needs nothing else."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .layout import WORK
from .releases import LLVMS
from .shell import Failure, capture, locked, output, progress

VARIABLE = "AUTODIFF_LLVM_INCLUDE"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
REQUIRED = ("llvm/Plugins/PassPlugin.h", "llvm/Config/llvm-config.h", "llvm-c/Types.h")


def include_path(llvm: str) -> str:
    """The value of `VARIABLE` for building against that LLVM, such as "22.1"."""
    if given := os.environ.get(VARIABLE):
        folders = [Path(folder) for folder in given.split(os.pathsep)]
        if _are_headers(folders, llvm):
            return given
        if not any(_are_headers(folders, other) for other in LLVMS):
            raise Failure(f"{VARIABLE}={given} lacks LLVM {llvm}'s headers; correct or unset it")
    cache = WORK / f"llvm-{llvm}"
    for folder in [cache, *_system_folders(llvm)]:
        if _are_headers([folder], llvm):
            return str(folder)
    fetch(llvm, cache)
    return str(cache)


def fetch(llvm: str, destination: Path) -> None:
    """Fills `destination` from the first package client that has the headers."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    attempts = ""
    for client, download in _clients():
        progress("Fetching", f"LLVM {llvm}'s headers with {client}")
        with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
            try:
                include = download(client, llvm, Path(scratch))
                if not _are_headers([include], llvm):
                    raise Failure(f"its package does not hold LLVM {llvm}")
            except Failure as failure:
                attempts += f"\n{client}: {failure}"
                continue
            with locked(destination.parent):
                if not _are_headers([destination], llvm):
                    shutil.rmtree(destination, ignore_errors=True)
                    include.rename(destination)
            return
    major = _major(llvm)
    raise Failure(
        f"LLVM {llvm}'s headers are needed: install `llvm-{major}-dev` (Debian, Ubuntu), "
        f"`llvm{major}-devel` (Fedora) or `llvmdev={llvm}` (conda-forge), or set {VARIABLE} to "
        f"the `include` folder of an LLVM {llvm} release{attempts}"
    )


def _major(llvm: str) -> str:
    return llvm.partition(".")[0]


def _system_folders(llvm: str) -> Iterator[Path]:
    major = _major(llvm)
    yield Path(f"/usr/lib/llvm-{major}/include")
    yield Path(f"/usr/lib64/llvm{major}/include")
    for name in (f"llvm-config-{major}", "llvm-config"):
        if program := shutil.which(name):
            yield Path(capture([program, "--includedir"]).stdout.strip())


def _are_headers(folders: list[Path], llvm: str) -> bool:
    found = [next((f / name for f in folders if (f / name).is_file()), None) for name in REQUIRED]
    texts = [file.read_text() for file in found if file]
    version = re.findall(r"#define LLVM_VERSION_(?:MAJOR|MINOR) (\d+)", "".join(texts))
    return len(texts) == len(REQUIRED) and ".".join(version) == llvm


def _clients() -> list[tuple[str, Callable[[str, str, Path], Path]]]:
    clients = [
        ("apt-get", _with_apt),
        *((c, _with_conda) for c in ("micromamba", "mamba", "conda")),
    ]
    return [(client, download) for client, download in clients if shutil.which(client)]


def _with_apt(client: str, llvm: str, scratch: Path) -> Path:
    major = _major(llvm)
    download = ["download", f"llvm-{major}-dev"]
    if capture([client, *download], cwd=scratch).returncode != 0:
        # The system's package lists are missing or stale, and only root may refresh those.
        (scratch / "lists" / "partial").mkdir(parents=True)
        private = [f"-oDir::State::Lists={scratch / 'lists'}", f"-oDir::Cache={scratch}"]
        # One broken source fails the update, though the others may have the package.
        capture([client, *private, "update"])
        if capture([client, *private, *download], cwd=scratch).returncode != 0:
            private += _debian_unstable(client, scratch)
            output([client, *private, *download], cwd=scratch)
    for package in scratch.glob("*.deb"):
        output(["dpkg-deb", "--extract", package, scratch])
    # The package's own include folder holds only links to these two.
    include = scratch / "include"
    include.mkdir()
    for name in ("llvm", "llvm-c"):
        (scratch / "usr" / "include" / f"{name}-{major}" / name).rename(include / name)
    return include


def _debian_unstable(client: str, scratch: Path) -> list[str]:
    """Fetches the lists of Debian's newest packages from the system's mirror, if it has one.

    Headers need no other package, so any release's will do. Gives the options that select them.
    """
    lists = [f"-oDir::State::Lists={scratch / 'lists'}", f"-oDir::Cache={scratch}"]
    query = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = capture([client, *lists, *query]).stdout.split()
    if not mirrors:
        return []
    sources = scratch / "sources.list"
    sources.write_text(f"deb [signed-by={KEYRING} target=Packages] {mirrors[0]} sid main\n")
    options = [f"-oDir::Etc::SourceList={sources}", "-oDir::Etc::SourceParts=-"]
    capture([client, *lists, *options, "update"])
    return options


def _with_conda(client: str, llvm: str, scratch: Path) -> Path:
    prefix = scratch / "environment"
    channel = ["--override-channels", "--channel", "conda-forge"]
    command = [client, "create", "--yes", "--no-deps", "--prefix", str(prefix), *channel]
    output([*command, f"llvmdev={llvm}"], env={"CONDA_PKGS_DIRS": str(scratch / "packages")})
    return prefix / "include"
