//! Compiles the built-in rules that a link needs, so that other programs never pay for them.
//!
//! The plugin runs this program with what the module can reach: the seams by their families, and the
//! C functions by their names. It gets the path of some bitcode back, which is kept beside the library.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, io};

use crate::arguments::Arguments;
use crate::failure::Result;
use crate::patches;
use crate::process::wait_for;
use crate::toolchain::Toolchain;

/// The name under which the driver does this.
pub const PROGRAM: &str = "autodiff-driver";
/// The options of the link that the rules must share with it.
const SHARED: [&str; 4] = ["--target", "--sysroot", "--remap-path-prefix", "-L"];
#[rustfmt::skip]
const SHARED_CODEGEN: [&str; 9] = [
    "opt-level", "panic", "target-cpu", "target-feature", "debug-assertions",
    "relocation-model", "code-model", "force-frame-pointers", "force-unwind-tables",
];

/// The command that the plugin runs, one word a line.
pub fn command(toolchain: &Toolchain, link: &Arguments, library: &Path) -> String {
    let mut shared = Arguments::default();
    for name in SHARED {
        link.values(name).for_each(|value| shared.push(name, value));
    }
    for setting in link.values("-C") {
        let key = setting.split('=').next().unwrap_or_default().replace('_', "-");
        if SHARED_CODEGEN.contains(&&*key) {
            shared.push("-C", setting);
        }
    }
    let program = toolchain.shim(PROGRAM);
    let paths = [program.to_string_lossy(), library.to_string_lossy()];
    let level = link.has("-O").then_some("-O");
    let words = paths.iter().map(|it| &**it).chain(shared.words()).chain(level);
    words.collect::<Vec<_>>().join("\n")
}

/// The table of the C functions that have rules. With it the plugin can tell that it need not ask.
pub fn foreign(toolchain: &Toolchain) -> io::Result<String> {
    fs::read_to_string(patches::library(toolchain).join("autodiff-rules/foreign"))
}

pub fn run(toolchain: &Toolchain, words: &[OsString]) -> Result<ExitCode> {
    let [library, shared @ ..] = words else {
        return Err(format!("only the toolchain runs `{PROGRAM}`; use `cargo +enzyme`"));
    };
    let (library, sources) =
        (Path::new(library), patches::library(toolchain).join("autodiff-rules"));
    let cannot = |error: io::Error| {
        format!("cannot compile {} beside {}: {error}", sources.display(), library.display())
    };
    let table = self::foreign(toolchain).map_err(cannot)?;
    let [seams, foreign] = lists()?;
    let families = families(&table, &seams, &foreign);
    if families.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }

    let mut key = DefaultHasher::new();
    // The search paths differ between the programs of a project, and change nothing.
    let options = shared.chunks(2).filter(|pair| pair[0] != "-L").collect::<Vec<_>>();
    (&toolchain.identity, library, &sources, options, &families).hash(&mut key);
    let bitcode = library.with_file_name(format!("autodiff_rules-{:016x}.bc", key.finish()));
    // Links that run side by side wait for the first.
    let lock = File::open(library).map_err(cannot)?;
    lock.lock().map_err(cannot)?;
    let time = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    let newest = patches::contents(&sources).iter().map(|it| time(it)).max().flatten();
    if time(&bitcode) <= newest.max(time(library)) {
        let draft = bitcode.with_extension("draft");
        let mut rustc = Command::new(toolchain.shim("rustc"));
        rustc.arg(sources.join("src/lib.rs")).args(shared).arg("-o").arg(&draft);
        rustc.args(["--crate-name=autodiff_rules", "--crate-type=lib", "--edition=2024"]);
        // This gives the bitcode that a library would hold, and no machine code.
        rustc.args(["--emit=llvm-bc", "-Clinker-plugin-lto", "-Ccodegen-units=1"]);
        rustc.args(["-Cmetadata=built-in", "--cap-lints=allow"]);
        rustc.arg(format!("--extern=autodiff={}", library.display()));
        rustc.args(families.iter().map(|family| format!("--cfg=feature={family:?}")));
        // The link that waits for this holds a job, and may hold the only one.
        let jobs = env::vars_os().filter(|it| it.0.to_string_lossy().ends_with("FLAGS"));
        jobs.for_each(|(name, _)| _ = rustc.env_remove(name));
        let code = wait_for(&mut rustc)?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
        fs::rename(draft, &bitcode).map_err(cannot)?;
    }
    print!("{}", bitcode.display());
    Ok(ExitCode::SUCCESS)
}

/// The two lists of names that the plugin hands over.
pub fn lists() -> Result<[String; 2]> {
    let input = io::read_to_string(io::stdin())
        .map_err(|error| format!("cannot read the plugin's lists: {error}"))?;
    let (first, second) = input.split_once('\n').unwrap_or_default();
    Ok([first, second].map(str::to_owned))
}

/// Each line of the table has a family, and then C functions that it stands in for. A name
/// with parameters counts only if the program declares it so.
pub fn families<'a>(table: &'a str, seams: &'a str, foreign: &str) -> BTreeSet<&'a str> {
    let bare = foreign.split_whitespace().filter_map(|it| it.split('(').next());
    let called: BTreeSet<&str> = foreign.split_whitespace().chain(bare).collect();
    let listed = table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|_| words.any(|name| called.contains(name)))
    });
    seams.split_whitespace().chain(listed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_families_that_are_reached_are_compiled() {
        let table = "# a ddot_\nblas sdot_ ddot_\nlapack dgesv_\n";
        assert!(families(table, "", "write blas").is_empty());
        assert!(families(table, "dense dense", "write ddot_").into_iter().eq(["blas", "dense"]));
    }

    #[test]
    fn parameters_tell_libraries_apart() {
        let table = "any free\nby_pointer free(p)\nby_number free(i)\n";
        assert!(families(table, "", "free(p) exit(i)").into_iter().eq(["any", "by_pointer"]));
    }
}
