"""Builds, checks and measures the chosen benchmarks."""

import os
import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from ..shell import Failure, progress, spell
from . import peer
from .catalog import PEERS, Benchmark
from .figures import ERROR, Run, Table
from .measures import MEASURES
from .programs import Setup, build_apart


def run(setup: Setup, benchmarks: Sequence[Benchmark]) -> tuple[Run, bool]:
    """The figures, and whether all worked that is ours."""
    for name in PEERS:
        if any(benchmark.group.measure == name for benchmark in benchmarks):
            peer.install(name)
    size = f"{setup.size}, native" if setup.native else setup.size
    result, passed = Run(spell(["./x.py", *sys.argv[1:]]), _machine(), size), True
    for built in build_apart(setup, benchmarks):
        benchmark = built.benchmark
        table = result.tables.setdefault(benchmark.group.name, Table())
        progress("Timing", benchmark.name)
        try:
            error = built.check()
            row = MEASURES[benchmark.group.measure](built)
            table.rows[benchmark.row] = row | {ERROR: error}
        except Failure as failure:
            progress("Failed", f"{benchmark.name}: {failure}")
            table.failures[benchmark.row] = str(failure).splitlines()[0]
            passed &= isinstance(failure, peer.WrongDerivative)
    return result, passed


def _machine() -> str:
    model = re.search(r"(?m)^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1].strip() if model else platform.machine()}"
