//! Finds a clang whose bitcode rustc's LLVM can read.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::failure::Result;
use crate::patches;
use crate::process::output;
use crate::toolchain::Toolchain;

const VARIABLE: &str = "AUTODIFF_CLANG";
const OLDEST: u32 = 14;

/// These have clang write its bitcode before any pass has drawn conclusions from it.
pub const RAW_BITCODE: [&str; 4] = ["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];

pub struct Clang(pub PathBuf);

/// The programs of this name on PATH, other than the toolchain's own links.
pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let is_other = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|it| it.is_file() && !it.ends_with(crate::rules::PROGRAM))
    };
    folders.into_iter().map(move |folder| folder.join(name)).filter(is_other)
}

/// Starting clang takes a while, and most are links to a file or a folder with the version in its name.
fn version(clang: &Path) -> Option<u32> {
    let path = clang.canonicalize().ok()?;
    let numbered = |it: &str| it.strip_prefix("clang-").or(it.strip_prefix("llvm-"))?.parse().ok();
    path.iter().rev().take(3).find_map(|it| numbered(it.to_str()?)).or_else(|| {
        output(Command::new(clang).arg("-dumpversion")).ok()?.split('.').next()?.trim().parse().ok()
    })
}

impl Clang {
    pub fn find(toolchain: &Toolchain) -> Result<Clang> {
        let newest = toolchain.llvm_version().unwrap_or(OLDEST);
        let fits = |path: &PathBuf| version(path).is_some_and(|it| (OLDEST..=newest).contains(&it));
        if let Some(given) = env::var(VARIABLE).ok().filter(|it| !it.is_empty()) {
            let found = on_path(&given).chain([PathBuf::from(&given)]).find(fits).map(Clang);
            return found.ok_or_else(|| {
                format!("{VARIABLE}={given} is no clang of a version from {OLDEST} to {newest}; install one, and correct or unset the variable")
            });
        }
        let numbered = (OLDEST..=newest).rev().flat_map(|number| {
            let found = Vec::from_iter(on_path(&format!("clang-{number}")));
            found.into_iter().chain([PathBuf::from(format!("/usr/lib/llvm-{number}/bin/clang"))])
        });
        on_path("clang").chain(numbered).find(fits).map(Clang).ok_or_else(|| {
            format!(
                "C and C++ are differentiated with clang {OLDEST} to {newest}, and none was found; install `clang` \
                 (Debian, Ubuntu, Fedora) or `clangxx={newest}` (conda-forge), or name one in {VARIABLE}"
            )
        })
    }

    pub fn command(&self, is_cxx: bool) -> Command {
        let mut command = Command::new(&self.0);
        command.args(is_cxx.then_some("--driver-mode=g++"));
        command
    }
}

/// The options that put the toolchain's changes to the C++ library before its headers.
pub fn overrides(toolchain: &Toolchain) -> [PathBuf; 2] {
    ["-isystem".into(), support(toolchain).join("overrides")]
}

/// Holds the headers, the stand-ins and the root of the runtime.
pub fn support(toolchain: &Toolchain) -> PathBuf {
    patches::library(toolchain).join("autodiff-c")
}
