"""The suites that are a run of `cargo test`."""

import json
import re
from pathlib import Path

from .. import engine, openblas
from ..layout import LIBRARY, ROOT
from ..package import Package, quoted
from ..shell import Environment, capture, output, show, spell
from .corpus import USUAL_OPT_LEVELS
from .session import Session, Tally

SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")
PROGRESS = re.compile(r"(running \d+ tests?|[.i]*( \d+/\d+)?)\n")
UI_TEST = "ui"
# Cargo cannot see the stand-ins of an included page. With the library's list, both share a build.
KEPT_BY_PAGES = {"AUTODIFF_KEEP": "std::round"}


def unit(session: Session) -> None:
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    packages = json.loads(output(command, cwd=ROOT, env=session.sandbox.env))["packages"]
    names = {t["name"] for package in packages for t in package["targets"] if "test" in t["kind"]}
    tests = [f"--test={name}" for name in sorted(names - {UI_TEST})]
    _on_stable(session, ["--workspace", "--lib", "--bins", *tests])
    _on_stable(session, ["--workspace", "--doc", "--exclude", "autodiff"])


def ui(session: Session) -> None:
    _on_stable(session, ["--workspace", "--test", UI_TEST])


def api(session: Session) -> None:
    _on_ours(session, ROOT / "tests" / "api", ["--profile", session.profile])


def types(session: Session) -> None:
    _on_ours(session, ROOT / "tests" / "types", ["--profile", session.profile])


def all_types(session: Session) -> None:
    _on_ours(session, ROOT / "tests" / "types", ["--profile", session.profile, "--all-features"])


def blas(session: Session) -> None:
    libraries = openblas.find()
    if libraries is None:
        show("SKIPPED blas: no OpenBLAS and LAPACKE; run `python3 -m build_system.openblas`\n")
        session.tally.skipped += 1
        return
    command = ["cargo", "+enzyme", "test", "--profile", session.profile]
    # The tests are threads already, and each call is small.
    env = {**session.sandbox.env, **libraries, "OPENBLAS_NUM_THREADS": "1"}
    _run(session, command, ROOT / "tests" / "blas", env)


def threads(session: Session) -> None:
    _on_ours(session, ROOT / "tests" / "threads", ["--tests"])


def threads_in_full(session: Session) -> None:
    arguments = ["--tests", "--features", "full", "--profile", session.profile]
    _on_ours(session, ROOT / "tests" / "threads", arguments, {"REPEATS": "200"})


def races(session: Session) -> None:
    """ThreadSanitizer fails the run if it reports anything."""
    folder = ROOT / "tests" / "threads"
    env = {"AUTODIFF_CHECK_RACES": "1", "TSAN_OPTIONS": f"suppressions={folder / 'races.txt'}"}
    _on_ours(session, folder, ["--tests", "--features", "full"], env)


def stand_ins(session: Session) -> None:
    """Optimises within the dev profile, so that all levels share one build of the macros."""
    for level in USUAL_OPT_LEVELS:
        env = {"CARGO_PROFILE_DEV_OPT_LEVEL": level, "CARGO_INCREMENTAL": "0"}
        _on_ours(session, ROOT / "tests" / "stand_ins", [], env)


def doctests(session: Session) -> None:
    _on_ours(session, LIBRARY, ["--doc"])


def docs(session: Session) -> None:
    """Hands the pages to rustdoc, so a block may be `compile_fail` or `should_panic`."""
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    modules = (
        f"#[doc = include_str!({quoted(page)})]\npub mod {page.stem.lower().replace('-', '_')} {{}}"
        for page in pages
    )
    package = Package(session.sandbox, "pages")
    package.write({"src/lib.rs": "\n".join(modules)})
    _on_ours(session, package.folder, ["--doc"], KEPT_BY_PAGES)


def _on_stable(session: Session, arguments: list[str]) -> None:
    env = engine.build_environment(engine.pinned_rust())
    if session.options.bless:
        env |= {"TRYBUILD": "overwrite", "UPDATE_EXPECT": "1"}
    _run(session, ["cargo", "test", *arguments], ROOT, env)


def _on_ours(
    session: Session, folder: Path, arguments: list[str], env: Environment | None = None
) -> None:
    command = ["cargo", "+enzyme", "test", *arguments]
    _run(session, command, folder, {**session.sandbox.env, **(env or {})})


def _run(session: Session, command: list[str], folder: Path, env: Environment) -> None:
    """Counts from cargo's summaries, and shows whatever else it says."""
    command = [*command, "--quiet", "--no-fail-fast", "--", *session.options.names]
    cargo = capture(command, cwd=folder, env=env)
    counted, said = Tally(), cargo.stderr
    for line in cargo.stdout.splitlines(keepends=True):
        if summary := SUMMARY.match(line):
            counted.add(Tally(*map(int, summary.groups())))
        elif not PROGRESS.fullmatch(line):
            said += line
    show(said)
    session.tally.add(counted)
    if cargo.returncode != 0 and not counted.failed:
        session.tally.record(spell(command), f"exit status {cargo.returncode}")
