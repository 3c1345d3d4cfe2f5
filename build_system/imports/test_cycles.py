"""Run with `python3 -m unittest build_system.imports.test_cycles`."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from ..layout import ROOT

A_USES_B = "use crate::b::B; pub struct A;"


def check(**files: str) -> tuple[int, str]:
    """Runs the checker on a crate whose `src/x/y.rs` is `files["x_y"]`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, source in files.items():
            file = Path(folder, "src", *name.split("_")).with_suffix(".rs")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source)
        command = [sys.executable, "-m", "build_system.imports", "."]
        env = {"PYTHONPATH": str(ROOT)}
        result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


class Cycles(unittest.TestCase):
    def assert_cycle(self, step: str, **files: str) -> None:
        status, said = check(**files)
        self.assertEqual(status, 1)
        self.assertIn(step, said)

    def test_each_way_to_name_an_item_closes_a_cycle(self) -> None:
        for source in [
            "use crate::a::A;",
            "use super::{a::{self, A as Other}};",
            "use crate::A;",
            "fn f() { crate::a::A::new(); }",
            "use crate::a; fn f(_: a::A) {}",
            "use super::*; fn f(_: &'static A, _: &'static u8) {}",
            "pub use crate::a::A; fn f() -> A {}",
            "mod inner { use super::super::A; }",
            "#[cfg(test)] mod tests {} use crate::A;",
            "macro_rules! m { () => { $crate::A } }",
        ]:
            with self.subTest(source):
                self.assert_cycle(
                    "src/b.rs:2 imports A from src/a.rs",
                    lib="mod a; mod b; pub use a::A;",
                    a=A_USES_B,
                    b=f"pub struct B;\n{source}",
                )

    def test_what_is_no_import_closes_none(self) -> None:
        for source in [
            "pub use crate::a::A;",
            "/// [`crate::a::A`]\nfn f() {}",
            'const S: (char, &str, &str) = (\'"\', "crate::a::A", r#"" crate::a::A"#);',
            "#[cfg(test)] mod tests { use crate::a::A; }",
            "use other::a::A;",
            "use super::*; fn f(a: u8) -> u8 { a }",
        ]:
            with self.subTest(source):
                files = {"lib": "mod a; mod b; pub use a::A;", "a": A_USES_B}
                self.assertEqual(check(**files, b=f"pub struct B;\n{source}"), (0, ""))

    def test_a_parent_and_its_child(self) -> None:
        self.assert_cycle(
            "src/lib.rs:1 imports f from src/a.rs",
            lib="mod a; struct Shared; fn g() { a::f() }",
            a="use crate::Shared; pub fn f() {}",
        )

    def test_three_files(self) -> None:
        self.assert_cycle(
            "src/c.rs:1 imports A from src/a.rs",
            lib="mod a; mod b; mod c;",
            a=A_USES_B,
            b="use crate::c::C; pub struct B;",
            c="use crate::a::A; pub struct C;",
        )

    def test_folders_whose_files_form_no_cycle(self) -> None:
        self.assert_cycle(
            "src/b/high.rs:1 imports A from src/a.rs",
            lib="mod a; mod b;",
            a=A_USES_B,
            b_mod="mod high; mod low; pub use low::B;",
            b_low="pub struct B;",
            b_high="use crate::a::A;",
        )
