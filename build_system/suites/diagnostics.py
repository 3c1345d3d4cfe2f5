"""Compares what the engine says about each tests/diagnostics/NAME.rs with NAME.stderr.

That is the compiler's errors and warnings, and then the panic message if the program was built.
Dev and release must say the same.
"""

import difflib
import re
from pathlib import Path

from ..layout import ROOT
from ..package import Package, Program, headers
from ..shell import Failure, capture
from .corpus import LOCK
from .session import Session

FOLDER = ROOT / "tests" / "diagnostics"
RUN_SECONDS = 30
# What differs between machines, runs and edits of the library.
NOISE = (
    (re.escape(f"{ROOT}/"), ""),
    (r"/rustc/[0-9a-f]{40}/", "$RUST/"),
    (r"(library/\S+\.rs):\d+(:\d+)?", r"\1"),
    (r"(thread '[^']*') \(\d+\)", r"\1"),
    (r"note: run with `RUST_BACKTRACE=1`.*\n", ""),
)


def run(session: Session) -> None:
    names = session.options.names
    cases = {f.stem: f for f in sorted(FOLDER.glob("*.rs")) if not names or f.stem in names}
    if unknown := [name for name in names if name not in cases]:
        raise Failure(f"`{unknown[0]}` is neither a suite, nor a case in {FOLDER}")
    if not cases:
        raise Failure(f"{FOLDER} holds no cases")
    sources = {str(case.relative_to(ROOT)): case.read_text() for case in cases.values()}
    needs = [line for case in cases.values() for line in headers(case, "needs")]
    profile = session.profile
    package = Package(session.sandbox, "diagnostic", needs, lock=LOCK, variant=profile)
    for path, program in package.build(sources, profile).items():
        said, pinned = _what_is_said(program), (ROOT / path).with_suffix(".stderr")
        if said and session.options.bless and profile == "dev":
            pinned.write_text(said)
        session.tally.record(f"{path} ({profile})", _problem(said, pinned))


def _what_is_said(program: Program) -> str:
    text = "".join(diagnostic.rstrip() + "\n\n" for diagnostic in program.diagnostics)
    if program.executable:
        done = capture([program.executable], env={"RUST_BACKTRACE": "0"}, timeout=RUN_SECONDS)
        text += done.stderr.lstrip("\n")
        if done.returncode < 0:
            text += f"killed by signal {-done.returncode}\n"
    for pattern, replacement in NOISE:
        text = re.sub(pattern, replacement, text)
    return text.rstrip() + "\n" if text else ""


def _problem(said: str, pinned: Path) -> str | None:
    if not said:
        return "it builds and runs without a message"
    expected = pinned.read_text() if pinned.exists() else ""
    if said == expected:
        return None
    lines = difflib.unified_diff(
        expected.splitlines(keepends=True), said.splitlines(keepends=True), pinned.name, "actual"
    )
    return "".join(lines) + "if this is right, run `./x.py test diagnostics --bless`"
