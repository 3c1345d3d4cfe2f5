//! Builds what a C program's derivatives call: the library's runtime with the built-in rules, and the
//! stand-ins for functions of the C and C++ libraries. Both are kept in the user's cache, as bitcode.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use super::clang::{Clang, RAW_BITCODE, support};
use crate::failure::Result;
use crate::toolchain::Toolchain;
use crate::{patches, rules};

/// The first word of the plugin's question.
pub const WORD: &str = "--c-runtime";

/// The command that the plugin runs, one word a line.
pub fn command(toolchain: &Toolchain) -> String {
    format!("{}\n{WORD}", toolchain.shim(rules::PROGRAM).display())
}

/// Prints the paths of the bitcode.
pub fn print(toolchain: &Toolchain) -> Result<()> {
    let table = rules::foreign(toolchain)
        .map_err(|error| format!("cannot read the table of rules: {error}"))?;
    let [_, foreign] = rules::lists()?;
    let cache = Cache::open(toolchain)?;
    println!("{}", cache.runtime(&rules::families(&table, "", &foreign))?.display());
    println!("{}", cache.stand_ins(&Clang::find(toolchain)?)?.display());
    Ok(())
}

pub struct Cache<'a> {
    toolchain: &'a Toolchain,
    /// Holds the crates.
    library: PathBuf,
    folder: PathBuf,
    /// Links that run side by side wait for the first.
    _lock: File,
}

fn digest(key: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl<'a> Cache<'a> {
    pub fn open(toolchain: &'a Toolchain) -> Result<Self> {
        let is_whole = |it: &PathBuf| it.join("autodiff").exists();
        let library = Some(patches::library(toolchain))
            .filter(is_whole)
            .unwrap_or_else(|| toolchain.shared_library());
        let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let usual = variable("XDG_CACHE_HOME")
            .or(variable("HOME").map(|it| it.join(".cache")))
            .map(|it| it.join("autodiff"));
        let root = variable("AUTODIFF_CACHE")
            .or(usual)
            .ok_or("there is no home folder; name a folder in AUTODIFF_CACHE")?;
        let folder = root.join(digest((&toolchain.identity, &library)));
        let open = || {
            fs::create_dir_all(&folder)?;
            let lock = File::create(folder.join("lock"))?;
            lock.lock().and(folder.canonicalize()).map(|folder| (folder, lock))
        };
        let (folder, _lock) = open().map_err(|error| cannot_write(&folder, error))?;
        Ok(Cache { toolchain, library, folder, _lock })
    }

    /// Has `make` write a file, unless that is newer than the library.
    fn fresh(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let time = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
        let newest = patches::contents(&self.library).iter().map(|it| time(it)).max().flatten();
        let (file, draft) = (self.folder.join(name), self.folder.join("draft"));
        if time(&file) <= newest {
            let _ = fs::remove_file(&draft);
            make(&draft)?;
            fs::rename(draft, &file).map_err(|error| cannot_write(&file, error))?;
        }
        Ok(file)
    }

    pub fn stand_ins(&self, clang: &Clang) -> Result<PathBuf> {
        self.fresh(&format!("stand_ins-{}.bc", digest(&clang.0)), |draft| {
            let mut command = clang.command(false);
            command.args(RAW_BITCODE).args([
                "-O2",
                "-fPIC",
                "-gline-tables-only",
                "-ffp-contract=off",
                "-fno-math-errno",
                "-o",
            ]);
            succeed(command.arg(draft).arg(support(self.toolchain).join("stand_ins.c")))
        })
    }

    /// The plugin writes it in the link of a static library that holds nothing else.
    fn runtime(&self, families: &BTreeSet<&str>) -> Result<PathBuf> {
        self.fresh(&format!("runtime-{}.bc", digest(families)), |draft| {
            let manifest = self.folder.join("Cargo.toml");
            fs::write(&manifest, self.manifest(families))
                .map_err(|error| cannot_write(&manifest, error))?;
            let cargo = |options: &[&str]| {
                let mut cargo = self.toolchain.base_command("cargo")?;
                // The user's settings are for their own program, and their jobs may all be taken.
                let is_theirs = |name: &str| {
                    name.ends_with("FLAGS")
                        || name.ends_with("_WRAPPER")
                        || [
                            "AUTODIFF_C_",
                            "AUTODIFF_RULES",
                            "AUTODIFF_STRIP",
                            "CARGO_PROFILE",
                            "CARGO_BUILD_TARGET",
                            "CARGO_TARGET",
                        ]
                        .iter()
                        .any(|it| name.starts_with(it))
                };
                env::vars_os()
                    .filter(|it| is_theirs(&it.0.to_string_lossy()))
                    .for_each(|it| _ = cargo.env_remove(it.0));
                cargo
                    .args(["build", "--release", "--quiet", "--target-dir", "target"])
                    .args(options)
                    .current_dir(&self.folder);
                succeed(
                    cargo.env("RUSTC", self.toolchain.shim("rustc")).env("AUTODIFF_EXPORT", draft),
                )
            };
            cargo(&["--offline"]).or_else(|_| cargo(&[]))
        })
    }

    fn manifest(&self, families: &BTreeSet<&str>) -> String {
        let path = |name: &str| format!("{:?}", self.library.join(name));
        let [root, autodiff, rules] =
            ["autodiff-c/src/lib.rs", "autodiff", "autodiff-rules"].map(path);
        let (rules, wanted) = match families.is_empty() {
            true => (String::new(), "[]"),
            false => {
                let features = Vec::from_iter(families);
                (
                    format!(
                        "autodiff-rules = {{ path = {rules}, default-features = false, features = {features:?} }}"
                    ),
                    r#"["rules"]"#,
                )
            }
        };
        format!(
            "[workspace]\n[package]\nname = \"autodiff-c\"\nedition = \"2024\"\n\
             [lib]\npath = {root}\ncrate-type = [\"staticlib\"]\n\
             [features]\ndefault = {wanted}\nrules = []\n\
             [dependencies]\nautodiff = {{ path = {autodiff} }}\n{rules}\n"
        )
    }
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write {} ({error}); name another folder in AUTODIFF_CACHE", path.display())
}

/// Fails with what the program has said.
pub fn succeed(command: &mut Command) -> Result<()> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}
