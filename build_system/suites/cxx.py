"""Builds the C and C++ programs of tests/cxx, which check their own derivatives.

A case is a source file, or a folder of them. In a folder, the files `lib_*` form a shared library.
A line `// flags: ...` adds to each command. Each line `// error: ...` of a file in `errors/` is
a part of what its build or its run must say.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import clang, openblas
from ..layout import EXAMPLES, ROOT
from ..shell import Command, Environment, Failure, capture, output, show
from . import c_programs, c_records
from .session import Session

FOLDER = ROOT / "tests" / "cxx"
RUN_SECONDS = 60
# The engine sees the same code at every level, so the usual run optimises only these.
ALSO_OPTIMISED = ("gas_properties", "structures.c")
FUNCTIONS_IN_A_FILE = 40


@dataclass(frozen=True)
class Bench:
    scratch: Path
    env: Environment

    def run(self, command: Command) -> str:
        return output(command, cwd=self.scratch, env=self.env)

    def build(self, case: Path, level: str) -> Path:
        sources = sorted(case.glob("*.c*")) if case.is_dir() else [case]
        name = "autodiff-c++" if any(it.suffix == ".cpp" for it in sources) else "autodiff-cc"
        flags = [flag for it in sources for line in _said(it, "flags") for flag in line.split()]
        compiler = ["rustup", "run", "enzyme", name, f"-O{level}", "-fPIC", f"-I{FOLDER}"]
        objects = {it: self.scratch / f"{it.name}.o" for it in sources}
        for source, made in objects.items():
            self.run([*compiler, *flags, "-c", source, "-o", made])
        linked = [made for it, made in objects.items() if not it.name.startswith("lib_")]
        if shared := [made for made in objects.values() if made not in linked]:
            linked.append(self.scratch / "libcase.so")
            self.run([*compiler, "-shared", *shared, *flags, "-o", linked[-1]])
        self.run([*compiler, *linked, *flags, "-lm", "-o", "case"])
        return self.scratch / "case"

    def case(self, case: Path, level: str) -> None:
        self.run(["timeout", str(RUN_SECONDS), self.build(case, level)])

    def error(self, case: Path) -> None:
        try:
            self.case(case, "0")
        except Failure as failure:
            if missing := [line for line in _said(case, "error") if line not in str(failure)]:
                raise Failure(f"{failure}\nit does not say: {missing}") from None
        else:
            raise Failure("it builds and runs without a message")

    def generated(self, program: Callable[[int, int], str], seed: int, level: str) -> None:
        source = self.scratch / "generated.c"
        source.write_text(program(seed, FUNCTIONS_IN_A_FILE))
        self.case(source, level)

    def cmake(self) -> None:
        names = {"CC": "autodiff-cc", "CXX": "autodiff-c++"}
        compilers = {key: f"rustup run enzyme {name}" for key, name in names.items()}
        configure: Command = ["cmake", "-S", EXAMPLES / "cmake", "-B", self.scratch / "cmake"]
        output(configure, env={**self.env, **compilers})
        self.run(["cmake", "--build", "cmake"])
        self.run([self.scratch / "cmake" / "relax"])

    def from_rust(self, profile: str) -> None:
        command = ["cargo", "+enzyme", "run", "--quiet", "--profile", profile]
        folder = FOLDER / "from_rust"
        output(command, cwd=folder, env=self.env)
        # Another program, so that it is linked anew.
        without_clang = {**self.env, "AUTODIFF_CLANG": "absent"}
        done = capture([*command, "--example", "one_call"], cwd=folder, env=without_clang)
        if "the call to `damped`" not in done.stderr or "install" not in done.stderr:
            raise Failure(f"without clang, it does not say what to install:\n{done.stderr}")


def _said(source: Path, key: str) -> list[str]:
    lines, start = source.read_text().splitlines(), f"// {key}:"
    return [line.removeprefix(start).strip() for line in lines if line.startswith(start)]


def _tests(bench: Bench, names: Sequence[str], has_blas: bool) -> dict[str, Callable[[], object]]:
    """`slow` has every case at every level, and `generated` has 2,000 functions of each kind."""
    tests: dict[str, Callable[[], object]] = {}
    is_slow = "slow" in names
    folders = [FOLDER / "cases", *([FOLDER / "slow"] if is_slow else [])]
    for case in sorted(case for folder in folders for case in folder.iterdir()):
        usual = "02" if case.name in ALSO_OPTIMISED else "0"
        for level in "0123" if is_slow else usual:
            if has_blas or not case.name.startswith("blas"):
                tests[f"{case.name} -O{level}"] = partial(bench.case, case, level)
    for case in sorted((FOLDER / "errors").iterdir()):
        tests[f"errors/{case.name}"] = partial(bench.error, case)
    for seed in range(50 if "generated" in names else 1):
        level = "02"[seed % 10 == 9]
        tests[f"generated {seed}"] = partial(bench.generated, c_programs.program, seed, level)
        tests[f"generated structs {seed}"] = partial(
            bench.generated, c_records.program, seed, level
        )
    tests["cmake"] = bench.cmake
    for profile in ("dev", "release") if is_slow else ("dev",):
        tests[f"from_rust ({profile})"] = partial(bench.from_rust, profile)
    if is_slow:
        manifest = EXAMPLES / "tank" / "Cargo.toml"
        tests["tank"] = partial(bench.run, ["cargo", "+enzyme", "run", "--manifest-path", manifest])
    if is_slow or not names:
        return tests
    return {name: test for name, test in tests.items() if name.startswith(tuple(names))}


def run(session: Session) -> None:
    tools = clang.find()
    if tools is None:
        show("SKIPPED cxx: no clang, CMake and Eigen; run `python3 -m build_system.clang`\n")
        session.tally.skipped += 1
        return
    blas, sandbox = openblas.find(), session.sandbox
    cache = {"AUTODIFF_CACHE": str(sandbox.target / "c")}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), {**sandbox.env, **tools, **(blas or {}), **cache})
        for name, test in _tests(bench, session.options.names, blas is not None).items():
            try:
                test()
            except Failure as failure:
                session.tally.record(name, str(failure))
            else:
                session.tally.record(name, None)
