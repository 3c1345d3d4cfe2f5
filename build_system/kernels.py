"""Times each kernel's generated gradient against its objective and its hand-derived adjoint."""

import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .layout import ROOT
from .package import Package, Program, headers, quoted
from .sandbox import Sandbox
from .shell import Failure, capture, progress

FOLDER = ROOT / "benches"
RUN_SECONDS = 300
TOLERANCE = 1e-8
RATIOS = ("by_hand/objective", "gradient/objective", "gradient/by_hand")
COLUMNS = ("objective ms", *RATIOS, "extra MiB")
MAIN = """\
#[path = {harness}]
mod harness;
#[path = {kernel}]
mod kernel;
use kernel::Data;

#[autodiff::autodiff(gradient, Reverse, Duplicated, Const, Active)]
fn wrapped(x: &[f64], data: &Data) -> f64 {{
    kernel::objective(x, data)
}}

fn main() {{
    harness::main(Some(|x, dx, data| gradient(x, dx, data, 1.0)));
}}
"""

Row = dict[str, float]


@dataclass(frozen=True)
class Kernel:
    """A kernel as built. Its methods raise `Failure` if it is unbuilt, crashes or is wrong."""

    source: Path
    program: Program
    large: bool

    def check(self) -> float:
        """The gradient's relative distance from the hand-derived one."""
        tolerance = float(next(iter(headers(self.source, "tolerance")), TOLERANCE))
        [error] = self._perform("error")
        if not error <= tolerance:
            raise Failure(f"wrong: relative error {error:.1e}, allowed {tolerance:.0e}")
        return error

    def measure(self) -> Row:
        error = self.check()
        objective, by_hand, gradient = self._perform("time")
        extra_kib = self._perform("gradient-peak")[0] - self._perform("objective-peak")[0]
        ratios = (by_hand / objective, gradient / objective, gradient / by_hand)
        values = (objective * 1e3, *ratios, max(extra_kib, 0) / 1024)
        return dict(zip(COLUMNS, values, strict=True)) | {"relative error": error}

    def _perform(self, task: str) -> list[float]:
        if not self.program.executable:
            raise Failure("failed to build\n" + "".join(self.program.errors))
        size = "large" if self.large else "small"
        done = capture([self.program.executable, task, size], timeout=RUN_SECONDS)
        if done.returncode != 0:
            raise Failure(f"crashed with status {done.returncode}\n{done.stderr}")
        return [float(word) for word in done.stdout.splitlines()[-1].split()]


def sources() -> dict[str, Path]:
    return {file.stem: file for file in sorted(FOLDER.glob("kernels/*.rs"))}


def select(names: Sequence[str]) -> dict[str, Path]:
    known = sources()
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"there is no kernel `{unknown[0]}`; choose from {', '.join(known)}")
    return {name: known[name] for name in names or known}


def build(
    sandbox: Sandbox, chosen: dict[str, Path], *, large: bool = False, native: bool = False
) -> dict[str, Kernel]:
    harness = quoted(FOLDER / "harness.rs")
    mains = {f"{n}.rs": MAIN.format(harness=harness, kernel=quoted(k)) for n, k in chosen.items()}
    flags = f"{os.environ.get('RUSTFLAGS', '')} -Ctarget-cpu=native"
    progress("Building", f"kernels: {', '.join(chosen)}")
    package = Package(sandbox, "kernel", release=['lto = "fat"', "codegen-units = 1"])
    programs = package.build(mains, "release", {"RUSTFLAGS": flags} if native else None)
    return {name: Kernel(file, programs[f"{name}.rs"], large) for name, file in chosen.items()}


def report(kernels: dict[str, Kernel], *, as_json: bool) -> bool:
    """Measures and prints. Returns whether every gradient was right."""
    rows: dict[str, Row] = {}
    failures: dict[str, str] = {}
    for name, kernel in kernels.items():
        progress("Timing", name)
        try:
            rows[name] = kernel.measure()
        except Failure as failure:
            progress("Failed", f"{name}: {failure}")
            failures[name] = str(failure).splitlines()[0]
    means = {c: statistics.geometric_mean(r[c] for r in rows.values()) for c in RATIOS if rows}
    if as_json:
        failed = {name: {"failure": reason} for name, reason in failures.items()}
        print(json.dumps({"kernels": {**rows, **failed}, "geomean": means}, indent=2))
    else:
        lines = {name: failures.get(name) or _cells(rows[name]) for name in kernels}
        lines = {"kernel": "  ".join(COLUMNS), **lines, f"geomean of {len(rows)}": _cells(means)}
        width = max(map(len, lines))
        for name, line in lines.items():
            print(f"{name:{width}}  {line}".rstrip())
    return not failures


def _cells(row: Row) -> str:
    return "  ".join((f"{row[c]:.2f}" if c in row else "").rjust(len(c)) for c in COLUMNS)
