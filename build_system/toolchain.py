"""Assembles a toolchain folder and links it into rustup.

    PREFIX/NAME/
        bin, lib         links into `current`
        current          a link to one of `versions`
        versions/HASH/   the driver, the plugin, the patches and toolchain.conf
        library/         the library's sources, as a workspace of their own

A version is complete before `current` moves to it in one rename, so an interrupted install
leaves the old toolchain working. `library` is no link, because `cargo add` resolves links.
"""

import hashlib
import os
import re
import shutil
import signal
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import releases
from .files import Files, read_files, write_files
from .rustup import Rust, Rustup
from .shell import Failure, locked, progress

DEFAULT_NAME = "enzyme"
# Marks a folder as ours to replace or delete.
MARKER = ".autodiff-toolchain"
PROGRAMS = (
    *("cargo", "rustc", "rustdoc", "cargo-clippy", "clippy-driver", "cargo-fmt", "rustfmt"),
    *("rust-analyzer", "rust-gdb", "rust-gdbgui", "rust-lldb"),
    *("autodiff-cc", "autodiff-c++"),
)
# These note how build scripts compile C. A folder goes on PATH if its name is a program there.
WRAPPERS = {"cc": ("cc", "c++", "gcc", "g++", "autodiff-record"), "clang": ("clang", "clang++")}
# The folders of the library that the driver compiles itself.
PATCHES = (Path("patches"), Path("autodiff-rules"), Path("autodiff-c"))


@dataclass(frozen=True)
class Parts:
    """What goes into a toolchain, from a build or from an archive."""

    driver: Path
    plugin: Path
    library: Files
    llvm: str
    host: str

    def patches(self) -> Files:
        paths = sorted(path for path in self.library if any(map(path.is_relative_to, PATCHES)))
        return {path: self.library[path] for path in paths}

    def identity(self) -> str:
        patches = (part for path, text in self.patches().items() for part in (bytes(path), text))
        return _digest([self.driver.read_bytes(), self.plugin.read_bytes(), *patches])


def default_prefix() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "autodiff"


def install(parts: Parts, base: Rust, rustup: Rustup, prefix: Path, name: str) -> Path:
    """Returns the toolchain's folder."""
    check_base(base, [parts.llvm], parts.host)
    folder = check_destination(rustup, prefix, name)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        (folder / MARKER).touch()
        version, current = _assemble(parts, base, folder / "versions"), folder / "current"
        previous, library = current.resolve(), folder / "library"
        is_new_library = read_files(library) != parts.library
        if is_new_library:
            write_files(folder / "versions" / "library", parts.library)
        with _uninterrupted():
            if is_new_library:
                _exchange(library, folder / "versions" / "library")
            for part in ("bin", "lib"):
                _point(folder / part, Path("current", part))
            _point(current, version.relative_to(folder))
        if rustup.entry(name).resolve() != folder:
            rustup.link(name, folder)
        if previous != version:
            # The previous version stays for the builds that are running on it now.
            for stale in set(version.parent.iterdir()) - {version, previous}:
                shutil.rmtree(stale)
    verb = "Installed" if is_new_library or previous != version else "Fresh"
    progress(verb, f"toolchain `{name}` in {folder}")
    return folder


def uninstall(rustup: Rustup, prefix: Path, name: str) -> None:
    entry = rustup.entry(_checked_name(name))
    if (entry / MARKER).exists():
        prefix, folder = entry.resolve().parent, entry.resolve()
    else:
        folder = check_destination(rustup, prefix, name)
    if not entry.is_symlink() and not (folder / MARKER).exists():
        raise Failure(f"no toolchain `{name}` is installed; name another with --name")
    if entry.is_symlink():
        rustup.unlink(name)
    if (folder / MARKER).exists():
        shutil.rmtree(folder)
    if prefix == default_prefix().resolve() and prefix.is_dir() and not any(prefix.iterdir()):
        prefix.rmdir()
    progress("Removed", f"toolchain `{name}` from {folder}")


def check_base(base: Rust, llvms: Collection[str], host: str) -> None:
    if not host.endswith("-linux-gnu"):
        raise Failure(f"the toolchain runs only on Linux with glibc, and this is {host}")
    if base.host != host:
        raise Failure(f"`{base.name}` runs on {base.host}, but the engine was built for {host}")
    releases.check(base, llvms)


def check_destination(rustup: Rustup, prefix: Path, name: str) -> Path:
    """The toolchain's folder, once it is sure that nobody else's files would be replaced."""
    folder, entry = (prefix / _checked_name(name)).resolve(), rustup.entry(name)
    if re.search(r"[:;\n]", str(folder)):
        raise Failure(f"search paths cannot hold the `:` or `;` in {folder}; use another --prefix")
    if os.path.lexists(entry) and entry.resolve() != folder and not (entry / MARKER).exists():
        raise Failure(
            f"rustup's toolchain `{name}` ({entry.resolve()}) is not this project's; choose "
            f"another --name, or remove it with `rustup toolchain uninstall {name}`"
        )
    if folder.exists() and not (folder / MARKER).exists() and any(folder.iterdir()):
        raise Failure(f"{folder} holds other files; choose another --prefix or --name")
    return folder


def _checked_name(name: str) -> str:
    is_channel = re.match(r"(stable|beta|nightly|none|\d+\.\d+(\.\d+)?)(-|$)", name)
    if is_channel or not re.fullmatch(r"\w[\w.-]*", name):
        raise Failure(f"rustup cannot link a toolchain as `{name}`; choose another --name")
    return name


def _assemble(parts: Parts, base: Rust, versions: Path) -> Path:
    identity = parts.identity()
    settings = _settings(base, identity)
    version = versions / _digest([settings.encode()])
    if version.exists():
        return version

    draft = versions / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    for part in ("bin", "lib"):
        (draft / part).mkdir(parents=True)
    # Cargo remembers `rustc -vV` until the program's time changes, so the copy gets a new one.
    shutil.copy(parts.driver, draft / "bin" / "autodiff-driver")
    for program in PROGRAMS:
        (draft / "bin" / program).symlink_to("autodiff-driver")
    for folder, names in WRAPPERS.items():
        (draft / "lib" / "wrappers" / folder).mkdir(parents=True)
        for name in names:
            (draft / "lib" / "wrappers" / folder / name).symlink_to("../../../bin/autodiff-driver")
    shutil.copy(parts.plugin, draft / "lib" / f"libautodiff_plugin-{identity}.so")
    write_files(draft / "library", parts.patches())
    (draft / "toolchain.conf").write_text(settings)
    return draft.rename(version)


def _settings(base: Rust, identity: str) -> str:
    """What the driver reads."""
    compiler = next(base.path.glob("lib/librustc_driver-*"), None)
    if not compiler:
        raise Failure(f"{base.path} holds no compiler library; choose another --base")
    settings = {
        "identity": identity,
        "base": base.path,
        "base-name": base.name,
        "base-library": compiler.relative_to(base.path),
        "nightly": str(base.is_nightly).lower(),
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds signals back, so that the library and the engine change together."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _exchange(folder: Path, replacement: Path) -> None:
    old = replacement.with_name("replaced")
    shutil.rmtree(old, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    folder.rename(old)
    replacement.rename(folder)
    shutil.rmtree(old)


def _point(link: Path, target: Path) -> None:
    """Makes or moves a link in one step."""
    draft = link.with_name(f"{link.name}.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)


def _digest(contents: Iterable[bytes]) -> str:
    digests = b"".join(hashlib.sha256(content).digest() for content in contents)
    return hashlib.sha256(digests).hexdigest()[:16]
