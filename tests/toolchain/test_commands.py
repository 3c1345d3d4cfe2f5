"""Cargo's commands work with `+enzyme`."""

from project import ENERGY, GRADIENT, PROGRAM, ProjectTest, messages

CHECK = "assert_eq!(sample::gradient(), [150.0, 90.0]);"
DOCTESTS = f"""\
/// ```
/// {CHECK}
/// ```
///
/// ```standalone_crate
/// #[autodiff::autodiff(d_cube, Forward, Dual, Dual)]
/// fn cube(x: f64) -> f64 {{ x * x * x }}
/// assert_eq!(d_cube(2.0, 1.0), (8.0, 12.0));
/// ```
pub struct Documented;
"""
REFUSED = """\
unsafe extern "C" {
    fn unknown_to_the_engine(x: f64) -> f64;
}

#[autodiff::autodiff(df, Forward, Dual, Dual)]
fn f(x: f64) -> f64 {
    unsafe { unknown_to_the_engine(x) }
}

fn main() {
    println!("{:?}", df(1.0, 1.0));
}
"""


class Commands(ProjectTest):
    def test_build_is_fresh_the_second_time_and_follows_edits(self) -> None:
        self.package()
        self.cargo("build")
        self.assertEqual(self.succeed(self.built("sample")).stdout, GRADIENT)
        self.assertNotIn("Compiling", self.cargo("build").stderr)
        self.write({"src/energy.rs": ENERGY.replace("v * v", "v * v * 2.0")})
        self.assertEqual(self.cargo("run").stdout, "[600.0, 360.0]\n")

    def test_test_with_doctests(self) -> None:
        unit = "#[test]\nfn unit() { assert_eq!(gradient(), [150.0, 90.0]); }\n"
        integration = f"#[test]\nfn integration() {{ {CHECK} }}\n"
        self.package({"src/lib.rs": ENERGY + DOCTESTS + unit, "tests/it.rs": integration})
        printed = self.cargo("test").stdout
        for passed in ("unit ... ok", "integration ... ok"):
            self.assertIn(passed, printed)
        self.assertRegex(printed, r"(?s)(Documented \(line \d+\) \.\.\. ok.*){2}")

    def test_bench(self) -> None:
        self.package(
            {"benches/own/main.rs": PROGRAM["src/main.rs"], "benches/own/energy.rs": ENERGY},
            manifest='[[bench]]\nname = "own"\nharness = false',
        )
        self.assertEqual(self.cargo("bench").stdout, GRADIENT)

    def test_doc_shows_the_derivative(self) -> None:
        self.package({"src/lib.rs": ENERGY})
        page = self.built("sample/fn.d_energy.html", "doc")
        page.unlink(missing_ok=True)
        self.cargo("doc", "--no-deps")
        self.assertIn("d_energy", page.read_text())

    def test_clippy_finds_the_users_mistakes_only(self) -> None:
        self.package()
        self.cargo("clippy", "--", "-Dwarnings")
        self.write({"src/energy.rs": ENERGY.replace("    gradient\n}", "    return gradient;\n}")})
        done = self.refuse("cargo", "+enzyme", "clippy", "--", "-Dwarnings")
        self.assertIn("needless_return", done.stderr)

    def test_fmt(self) -> None:
        self.package({"src/main.rs": "fn  main( ){ }"})
        self.cargo("fmt")
        self.assertEqual((self.folder / "src/main.rs").read_text(), "fn main() {}\n")

    def test_install(self) -> None:
        self.package()
        self.cargo("install", "--locked", "--path", ".", "--root", self.scratch)
        self.assertEqual(self.succeed(self.scratch / "bin/sample").stdout, GRADIENT)

    def test_json_messages_hold_the_engines_error_at_the_users_line(self) -> None:
        self.package({"src/main.rs": REFUSED})
        done = self.refuse("cargo", "+enzyme", "build", "--release", "--message-format=json")
        [error] = [m for m in messages(done) if m["message"].startswith("cannot differentiate")]
        [span] = [span for span in error["spans"] if span["is_primary"]]
        self.assertEqual(error["level"], "error")
        self.assertEqual((span["file_name"], span["line_start"]), ("src/main.rs", 7))

    def test_rustc_alone_gets_the_engines_error_as_text(self) -> None:
        self.package({"src/main.rs": REFUSED})
        self.cargo("build", "--package", "autodiff")
        library = f"--extern=autodiff={self.built('libautodiff.rlib')}"
        search = f"-Ldependency={self.built('deps')}"
        done = self.refuse("rustc", "+enzyme", "--edition=2024", library, search, "src/main.rs")
        self.assertRegex(done.stderr, r"(?m)^error: cannot differentiate.*\n +--> src/main.rs:7")
