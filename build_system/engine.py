"""Builds what a toolchain is made of."""

import os
import re
import shutil
from pathlib import Path

from . import headers
from .files import Files, read_files
from .layout import ROOT, TARGET, pinned_release
from .rustup import Rust, Rustup
from .shell import Failure, run
from .toolchain import Parts


def pinned_rust() -> Rust:
    return Rustup.of_user().find_release(pinned_release())


def build_environment(rust: Rust) -> dict[str, str]:
    """What cargo needs to build this workspace."""
    compiler = os.environ.get("CXX", "c++").split()
    if not compiler or not shutil.which(compiler[0]):
        raise Failure("a C++ compiler is needed: install `g++` or `clang`, or name one in CXX")
    return {
        "RUSTUP_TOOLCHAIN": rust.name,
        "CARGO_TARGET_DIR": str(TARGET),
        headers.VARIABLE: headers.include_path(rust.llvm),
    }


def check_plans() -> None:
    """Has the engine check each of its plans, in all that is started from now on."""
    os.environ["AUTODIFF_CHECK_PLAN"] = "1"


def build(rust: Rust) -> Parts:
    packages = ["--package", "autodiff-plugin", "--package", "autodiff-driver"]
    run(["cargo", "build", "--release", *packages], cwd=ROOT, env=build_environment(rust))
    return Parts(
        driver=TARGET / "release" / "autodiff-driver",
        plugin=TARGET / "release" / "libautodiff_plugin.so",
        library=library_workspace(),
        llvm=rust.llvm,
        host=rust.host,
    )


def library_workspace() -> Files:
    """The crates in `library`, with a manifest to inherit from, so that they outlive a checkout."""
    manifest = (ROOT / "Cargo.toml").read_text().replace('path = "library/', 'path = "')
    manifest = re.sub(r"(?m)^members = \[[^]]*\]", 'members = ["autodiff*"]', manifest)
    manifest = re.sub(r'(?m)^.* = { path = "compiler/.*\n', "", manifest)
    return {**read_files(ROOT / "library"), Path("Cargo.toml"): manifest.encode()}
