"""Builds what a toolchain is made of."""

import os
import re
import shutil
from pathlib import Path

from . import headers, releases
from .files import Files, read_files
from .installer import DRIVER, PLUGIN
from .layout import ROOT, TARGET, WORK, pinned_release
from .rustup import Rust, Rustup
from .shell import Failure, locked, progress, run
from .toolchain import Parts


def pinned_rust() -> Rust:
    return Rustup.of_user().find_release(pinned_release())


def build_environment(rust: Rust, llvm: str | None = None) -> dict[str, str]:
    """What cargo needs to build this workspace with a Rust, for its own LLVM or another."""
    compiler = os.environ.get("CXX", "c++").split()
    if not compiler or not shutil.which(compiler[0]):
        raise Failure("a C++ compiler is needed: install `g++` or `clang`, or name one in CXX")
    return {
        "RUSTUP_TOOLCHAIN": rust.name,
        "CARGO_TARGET_DIR": str(TARGET),
        headers.VARIABLE: headers.include_path(llvm or rust.llvm),
    }


def check_plans() -> None:
    """Has the engine check each of its plans, in all that is started from now on."""
    os.environ["AUTODIFF_CHECK_PLAN"] = "1"


def build(rust: Rust, llvm: str | None = None) -> Parts:
    """Any Rust can build the engine for any LLVM, which by default is its own."""
    llvm = llvm or rust.llvm
    env = build_environment(rust, llvm)
    command = ["cargo", "build", "--release", "-p", "autodiff-plugin", "-p", "autodiff-driver"]
    if llvm != releases.LLVMS[0]:
        command += ["--features", f"autodiff-plugin/llvm-{llvm.partition('.')[0]}"]
    # Cargo gives every LLVM's plugin the same name.
    plugin = WORK / "engines" / llvm / PLUGIN
    plugin.parent.mkdir(parents=True, exist_ok=True)
    with locked(plugin.parent.parent):
        run(command, cwd=ROOT, env=env)
        Path(shutil.copy(TARGET / "release" / PLUGIN, plugin.with_suffix(".new"))).replace(plugin)
    return Parts(TARGET / "release" / DRIVER, plugin, library_workspace(), llvm, rust.host)


def build_for(base: Rust) -> Parts:
    """Builds with the pinned release if that is there, so that all bases share most of the work."""
    return build(Rustup.of_user().installed_release(pinned_release()) or base, base.llvm)


def build_all() -> list[Parts]:
    """One build for each LLVM whose headers can be had."""
    rust = pinned_rust()
    builds = [build(rust)]
    for llvm in releases.LLVMS[1:]:
        try:
            headers.include_path(llvm)
        except Failure as failure:
            progress("Omitting", f"the releases with LLVM {llvm}: {str(failure).splitlines()[0]}")
        else:
            builds.append(build(rust, llvm))
    return builds


def library_workspace() -> Files:
    """The crates in `library`, with a manifest to inherit from, so that they outlive a checkout."""
    manifest = (ROOT / "Cargo.toml").read_text().replace('path = "library/', 'path = "')
    manifest = re.sub(r"(?m)^members = \[[^]]*\]", 'members = ["autodiff*"]', manifest)
    manifest = re.sub(r'(?m)^.* = { path = "compiler/.*\n', "", manifest)
    return {**read_files(ROOT / "library"), Path("Cargo.toml"): manifest.encode()}
