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
    failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
    session.tally.add(Tally(result.testsRun - failed - skipped, failed, skipped))
