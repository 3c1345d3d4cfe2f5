#!/usr/bin/env python3
"""Installs, runs, tests and benchmarks the toolchain. See `./x.py --help`."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036 - the message is for the Pythons that are too old
    sys.exit("error: x.py needs Python 3.11 or newer")

from build_system.cli import main

sys.exit(main())
