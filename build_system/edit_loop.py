"""Times a dev rebuild after a one-line change, with a derivative and on stable without one."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from .files import update
from .layout import LIBRARY, ROOT
from .package import quoted
from .sandbox import BASE, Sandbox
from .shell import Failure, output, progress

PROJECT = ROOT / "benches" / "edit_loop"
ROUNDS = 5
EDITED_LINE = "const STIFFNESS: f64 = 1.0;"


@dataclass(frozen=True)
class Setup:
    name: str
    toolchain: str
    options: tuple[str, ...]


PLAIN = Setup("stable", BASE, ("--no-default-features",))
FAT = Setup("stable, fat LTO", BASE, ("--no-default-features", '--config=profile.dev.lto="fat"'))
OURS = Setup("with a derivative", "enzyme", ())


def report(sandbox: Sandbox, *, as_json: bool) -> None:
    best = dict.fromkeys((PLAIN, FAT, OURS), float("inf"))
    folders = {s: _copy(sandbox.folder / "packages" / f"edit-{n}") for n, s in enumerate(best)}
    # The first round builds the dependencies. Interleaving the rest evens out a busy machine.
    for round_ in range(ROUNDS + 1):
        progress("Timing" if round_ else "Building", f"the edit loop, round {round_} of {ROUNDS}")
        for setup, folder in folders.items():
            seconds = _rebuild(sandbox, setup, folder, stiffness=2.0 + round_)
            if round_:
                best[setup] = min(best[setup], seconds)
    # Ours was built last, so this runs it, and it checks its own gradient.
    output([sandbox.target / "debug" / "edit-loop"])

    seconds_by_name = {setup.name: seconds for setup, seconds in best.items()}
    ratios = {setup.name: best[OURS] / best[setup] for setup in (PLAIN, FAT)}
    if as_json:
        print(json.dumps({"seconds": seconds_by_name, "ours divided by": ratios}, indent=2))
        return
    print(f"{'dev rebuild':18}  seconds  ours/this")
    for name, seconds in seconds_by_name.items():
        print(f"{name:18}  {seconds:7.2f}  {ratios.get(name, 1):9.2f}")


def _copy(folder: Path) -> Path:
    manifest = (PROJECT / "Cargo.toml").read_text()
    update(folder / "Cargo.toml", manifest.replace('"../../library/autodiff"', quoted(LIBRARY)))
    update(folder / "Cargo.lock", (PROJECT / "Cargo.lock").read_bytes())
    return folder


def _rebuild(sandbox: Sandbox, setup: Setup, folder: Path, stiffness: float) -> float:
    source = (PROJECT / "main.rs").read_text()
    if EDITED_LINE not in source:
        raise Failure(f"{PROJECT / 'main.rs'} must hold the line `{EDITED_LINE}`")
    edited = source.replace(EDITED_LINE, EDITED_LINE.replace("1.0", str(stiffness)))
    update(folder / "main.rs", edited)
    start = time.perf_counter()
    output(["cargo", f"+{setup.toolchain}", "build", *setup.options], cwd=folder, env=sandbox.env)
    return time.perf_counter() - start
