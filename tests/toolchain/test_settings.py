"""No profile, flag, wrapper or file name gets in the way."""

from project import ENERGY, GRADIENT, MAIN, ProjectTest

# A profile, its `lto` and `panic`, and its other settings. Each new `lto` rebuilds everything.
PROFILES = (
    ("dev", "false", "unwind", "codegen-units = 1\ndebug = false\nincremental = false"),
    ("dev", "false", "abort", 'strip = true\nsplit-debuginfo = "unpacked"'),
    ("dev", "false", "unwind", 'debug = "line-directives-only"\nopt-level = 1'),
    ("release", '"off"', "unwind", 'incremental = true\ndebug = true\nsplit-debuginfo = "packed"'),
    ("release", '"fat"', "abort", 'codegen-units = 1\nstrip = true\nopt-level = "z"'),
)
# New flags rebuild everything too, so their test takes this one along.
THIN = (
    "release",
    '"thin"',
    "unwind",
    'codegen-units = 256\ndebug = "limited"\nstrip = "debuginfo"',
)
PANICKING = """\
#[inline(never)]
fn checked(x: f64) -> f64 {
    assert!(x > 0.0, "not positive");
    x * x
}

#[autodiff::autodiff(df, Reverse, Active, Active)]
fn f(x: f64) -> f64 {
    checked(x) + 1.0
}

fn main() {
    let slopes = df(std::hint::black_box(-1.0), 1.0);
    println!("{slopes:?}");
}
"""


def profile_tables(profile: str, lto: str, panic: str, settings: str) -> str:
    tables = f'[profile.{profile}]\nlto = {lto}\npanic = "{panic}"\n'
    # Set for the whole profile, these would rebuild the macros' dependencies each time.
    for package in ("sample", "autodiff"):
        tables += f"[profile.{profile}.package.{package}]\n{settings}\n"
    return tables


class Settings(ProjectTest):
    def test_profiles(self) -> None:
        for profile, *settings in PROFILES:
            manifest = profile_tables(profile, *settings)
            with self.subTest(manifest):
                self.package(manifest=manifest)
                self.assert_runs("--profile", profile)

    def test_rustflags_with_native_cpu_and_thin_lto(self) -> None:
        main = MAIN + 'const _: () = assert!(cfg!(debug_assertions), "RUSTFLAGS were lost");'
        self.package({"src/main.rs": main, "src/energy.rs": ENERGY}, manifest=profile_tables(*THIN))
        flags = {"RUSTFLAGS": "-Ctarget-cpu=native -C debug-assertions -Dwarnings"}
        self.assert_runs("--release", "--target", self.sandbox.rust.host, env=flags)

    def test_rustc_wrapper(self) -> None:
        self.package()
        wrapper = self.scratch / "wrapper"
        self.script(wrapper, 'echo "$@" >> "$0.log"\nexec "$@"')
        self.assert_runs(env={"RUSTC_WRAPPER": str(wrapper)})
        self.assertIn("--crate-name sample", wrapper.with_suffix(".log").read_text())

    def test_awkward_folder_line_ends_and_names(self) -> None:
        self.folder = self.scratch / "déjà vu, encore"
        files = {
            "src/main.rs": MAIN.replace("mod energy", '#[path = "énergie.rs"]\nmod energy'),
            "src/énergie.rs": ENERGY.replace("energy", "énergie").replace("x: ", "ξ: "),
        }
        files = {p: t.replace("x.iter", "ξ.iter").replace("\n", "\r\n") for p, t in files.items()}
        self.package(files)
        self.assert_runs()

    def test_backtrace_shows_the_users_lines(self) -> None:
        self.package({"src/main.rs": PANICKING})
        trace = self.refuse("cargo", "+enzyme", "run", env={"RUST_BACKTRACE": "1"}).stderr
        self.assertRegex(trace, r"panicked at src/main.rs:3:5:\nnot positive")
        self.assertRegex(trace, r"(?s)at \S*src/main.rs:3:.*main.rs:9:.*main.rs:13:")

    def test_release_binary_gets_no_line_tables(self) -> None:
        self.package()
        self.cargo("build", "--release")
        binary = self.built("sample", "release")
        self.assertEqual(self.succeed(binary).stdout, GRADIENT)
        self.assertNotIn(".debug_line", self.succeed("readelf", "-SW", binary).stdout)

    def test_two_builds_are_identical(self) -> None:
        self.package()
        binaries = []
        for _ in range(2):
            (self.folder / "src/main.rs").touch()
            self.assertIn("Compiling sample", self.cargo("build", "--release").stderr)
            binaries.append(self.built("sample", "release").read_bytes())
        self.assertTrue(binaries[0] == binaries[1], "the binaries differ")
