"""Runs the `unittest` cases in tests/toolchain, which use the toolchain as its users do."""

import sys
import unittest
from typing import ClassVar

from ..layout import ROOT
from ..sandbox import Sandbox
from .session import Session, Tally


class SandboxTest(unittest.TestCase):
    sandbox: ClassVar[Sandbox]


def run(session: Session) -> None:
    SandboxTest.sandbox = session.sandbox
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{name}*" for name in session.options.names] or None
    tests = loader.discover(str(ROOT / "tests" / "toolchain"))
    result = unittest.TextTestRunner(sys.stdout).run(tests)
    # Several subtests of one test may fail.
    culprits = {
        getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors
    }
    failed, skipped = len(culprits), len(result.skipped)
    session.tally.add(Tally(max(result.testsRun - failed - skipped, 0), failed, skipped))
