"""Run with `python3 -m unittest build_system.suites.test_corpus_case`."""

import tempfile
import unittest
from pathlib import Path

from ..shell import Failure
from .corpus_case import Case, refusal_problem

BODY = "pub const X: &[f64] = &[1.0];\npub fn f(x: &[f64]) -> f64 { x[0] }\n"
THREADS = "error: cannot differentiate across threads\n  --> case.rs:1:1"
ASSEMBLY = "thread 'main' panicked\ncannot differentiate inline assembly: it may run"


def read(folder: str, source: str) -> Case:
    with tempfile.TemporaryDirectory() as corpus:
        path = Path(corpus, folder, "case.rs")
        path.parent.mkdir()
        path.write_text(source)
        return Case.read(path)


class Cases(unittest.TestCase):
    def test_what_the_suite_would_ignore_is_an_error(self) -> None:
        for folder, source, message in [
            ("limits", f"//! A case.\n//! tolerence: 1\n{BODY}", "case.rs:2: the header `toler"),
            ("limits", f"//! refused:\n{BODY}", "has no value"),
            ("scalar", f"//! refused: across threads\n{BODY}", "means nothing in this case"),
            ("scalar", f"//! tolerance: 1\n//! tolerance: 2\n{BODY}", "is repeated"),
            ("scalar", "//! tolerance: 1\npub fn main() {}", "means nothing in this case"),
            ("scalar", f"{BODY}pub fn check() {{}}", "never use `check`"),
            ("scalar", f"{BODY}#[test]\nfn right() {{}}", r"never use `#\[test"),
            ("scalar", f"{BODY}fn main() {{}}", "never use `fn main`"),
            ("scalar", f"{BODY}pub fn main() {{}}", "never use `X`"),
            ("scalar", "pub fn f() {}", "`X` is missing"),
        ]:
            with self.subTest(source), self.assertRaisesRegex(Failure, message):
                read(folder, source)

    def test_a_refusal_may_hold_for_one_mode(self) -> None:
        case = read("limits", f"//! refused: a\n//! refused in forward: b\n{BODY}")
        refusals = {mode: case.refusals(mode) for mode in case.modes}
        self.assertEqual(refusals, {"check": [], "reverse": ["a"], "forward": ["a", "b"]})

    def test_only_the_recorded_refusals_pass(self) -> None:
        self.assertIsNone(refusal_problem([], []))
        self.assertIsNone(refusal_problem(["across", "inline assembly"], [THREADS, ASSEMBLY]))
        self.assertEqual(refusal_problem([], [THREADS]), THREADS)
        self.assertEqual(refusal_problem(["across threads"], [THREADS, ASSEMBLY]), ASSEMBLY)
        self.assertEqual(
            refusal_problem(["across threads"], []),
            "it is not refused with `across threads`, as its header says",
        )
