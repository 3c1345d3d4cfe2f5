"""Differentiates ordinary programs in both modes and compares with finite differences.

A folder's cases are built as one program. If that fails, it is built again without the
derivatives that the errors name, or else split by case and then by mode to find what is at fault.
"""

import shutil
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ..layout import ROOT
from ..package import Package, Program, quoted
from ..parallel import in_parallel
from ..shell import Failure, capture, output, progress
from .corpus_case import ACTIVITIES, MAIN, SOUNDNESS, Case, refusal_problem
from .session import Session

FOLDER = ROOT / "tests" / "corpus"
LOCK = FOLDER / "Cargo.lock"
OPT_LEVELS = ("0", "1", "2", "3", "s", "z")
USUAL_OPT_LEVELS = ("0", "3")
# These port failures that came and went with the opt-level.
AT_EVERY_OPT_LEVEL = "seeds"
# These take minutes to build, so they wait to be named or for `--opt`.
SLOW = (
    "faer_ridge_regression",
    "faer_rules",
    "nalgebra_rules",
    "rapier_skids_and_pendulum",
    "rustfft_without_rules",
    "threads",
)
# These are slow to optimise, so by default they run only in dev.
SLOW_IN_RELEASE = (
    *("degenerate", "matrices", "special_points", "crates", "programs", "ordinary", "limits"),
    "long_straight_line_updates",
)
# In one program, each case with threads would be analysed with the others' too.
BUILT_ALONE = ("limits", "threads")
# What the emulators of these architectures offer. Linux calls NEON `asimd`.
VECTORS = {"aarch64": "asimd", "wasm32": "simd128"}
RUN_SECONDS = 30
VALGRIND_SECONDS = 600
VALGRIND_ERROR = 99
PANIC = 101
VALGRIND = (
    *("valgrind", "--quiet", f"--error-exitcode={VALGRIND_ERROR}", "--leak-check=full"),
    *("--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"),
)


@dataclass(frozen=True)
class Check:
    case: Case
    mode: str


# The checks that one program holds.
Group = tuple[Check, ...]


def run(session: Session) -> None:
    options = session.options
    if options.valgrind and not shutil.which("valgrind"):
        raise Failure("--valgrind needs `valgrind`; install it and put it on PATH")
    if options.bless and session.profile == "dev":
        _pin_crates(session)
    cases = _runnable(_select(options.names), session)
    _check_pinned(cases)
    for level in options.opt_levels or OPT_LEVELS:
        is_for_all = options.opt_levels or level in USUAL_OPT_LEVELS
        chosen = [case for case in cases if is_for_all or case.folder == AT_EVERY_OPT_LEVEL]
        if not options.opt_levels:
            left_out = set(SLOW) - set(options.names)
            left_out |= set(() if level == "0" or options.names else SLOW_IN_RELEASE)
            chosen = [it for it in chosen if not left_out & {it.name, it.folder}]
        if chosen and session.profile == ("dev" if level == "0" else "release"):
            progress("Building", f"{len(chosen)} cases at opt-level {level}")
            _run_level(session, chosen, level)


def _select(names: Sequence[str]) -> list[Case]:
    def spellings(case: Case) -> set[str]:
        return {case.folder, case.name, f"{case.folder}/{case.name}"}

    cases = [Case.read(path) for path in sorted(FOLDER.glob("*/*.rs"))]
    for name in names:
        if not any(name in spellings(case) for case in cases):
            raise Failure(f"`{name}` is neither a suite, nor a folder or case in {FOLDER}")
    return [case for case in cases if not names or spellings(case) & set(names)]


def _runnable(cases: list[Case], session: Session) -> list[Case]:
    features = set(Path("/proc/cpuinfo").read_text().split())
    cross = session.sandbox.cross
    parts = set((cross.triple if cross else session.sandbox.rust.host).split("-"))
    if cross and "x86_64" not in parts:
        features = {VECTORS[part] for part in parts if part in VECTORS}
    if session.options.valgrind:
        # Its simulated processor has no AVX-512.
        features = {feature for feature in features if not feature.startswith("avx512")}
    lacking = [
        case
        for case in cases
        if not features.issuperset(case.headers("cpu"))
        or parts.intersection(" ".join(case.headers("not on")).split())
    ]
    for case in lacking if session.profile == "dev" else ():
        progress("Skipping", f"{case.folder}/{case.name}: this target or processor cannot run it")
    return [case for case in cases if case not in lacking]


def _needs(cases: Iterable[Case]) -> list[str]:
    return [line for case in cases for line in case.headers("needs")]


def _check_pinned(cases: list[Case]) -> None:
    pinned = {package["name"] for package in tomllib.loads(LOCK.read_text())["package"]}
    for line in _needs(cases):
        [(name, request)] = tomllib.loads(line).items()
        if (request.get("package", name) if isinstance(request, dict) else name) not in pinned:
            raise Failure(f"{LOCK} does not pin `{line}`; run `./x.py test corpus --bless`")


def _pin_crates(session: Session) -> None:
    package = Package(session.sandbox, "corpus", _needs(_select([])), lock=LOCK)
    package.write({"src/lib.rs": ""})
    output(["cargo", "update", "--workspace"], cwd=package.folder, env=session.sandbox.env)
    shutil.copy(package.folder / "Cargo.lock", LOCK)
    shutil.rmtree(package.folder)


def _run_level(session: Session, cases: list[Case], level: str) -> None:
    setting = f"opt-level = {level if level.isdigit() else repr(level)}"
    package = Package(
        session.sandbox, "corpus", _needs(cases), [setting], lock=LOCK, variant=session.profile
    )
    checks = [Check(case, mode) for case in cases for mode in case.modes]
    # No derivative takes part in this check, so one opt-level is enough.
    checks = [check for check in checks if check.mode != SOUNDNESS or level == "0"]
    runs = groupby(checks, lambda it: it.case if it.case.folder in BUILT_ALONE else it.case.folder)
    groups = [tuple(group) for _, group in runs]
    while groups:
        sources = {_file_name(group): _main(group) for group in groups}
        programs = package.build(sources, session.profile)
        built, again = [], []
        for group, program in zip(groups, programs.values(), strict=True):
            if program.executable or len(group) == 1:
                built += [(check, program) for check in group]
            elif blamed := _blamed(group, program):
                built += blamed.items()
                if rest := tuple(check for check in group if check not in blamed):
                    again.append(rest)
            else:
                again += _split(group)
        problems = in_parallel(lambda pair: _problem(*pair, session), built)
        for (check, _), problem in zip(built, problems, strict=True):
            name = f"{check.case.folder}/{check.case.name} {check.mode} opt-level={level}"
            session.tally.record(name, problem)
        groups = again


def _blamed(group: Group, program: Program) -> dict[Check, Program]:
    """The checks whose derivatives the errors name, each with its own errors."""

    def names(check: Check, error: str) -> bool:
        if check.mode == MAIN:
            return f"{check.case.path}:" in error
        return f"reached from `{_module(check)}`" in error

    errors = {check: [it for it in program.errors if names(check, it)] for check in group}
    return {check: Program(diagnostics=own) for check, own in errors.items() if own}


def _split(group: Group) -> list[Group]:
    by_case = [tuple(checks) for _, checks in groupby(group, lambda check: check.case)]
    return by_case if len(by_case) > 1 else [(check,) for check in group]


def _file_name(group: Group) -> str:
    first, last = group[0], group[-1]
    case = [first.case.name] if first.case == last.case else []
    return "-".join([first.case.folder, *case, *([first.mode] if first == last else [])]) + ".rs"


def _main(group: Group) -> str:
    """A program that performs the check which its argument names."""
    arms = "".join(f'"{_module(check)}" => {_module(check)}::run(),\n' for check in group)
    return f"""\
#![allow(dead_code)]
#[path = {quoted(FOLDER / "harness.rs")}] mod harness;
{"".join(_modules(group))}
fn main() {{
match std::env::args().nth(1).expect("the name of a check").as_str() {{
{arms}other => panic!("no check is named {{other}}"),
}}
}}
"""


def _module(check: Check) -> str:
    return f"{check.mode}_{check.case.name}"


def _modules(group: Group) -> Iterator[str]:
    for case in dict.fromkeys(check.case for check in group):
        yield f"#[path = {quoted(case.path)}] mod {case.name};\n"
    for check in group:
        yield f"mod {_module(check)} {{\nuse crate::{check.case.name} as case;\n{_run(check)}}}\n"


def _run(check: Check) -> str:
    """The items of a check's module, among them `run`."""
    case, name = check.case, _module(check)
    if check.mode == MAIN:
        return "pub use case::main as run;\n"
    gradient = "Some(case::GRADIENT)" if "GRADIENT" in case.offers else "None"
    tolerance = next(iter(case.headers("tolerance")), "1e-6")
    fields = f"x: case::X, f: case::f, gradient: {gradient}, tolerance: {tolerance}"
    if check.mode == SOUNDNESS:
        return f"pub fn run() {{ crate::harness::Case {{ {fields} }}.check() }}\n"
    body = f"crate::harness::Case {{ {fields} }}.{check.mode}({name})"
    for place in case.headers("another path"):
        body = f'crate::harness::blames(autodiff::check_gradient(case::f, case::X), "{place}")'
    return f"""\
#[autodiff::autodiff({name}, {ACTIVITIES[check.mode]})]
fn f(x: &[f64]) -> f64 {{ case::f(x) }}
pub fn run() {{ {body} }}
"""


def _problem(check: Check, program: Program, session: Session) -> str | None:
    recorded, valgrind = check.case.refusals(check.mode), session.options.valgrind
    if not program.executable:
        return refusal_problem(recorded, program.errors)
    done = capture(
        [*(VALGRIND if valgrind else session.sandbox.runner), program.executable, _module(check)],
        env={"RUST_BACKTRACE": "0"},
        timeout=VALGRIND_SECONDS if valgrind else RUN_SECONDS,
    )
    # The peak of such a case is valgrind's own, so there only its errors count.
    is_too_large = valgrind and done.returncode == PANIC and "VmHWM" in check.case.source
    if done.returncode == 0 or is_too_large:
        return refusal_problem(recorded, [])
    failure = f"exit status {done.returncode}\n{done.stderr.strip()}"
    return refusal_problem(recorded, [failure]) if done.returncode == PANIC else failure
