"""Runs the `unittest` cases in tests/toolchain, which use the toolchain as its users do."""

import io
import unittest
from dataclasses import replace
from typing import ClassVar

from ..layout import ROOT
from ..sandbox import Sandbox
from ..shell import show
from .session import Session, Tally


class SandboxTest(unittest.TestCase):
    sandbox: ClassVar[Sandbox]


def run(session: Session) -> None:
    # In the shared target folder, each of these short builds would wait for a long one.
    SandboxTest.sandbox = replace(session.sandbox, target=session.sandbox.target / "projects")
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{name}*" for name in session.options.names] or None
    tests = loader.discover(str(ROOT / "tests" / "toolchain"))
    report = io.StringIO()
    result = unittest.TextTestRunner(report, verbosity=0).run(tests)
    if not result.wasSuccessful():
        show(report.getvalue())
    for test, reason in result.skipped:
        show(f"SKIPPED {test.id()}: {reason}\n")
    # Several subtests of one test may fail.
    culprits = {
        getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors
    }
    failed, skipped = len(culprits), len(result.skipped)
    session.tally.add(Tally(max(result.testsRun - failed - skipped, 0), failed, skipped))
