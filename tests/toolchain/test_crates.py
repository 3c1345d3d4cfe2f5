"""Derivatives can live in every kind of crate."""

import sys

from project import AUTODIFF, ENERGY, EXPORT, FIXTURES, GRADIENT, MAIN, ProjectTest

CTYPES = """\
import ctypes, sys
gradient = (ctypes.c_double * 2)()
ctypes.CDLL(sys.argv[1]).write_gradient(gradient)
print(list(gradient))
"""
USES_INNER = MAIN.replace("mod energy;", "use inner as energy;")
INNER = 'inner = { path = "inner" }'

GROWING = """\
pub fn slopes() -> Vec<f64> {
    let f = |x: &[f64]| {
        let mut squares = Vec::new();
        x.iter().for_each(|it| squares.push(it * it));
        squares.iter().sum::<f64>()
    };
    autodiff::grad(f, &[1.0, 2.0][..])
}
"""


class Crates(ProjectTest):
    def test_workspace_with_a_derivative_two_dependencies_away(self) -> None:
        self.write({"Cargo.toml": '[workspace]\nresolver = "3"\nmembers = ["outer"]'})
        self.package({"src/lib.rs": ENERGY}, member="far")
        reexport = {"src/lib.rs": "pub use far::gradient;"}
        self.package(reexport, member="inner", needs='far = { path = "../far" }')
        main = {"src/main.rs": USES_INNER}
        self.package(main, member="outer", needs='inner = { path = "../inner" }')
        self.assert_runs()
        self.assert_runs("--release")

    def test_derivative_of_a_dependency_that_knows_nothing_of_it(self) -> None:
        product = "pub fn product(x: &[f64]) -> f64 { x.iter().product() }"
        self.package({"src/lib.rs": product}, member="inner", needs="")
        energy = ENERGY.replace("squares.iter().product()", "inner::product(&squares)")
        self.package({"src/main.rs": MAIN, "src/energy.rs": energy}, needs=f"{AUTODIFF}\n{INNER}")
        self.assert_runs()
        self.assert_runs("--release")

    def test_stand_in_added_after_its_target_was_built(self) -> None:
        thrice = "pub fn thrice(x: f64) -> f64 { 3.0 * x.round() }"
        self.package({"src/lib.rs": thrice}, member="inner", needs="")
        main = 'fn main() { print!("{}", autodiff::grad(|x: &f64| inner::thrice(*x), &1.25)); }\n'
        stand_in = "#[autodiff::instead_of(unsafe f64::round)] fn unrounded(x: f64) -> f64 { x }"
        optimised = "[profile.dev.package.inner]\nopt-level = 3\nincremental = false"
        for source, slope in ((main, "0"), (main + stand_in, "3"), (main, "0")):
            self.package({"src/main.rs": source}, needs=f"{AUTODIFF}\n{INNER}", manifest=optimised)
            self.assertEqual(self.cargo("run").stdout, slope)

    def test_renamed_dependency(self) -> None:
        self.package({"src/lib.rs": ENERGY}, member="inner")
        main = {"src/main.rs": MAIN.replace("mod energy;", "")}
        self.package(main, needs='energy = { package = "inner", path = "inner" }')
        self.assert_runs()

    def test_renamed_library_beside_a_namesake(self) -> None:
        self.package({"src/lib.rs": "pub const X: f64 = 3.0;"}, member="autodiff", needs="")
        renamed = AUTODIFF.replace("autodiff = {", 'ad = { package = "autodiff",')
        main = {"src/main.rs": (FIXTURES / "renamed.rs").read_text()}
        self.package(main, needs=f'{renamed}\nautodiff = {{ path = "autodiff" }}')
        self.assertEqual(self.cargo("run").stdout, "9 36\n")

    def test_build_script_also_under_clippy(self) -> None:
        script = MAIN.replace('"{:?}"', '"cargo::rustc-env=GRADIENT={:?}"')
        main = 'fn main() { println!(env!("GRADIENT")); }'
        files = {"build.rs": script, "energy.rs": ENERGY, "src/main.rs": main}
        self.package(files, needs="", manifest=f"[build-dependencies]\n{AUTODIFF}")
        self.assert_runs()
        self.cargo("clippy")

    def test_proc_macro(self) -> None:
        macro = """\
mod energy;
#[proc_macro]
pub fn gradient(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    format!("{:?}", energy::gradient()).parse().unwrap()
}
"""
        files = {"src/lib.rs": macro, "src/energy.rs": ENERGY}
        self.package(files, member="inner", manifest="[lib]\nproc-macro = true")
        self.package({"src/main.rs": USES_INNER.replace("gradient()", "gradient!()")}, needs=INNER)
        self.assert_runs()

    def test_cdylib_from_python(self) -> None:
        self.library('"cdylib"')
        self.cargo("build", "--release")
        self.assert_python_calls("release")

    def test_staticlib_from_c(self) -> None:
        self.library('"staticlib"')
        self.cargo("build")
        self.assert_c_calls("debug")

    def test_rlib_cdylib_and_staticlib_together(self) -> None:
        self.library('"cdylib", "rlib", "staticlib"', "fn unused() {}")
        self.write({"src/bin/user.rs": MAIN.replace("mod energy;", "use sample as energy;")})
        built = self.cargo("build")
        self.assertIn("generated 1 warning\n", built.stderr)
        self.assert_runs()
        self.assert_python_calls("debug")
        self.assert_c_calls("debug")

    def test_prefer_dynamic_works_and_a_dylib_is_refused(self) -> None:
        self.package({"src/main.rs": f'{GROWING}fn main() {{ println!("{{:?}}", slopes()) }}'})
        self.cargo("rustc", "--", "-Cprefer-dynamic")
        self.assertEqual(self.succeed(self.built("sample")).stdout, "[2.0, 4.0]\n")
        self.write({"src/lib.rs": GROWING})
        command = ("cargo", "+enzyme", "rustc", "--lib", "--crate-type=dylib")
        said = self.refuse(*command, "--", "-Cprefer-dynamic").stderr
        self.assertEqual(said.count("its code is in a Rust `dylib`"), 1, said)

    def test_no_std_with_alloc(self) -> None:
        self.package(
            {
                "src/lib.rs": f"#![no_std]\n{ENERGY}{EXPORT}mod freestanding;",
                "src/freestanding.rs": (FIXTURES / "freestanding.rs").read_text(),
            },
            needs=AUTODIFF.replace(" }", ", default-features = false }"),
            manifest='[lib]\ncrate-type = ["staticlib"]\n[profile.release]\npanic = "abort"',
        )
        self.cargo("build", "--release")
        self.assert_c_calls("release")

    def library(self, crate_types: str, more: str = "") -> None:
        manifest = f"[lib]\ncrate-type = [{crate_types}]"
        self.package({"src/lib.rs": ENERGY + EXPORT + more}, manifest=manifest)
        for stale in self.sandbox.target.glob("*/libsample.*"):
            stale.unlink()

    def assert_python_calls(self, profile: str) -> None:
        done = self.succeed(sys.executable, "-c", CTYPES, self.built("libsample.so", profile))
        self.assertEqual(done.stdout, GRADIENT)

    def assert_c_calls(self, profile: str) -> None:
        library = self.built("libsample.a", profile)
        self.succeed("cc", FIXTURES / "caller.c", library, "-lm", "-lpthread", "-ldl", "-o", "call")
        self.assertEqual(self.succeed(self.folder / "call").stdout, GRADIENT)
