"""Checks that the imports between the files of each crate point one way.

Run it with `python3 -m build_system.imports [CRATE_FOLDER…]`.
"""
