"""Builds benchmarks into programs, and has those perform tasks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..layout import ROOT
from ..package import Package, Program, headers, quoted
from ..sandbox import Sandbox
from ..shell import Environment, Failure, capture, progress
from .catalog import FOLDER, Benchmark

RUN_SECONDS = 300
TOLERANCE = 1e-8
# The crates that kernels need are timed in the versions that the corpus tests.
LOCK = ROOT / "tests" / "corpus" / "Cargo.lock"


@dataclass(frozen=True)
class Setup:
    sandbox: Sandbox
    large: bool = False
    native: bool = False

    @property
    def size(self) -> str:
        return "large" if self.large else "small"

    def package(self, benchmarks: Sequence[Benchmark]) -> Package:
        needs = [line for benchmark in benchmarks for line in headers(benchmark.source, "needs")]
        release = ['lto = "fat"', "codegen-units = 1"]
        return Package(self.sandbox, "bench", needs, release, lock=LOCK)

    @property
    def env(self) -> Environment:
        flags = f"{os.environ.get('RUSTFLAGS', '')} -Ctarget-cpu=native"
        return {"RUSTFLAGS": flags} if self.native else {}


@dataclass(frozen=True)
class Built:
    """A benchmark as built. Its methods raise `Failure` if it is unbuilt, crashes or is wrong."""

    benchmark: Benchmark
    program: Program
    package: Package
    setup: Setup

    @property
    def tolerance(self) -> float:
        files = (self.benchmark.source, self.benchmark.mode)
        stated = [float(text) for file in files for text in headers(file, "tolerance")]
        return max(stated, default=TOLERANCE)

    def check(self) -> float:
        """The derivative's relative distance from what its mode compares it with."""
        [error] = self.perform("error")
        if not error <= self.tolerance:
            raise Failure(f"wrong: relative error {error:.1e}, allowed {self.tolerance:.0e}")
        return error

    def perform(self, task: str) -> list[float]:
        if not self.program.executable:
            raise Failure("failed to build\n" + "".join(self.program.errors))
        task = f"{task} {self.benchmark.style}".strip()
        arguments = [self.benchmark.module, task, self.setup.size]
        done = capture([self.program.executable, *arguments], timeout=RUN_SECONDS)
        if done.returncode != 0:
            raise Failure(f"crashed with status {done.returncode}\n{done.stderr}")
        return [float(word) for word in done.stdout.splitlines()[-1].split()]


def build_apart(setup: Setup, benchmarks: Sequence[Benchmark]) -> list[Built]:
    """One program each, so that no benchmark changes how another is compiled."""
    mains = {f"{benchmark.module}.rs": _main([benchmark]) for benchmark in benchmarks}
    progress("Building", ", ".join(benchmark.name for benchmark in benchmarks))
    package = setup.package(benchmarks)
    programs = package.build(mains, "release", setup.env)
    return [Built(b, programs[f"{b.module}.rs"], package, setup) for b in benchmarks]


def build_together(setup: Setup, benchmarks: Sequence[Benchmark]) -> list[Built]:
    """One program for each core, which spares linking the standard library many times."""
    count = min(os.cpu_count() or 1, len(benchmarks))
    mains = {f"together_{n}.rs": _main(benchmarks[n::count]) for n in range(count)}
    progress("Building", ", ".join(benchmark.name for benchmark in benchmarks))
    package = setup.package(benchmarks)
    programs = list(package.build(mains, "release", setup.env).values())
    return [Built(b, programs[n % count], package, setup) for n, b in enumerate(benchmarks)]


def rebuild(built: Built, env: Environment, *, touch: bool) -> Program:
    """Has cargo build a program of `build_apart` again, which is no work without `touch`."""
    setup, path = built.setup, f"{built.benchmark.module}.rs"
    if touch:
        (built.package.folder / path).touch()
    mains = {path: _main([built.benchmark])}
    return built.package.build(mains, "release", {**setup.env, **env})[path]


def _main(benchmarks: Sequence[Benchmark]) -> str:
    modules = {benchmark.module: benchmark for benchmark in benchmarks}
    # A mode uses only some of the harness and of its kernel.
    lines = ["#![allow(dead_code)]", f"#[path = {quoted(FOLDER / 'harness.rs')}] mod harness;"]
    for name, benchmark in modules.items():
        kernel = f"#[path = {quoted(benchmark.source)}] mod kernel;"
        lines.append(f"mod {name} {{ {kernel} #[path = {quoted(benchmark.mode)}] pub mod mode; }}")
    entries = ", ".join(f'("{name}", {name}::mode::perform)' for name in modules)
    return "\n".join([*lines, f"fn main() {{ harness::main(&[{entries}]) }}\n"])
