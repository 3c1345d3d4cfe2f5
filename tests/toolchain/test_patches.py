"""The driver compiles known crates with their patches, in programs without derivatives too."""

from dataclasses import replace
from pathlib import Path

from project import ProjectTest

from build_system import toolchain
from build_system.files import read_files, write_files
from build_system.sandbox import BASE, private_rustup

GAUGE = """\
#![forbid(unsafe_code)]
pub mod inner {
    pub fn read() -> u32 { 2 }
}
pub fn read() -> u32 { 1 }
pub fn place() -> String { format!("{}:{}", file!(), line!()) }
"""
MAIN = """\
fn main() {
    println!("{} {}", gauge::read(), gauge::inner::read());
    eprintln!("at {}", gauge::place());
}
"""
# Real patches keep the value. These do not, so that they show.
PATCHES = {
    "versions": "1.0",
    "src/lib.rs": "pub fn read() -> u32 { plain_read() + 10 }",
    "src/lib.inner.rs": """\
pub fn read() -> u32 {
    assert!(crate::__autodiff::dense::rules::<f64>().is_none());
    plain_read() + 20
}
""",
}
SET = Path("patches/gauge/readings")
PATCHED, PLAIN = "11 22\n", "1 2\n"
WARNING = "warning: `gauge` 1.0.0 is built without some derivative rules"
VENDOR = """\
[source.crates-io]
replace-with = "vendored"
[source.vendored]
directory = "vendor"
"""


class Patches(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        patches = {SET / path: text.encode() for path, text in PATCHES.items()}
        self.parts = replace(self.sandbox.parts, library={**self.sandbox.parts.library, **patches})
        self.package({"src/lib.rs": GAUGE}, member="gauge", needs="")
        self.package({"src/main.rs": MAIN}, needs='gauge = { path = "gauge" }')

    def test_path_crate_keeps_its_files_and_lines(self) -> None:
        self.install()
        before = read_files(self.folder / "gauge")
        done = self.cargo("run")
        self.assertEqual(done.stdout, PATCHED)
        self.assertIn("at gauge/src/lib.rs:6\n", done.stderr)
        self.assertNotIn("warning", done.stderr)
        self.assertEqual(read_files(self.folder / "gauge"), before)
        self.assertNotIn("Compiling", self.cargo("run").stderr)
        self.write({"gauge/src/lib.rs": GAUGE.replace("{ 1 }", "{ 3 }")})
        self.assertEqual(self.cargo("run").stdout, "13 22\n")

    def test_vendored_crate(self) -> None:
        self.install()
        self.vendor(GAUGE)
        self.assertEqual(self.cargo("run").stdout, PATCHED)

    def test_unknown_version_steps_aside(self) -> None:
        self.install()
        manifest = (self.folder / "gauge/Cargo.toml").read_text()
        self.write({"gauge/Cargo.toml": manifest.replace("1.0.0", "1.1.0")})
        done = self.cargo("run")
        self.assertEqual(done.stdout, PLAIN)
        self.assertNotIn("warning", done.stderr)

    def test_known_version_with_other_code_steps_aside_with_a_warning(self) -> None:
        self.install()
        self.vendor(GAUGE.replace("pub fn read", "pub const fn read", 1))
        done = self.cargo("run")
        self.assertEqual(done.stdout, PLAIN)
        self.assertRegex(done.stderr, f"{WARNING}\n.*0 functions are `pub fn read")

    def test_patch_that_does_not_compile_steps_aside_with_a_warning(self) -> None:
        self.install()
        self.write({"gauge/src/lib.rs": f"{GAUGE}mod __autodiff {{}}"})
        done = self.cargo("run")
        self.assertEqual(done.stdout, PLAIN)
        self.assertRegex(done.stderr, f"{WARNING}\n.*do not compile")
        self.assertNotIn("error[", done.stderr)

        self.write({"gauge/src/lib.rs": f"{GAUGE}const WRONG: u8 = 0.0;"})
        errors = self.refuse("cargo", "+enzyme", "build").stderr
        self.assertEqual(errors.count("error[E0308]"), 1, errors)
        self.assertNotIn(WARNING, errors)

    def test_patches_from_a_folder_are_watched_and_must_fit(self) -> None:
        library = self.scratch / "library"
        write_files(library, self.parts.library)
        (library / SET / "src/lib.rs").unlink()
        self.install()
        self.assertEqual(self.cargo("run").stdout, PATCHED)
        self.env |= {"AUTODIFF_PATCHES": str(library)}
        self.assertEqual(self.cargo("run").stdout, "1 22\n")
        (library / SET / "src/lib.rs").write_text("pub fn read() -> u8 { plain_read() }")
        self.assertIn("does not fit", self.refuse("cargo", "+enzyme", "build").stderr)

    def install(self) -> None:
        rustup = private_rustup(self.scratch / "rustup", self.sandbox.rust)
        base = replace(self.sandbox.rust, name=BASE)
        toolchain.install(self.parts, base, rustup, self.scratch / "my tools", "enzyme")
        self.env |= rustup.env

    def vendor(self, source: str) -> None:
        self.package({"src/main.rs": MAIN}, needs='gauge = "1"')
        (self.folder / "Cargo.lock").unlink()
        self.write({"gauge/src/lib.rs": source, "gauge/.cargo-checksum.json": '{"files": {}}'})
        self.write({".cargo/config.toml": VENDOR})
        (self.folder / "vendor").mkdir()
        (self.folder / "gauge").rename(self.folder / "vendor/gauge")
