//! Runs programs whose functions were prepared, lifted and lowered, by the plugin in `examples/`,
//! and looks at what was lifted.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

static PLUGIN: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(SCRATCH).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    succeed(
        cargo.current_dir(HERE).args(["build", "--example=round_trip", "--target-dir"]).arg(target),
    );
    target.join("debug/examples")
});

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// A program that has been built and has run.
struct Program(PathBuf);

impl Program {
    fn run(name: &str, opt_level: u8, source: &str) -> Program {
        let folder = Path::new(SCRATCH).join(format!("round-trip-{name}-{opt_level}"));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let harness = format!("{HERE}/tests/programs/harness.rs");
        let source = format!("#[macro_use] #[path = {harness:?}] mod harness;\n{source}");
        fs::write(folder.join("main.rs"), source).unwrap();
        // rustc splits the plugin's path at spaces, so it gets a short one.
        std::os::unix::fs::symlink(PLUGIN.join("libround_trip.so"), folder.join("plugin.so"))
            .unwrap();

        let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.current_dir(&folder).args([
            "main.rs",
            "--edition=2024",
            "--cap-lints=allow",
            "-Clto=fat",
        ]);
        rustc.args([&format!("-Copt-level={opt_level}"), "-g", "-Zllvm-plugins=./plugin.so"]);
        succeed(rustc.envs([
            ("RUSTC_BOOTSTRAP", "1"),
            ("AUTODIFF_FINAL_LTO", "1"),
            ("AUTODIFF_DUMP", "."),
        ]));
        succeed(&mut Command::new(folder.join("main")));
        Program(folder)
    }

    fn at_both_levels(name: &str, source: &str) -> [Program; 2] {
        [0, 3].map(|opt_level| Program::run(name, opt_level, source))
    }

    fn from_file(name: &str) -> [Program; 2] {
        let path = format!("{HERE}/tests/programs/{name}.rs");
        Program::at_both_levels(name, &format!("#[path = {path:?}] mod case;\nuse case::main;"))
    }

    fn lifted(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(format!("{name}.lift"))).unwrap()
    }
}

/// The Rust files of some folders, as their names and the text that makes them modules.
fn modules(folders: &[&str]) -> (Vec<String>, String) {
    let entries =
        folders.iter().flat_map(|folder| fs::read_dir(format!("{HERE}/../../{folder}")).unwrap());
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    assert!(!paths.is_empty());
    let names: Vec<String> =
        paths.iter().map(|path| path.file_stem().unwrap().display().to_string()).collect();
    let text = paths
        .iter()
        .zip(&names)
        .map(|(path, name)| format!("#[path = {path:?}] mod {name};\n"))
        .collect();
    (names, text)
}

#[test]
fn the_corpus_gives_the_same_bits() {
    let (names, modules) = modules(&[
        "tests/corpus/control",
        "tests/corpus/scalar",
        "tests/corpus/seeds",
        "tests/corpus/types",
    ]);
    let check = |name| format!("same!({name}, {name}::f, {name}::X, &'static [f64] => f64);\n");
    let checks: String = names.iter().map(check).collect();
    Program::at_both_levels("corpus", &format!("{modules}fn main() {{ {checks} }}"));
}

#[test]
fn a_kernel_becomes_one_scalar_function() {
    let (names, modules) = modules(&["benches/kernels"]);
    let check = |name| {
        format!(
            "let input = &*Box::leak(Box::new({name}::setup(false)));
            same!({name}, |input: &(Vec<f64>, _)| {name}::objective(&input.0, &input.1), input,
                &'static (Vec<f64>, {name}::Data) => f64);\n"
        )
    };
    let checks: String = names.iter().map(check).collect();
    for program in Program::at_both_levels("kernels", &format!("{modules}fn main() {{ {checks} }}"))
    {
        for name in &names {
            let text = program.lifted(name);
            assert_eq!(text.matches("function \"").count(), 1, "{name}");
            assert!(!text.contains("f64x"), "{name} was vectorised");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_intrinsics_are_spelled_out() {
    for program in Program::from_file("x86") {
        let narrow = ["sse_singles", "sse_doubles", "avx_singles", "avx_doubles"];
        for name in narrow.into_iter().chain(["avx512", "avx512_masked"]) {
            let text = program.lifted(name);
            let is_unknown = |line: &&str| line.contains(": Pure ") || line.contains(": Unknown ");
            assert_eq!(text.lines().filter(is_unknown).collect::<Vec<_>>(), [""; 0], "{name}");
        }
    }
}

#[test]
fn edge_cases_keep_their_meaning() {
    for program in Program::from_file("edges") {
        let has = |name: &str, text: &str| program.lifted(name).contains(text);
        for name in ["pinned", "squeezed", "ordered"] {
            assert!(has(name, "= fmul"), "the test in `{name}` replaced its operand");
        }
        assert!(has("nested", "= tanh") && !has("nested", "= call"), "the inner request stayed");
        assert!(!has("c_maths", "= call"), "a maths function stayed a call");
        assert!(has("allocates", "Allocate { zeroed: true, rust: true }"));
        assert!(!has("allocates", "rust: false"), "the allocator was dissolved");
        assert!(has("virtual_call", "Shape>::area") && !has("virtual_call", "girth"));
    }
}
