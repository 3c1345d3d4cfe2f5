"""Living beside stable Rust."""

from project import GRADIENT, ProjectTest

VECTORISED = """\
#[inline(never)]
pub fn double(values: &mut [u32]) {
    values.iter_mut().for_each(|value| *value = value.wrapping_mul(2));
}
"""


class Stable(ProjectTest):
    def test_plain_cargo_checks_but_says_how_to_build(self) -> None:
        self.package()
        self.succeed("cargo", "check")
        self.assertIn("+enzyme", self.refuse("cargo", "build").stderr)

    def test_switching_toolchains_in_one_target_folder(self) -> None:
        self.package()
        self.assert_runs()
        self.refuse("cargo", "build")
        again = self.cargo("run")
        self.assertEqual(again.stdout, GRADIENT)
        self.assertNotIn("Compiling", again.stderr)
        self.assertIn("+enzyme", self.refuse("cargo", "run").stderr)

    def test_binary_without_the_library_is_the_same_as_on_stable(self) -> None:
        self.write({"main.rs": 'fn main() { println!("{}", 0.1f64.sin() == 0.5); }'})
        self.succeed("rustc", "-O", "main.rs")
        stable = (self.folder / "main").read_bytes()
        self.succeed("rustc", "+enzyme", "-O", "main.rs")
        self.assertTrue((self.folder / "main").read_bytes() == stable, "the binaries differ")

    def test_crate_without_the_library_is_still_vectorised(self) -> None:
        self.write({"lib.rs": VECTORISED})
        for units in (1, 16):
            options = ("-O", "--crate-type=lib", f"-Ccodegen-units={units}")
            self.succeed("rustc", "+enzyme", *options, "lib.rs")
            # The vector addition of x86-64 or of AArch64.
            self.assertRegex(self.succeed("objdump", "-d", "liblib.rlib").stdout, r"paddd|\.4s")

    def test_project_without_the_library(self) -> None:
        main = 'fn main() { let mut x = [21]; sample::double(&mut x); println!("{x:?}"); }'
        self.package({"src/lib.rs": VECTORISED, "src/main.rs": main}, needs="")
        for profile in ("dev", "release"):
            self.assertEqual(self.cargo("run", "--profile", profile).stdout, "[42]\n")

    def test_features_stay_unstable(self) -> None:
        self.write({"lib.rs": "#![feature(never_type)]"})
        command = ("rustc", "+enzyme", "--crate-type=lib", "lib.rs")
        self.assertIn("never_type", self.refuse(*command).stderr)
        self.succeed(*command, env={"RUSTC_BOOTSTRAP": "1"})

    def test_no_code_sees_the_variable_that_unlocks_nightly(self) -> None:
        self.write({"lib.rs": 'const _: () = assert!(option_env!("RUSTC_BOOTSTRAP").is_none());'})
        self.succeed("rustc", "+enzyme", "--crate-type=lib", "lib.rs")
        doctest = '//! ```\n//! assert!(std::env::var_os("RUSTC_BOOTSTRAP").is_none());\n//! ```\n'
        self.package({"src/lib.rs": doctest})
        self.assertIn("1 passed", self.cargo("test", "--doc").stdout)

    def test_arguments_that_only_a_file_can_hold(self) -> None:
        options = "".join(f"--cfg=option_{number:040}\n" for number in range(60_000))
        self.write({"lib.rs": "", "arguments": f"{options}--crate-type=lib\nlib.rs\n"})
        self.succeed("rustc", "+enzyme", "@arguments")
        self.assertTrue((self.folder / "liblib.rlib").exists())

    def test_build_scripts_see_the_same_configuration(self) -> None:
        ours = self.succeed("rustc", "+enzyme", "--print=cfg")
        self.assertEqual(ours.stdout, self.succeed("rustc", "--print=cfg").stdout)
