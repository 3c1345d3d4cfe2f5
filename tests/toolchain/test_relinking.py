"""A link reads only the bitcode that it needs, and a dev build uses machine code again."""

import os
import re
from pathlib import Path

from project import AUTODIFF, FIXTURES, ProjectTest

STATICS = (FIXTURES / "statics.rs").read_text()
MAIN = """\
#[autodiff::autodiff(df, Reverse, Active, Active)]
fn f(x: f64) -> f64 {
    statics::pull(x) + 1.0
}

fn main() {
    println!("{} {:?} {:?}", f(3.0), df(3.0, 1.0), statics::counts());
}
"""
COUNTS = "(1, 2, 42, true)\n"
LOG = {"AUTODIFF_LOG": "1"}


class Relinking(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.package({"src/lib.rs": STATICS}, member="statics", needs="")
        self.package({"src/main.rs": MAIN}, needs=AUTODIFF + '\nstatics = { path = "statics" }')

    def relink(self) -> tuple[int, int]:
        """How many objects were there, and how many were made."""
        (self.folder / "src/main.rs").touch()
        log = self.cargo("build", env=LOG).stderr
        [(kept, compiled)] = re.findall(r"kept=(\d+) compiled=(\d+)", log)
        return int(kept), int(compiled)

    def settle(self) -> int:
        """rustc's first bitcode differs a little from what it makes with its incremental cache."""
        self.relink()
        return sum(self.relink())

    def test_edits_show_and_statics_exist_once(self) -> None:
        self.assertEqual(self.cargo("run").stdout, f"19 (19.0, 12.0) {COUNTS}")
        self.write({"src/main.rs": MAIN.replace("+ 1.0", "+ 4.0")})
        self.assertEqual(self.cargo("run").stdout, f"22 (22.0, 12.0) {COUNTS}")
        self.write({"statics/src/lib.rs": STATICS.replace("= 2.0", "= 3.0")})
        for profile in ("dev", "release"):
            output = self.cargo("run", "--profile", profile).stdout
            self.assertEqual(output, f"31 (31.0, 18.0) {COUNTS}")

    def test_a_further_link_compiles_nothing(self) -> None:
        objects = self.settle()
        self.assertGreater(objects, 3)
        self.assertEqual(self.relink(), (objects, 0))
        self.assertEqual(self.succeed(self.built("sample")).stdout, f"19 (19.0, 12.0) {COUNTS}")

    def test_objects_are_made_again_and_unused_ones_deleted(self) -> None:
        self.settle()
        lists = self.built("").glob("**/autodiff-objects/*.list")
        listed = max(lists, key=lambda it: it.stat().st_mtime)
        Path(listed.read_text().splitlines()[0].strip('"')).unlink()
        unused = listed.with_name("unused.o")
        for file in (unused, listed.with_name("swept")):
            file.touch()
            os.utime(file, (0, 0))
        self.assertEqual(self.relink()[1], 1)
        self.assertFalse(unused.exists())

    def test_a_huge_derivative_is_compiled_in_parts(self) -> None:
        steps = "x = x * x / (x + 0.0) + (x - x).sin();\n" * 6000
        self.write(
            {"src/main.rs": MAIN.replace("f(x: f64) -> f64 {", "f(mut x: f64) -> f64 {" + steps)}
        )
        done = self.cargo("run", env=LOG)
        self.assertEqual(done.stdout, f"19 (19.0, 12.0) {COUNTS}")
        self.assertEqual("finish:apart" in done.stderr, len(os.sched_getaffinity(0)) > 1)

    def test_the_merged_module_names_nothing_of_its_files(self) -> None:
        """LLVM's writer of bitcode would crash on that."""
        described = [
            f"--config=profile.release.package.{it}.debug=2" for it in ("statics", "sample")
        ]
        self.cargo("rustc", "--release", *described, "--", "--emit=llvm-bc")
        output = self.succeed(self.built("sample", "release")).stdout
        self.assertEqual(output, f"19 (19.0, 12.0) {COUNTS}")

    def test_gnu_linker(self) -> None:
        self.cargo("rustc", "--", "-Clink-arg=-fuse-ld=bfd")
        self.assertEqual(self.succeed(self.built("sample")).stdout, f"19 (19.0, 12.0) {COUNTS}")

    def test_coverage_keeps_the_record_of_every_function(self) -> None:
        sizes = []
        # The second link uses no kept objects.
        for split in ("off", "unpacked"):
            self.cargo("rustc", "--", "-Cinstrument-coverage", f"-Csplit-debuginfo={split}")
            sections = self.succeed("size", "-A", self.built("sample")).stdout
            sizes += re.findall(r"__llvm_prf_data +(\d+)", sections)
        self.assertEqual(sizes[0], sizes[1])

    def test_debuggers_see_fields_and_statics(self) -> None:
        self.cargo("build")
        described = self.succeed("readelf", "--debug-dump=info", self.built("sample")).stdout
        names = set(re.findall(r"DW_AT_name .*: (\w+)$", described, re.MULTILINE))
        self.assertLessEqual({"spring", "stiffness", "ALLOCATIONS"}, names)

    def test_a_symbol_that_two_crates_define_is_an_error(self) -> None:
        twice = '#[unsafe(no_mangle)]\nextern "C" fn twice() {}\n'
        self.write({"src/main.rs": MAIN + twice, "statics/src/lib.rs": STATICS + twice})
        self.assertIn("the symbol `twice`", self.refuse("cargo", "+enzyme", "build").stderr)
