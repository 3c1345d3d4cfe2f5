"""Prints each cycle of imports in the named crates, or in the whole workspace."""

import argparse
import os
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

from ..layout import ROOT
from . import cycles, modules


def workspace_members() -> list[Path]:
    patterns = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
    return [folder for pattern in patterns for folder in sorted(ROOT.glob(pattern))]


def describe(step: cycles.Step) -> str:
    by_files = defaultdict(list)
    for each in step:
        by_files[each.module.file, each.item.module.file].append(each)
    return "\n".join(
        f"  {os.path.relpath(source)}:{found[0].line} imports "
        f"{', '.join(each.item.name for each in found)} from {os.path.relpath(target)}"
        for (source, target), found in by_files.items()
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m build_system.imports", description=__doc__)
    parser.add_argument("crates", nargs="*", type=Path, metavar="CRATE_FOLDER")
    found = []
    for folder in parser.parse_args().crates or workspace_members():
        roots = [root for name in ("lib", "main") if (root := folder / f"src/{name}.rs").exists()]
        if not roots:
            parser.error(f"{folder} has neither src/lib.rs nor src/main.rs; name a crate's folder")
        found += [cycle for root in roots for cycle in cycles.find(modules.read_crate(root))]
    for cycle in found:
        print("error: these imports form a cycle", *map(describe, cycle), sep="\n")
    if found:
        print("help: move what both sides need into a file that imports neither")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
