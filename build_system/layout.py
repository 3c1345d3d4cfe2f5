"""Where things are in the checkout, and which versions it is made for."""

import os
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
X_PY = ROOT / "x.py"
LIBRARY = ROOT / "library" / "autodiff"
EXAMPLES = ROOT / "examples"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target").resolve()
# What x.py itself downloads and generates.
WORK = TARGET / "x"


def pinned_release() -> str:
    pin = tomllib.loads((ROOT / "rust-toolchain.toml").read_text())
    return str(pin["toolchain"]["channel"])


def project_version() -> str:
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    return str(manifest["workspace"]["package"]["version"])
