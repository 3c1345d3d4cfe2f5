//! Notes how build scripts compile C and C++, in case a derivative reaches it.
//!
//! While cargo runs, the usual compilers' names lead here first. The real compiler then runs with the
//! same arguments, so the project builds as it always does, and needs no clang.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use super::clang::on_path;
use super::command_line::CommandLine;
use crate::failure::Result;
use crate::process::exec;
use crate::toolchain::Toolchain;

/// The folder in `OUT_DIR`, with a file for each object.
pub const FOLDER: &str = "autodiff-c";
/// This name takes the compiler as its first argument.
const PREFIX: &str = "autodiff-record";
const COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];

pub fn is_wrapper(name: &str) -> bool {
    name == PREFIX || COMPILERS.contains(&name)
}

/// Puts the wrappers in the way of what cargo runs.
pub fn announce(toolchain: &Toolchain, cargo: &mut Command) {
    let Some(path) = env::var_os("PATH") else { return };
    let present = ["cc", "clang"].into_iter().filter(|name| on_path(name).next().is_some());
    let folders = Vec::from_iter(present.map(|name| toolchain.wrappers().join(name)));
    let Some(prefix) = folders.first().map(|it| it.join(PREFIX)) else { return };
    let Ok(path) = env::join_paths(folders.into_iter().chain(env::split_paths(&path))) else {
        return;
    };
    cargo.env("PATH", path);
    // The `cc` crate takes a wrapper before a compiler of any other name, if it is told of it.
    const KNOWN: &str = "CC_KNOWN_WRAPPER_CUSTOM";
    for variable in
        ["CC", "CXX"].into_iter().filter(|_| prefix.exists() && env::var_os(KNOWN).is_none())
    {
        let is_other = |it: &String| !it.is_empty() && !it.contains(' ') && !is_wrapper(it);
        if let Some(compiler) = env::var(variable).ok().filter(is_other) {
            cargo.env(variable, format!("{PREFIX} {compiler}")).env(KNOWN, PREFIX);
        }
    }
}

pub fn run(name: &str, words: &[OsString]) -> Result<ExitCode> {
    let (compiler, words) = match words.split_first().filter(|_| name == PREFIX) {
        Some((compiler, rest)) => (PathBuf::from(compiler), rest),
        None => (on_path(name).next().ok_or(format!("`{name}` is not installed"))?, words),
    };
    if let Some(out) = env::var_os("OUT_DIR") {
        // Without a record, a derivative that reaches the object says that it has no body.
        let _ = Record::save(Path::new(&out), &compiler, words);
    }
    exec(Command::new(compiler).args(words))
}

/// How one object was compiled.
pub struct Record {
    pub folder: PathBuf,
    pub is_cxx: bool,
    pub line: CommandLine,
}

impl Record {
    /// The file holds the object's path, the folder, the compiler and its arguments, with zeros between.
    fn save(out: &Path, compiler: &Path, words: &[OsString]) -> io::Result<()> {
        let is_unit =
            |it: &CommandLine| it.has("-c") && it.0.iter().filter(|it| it.is_source()).count() == 1;
        let Some(line) = CommandLine::read(words).filter(is_unit) else { return Ok(()) };
        let folder = env::current_dir()?;
        let Some(object) = line.values("-o").last().map(|it| folder.join(it)) else {
            return Ok(());
        };
        let file = out.join(FOLDER).join(object.file_name().unwrap_or_default());
        let head = [object.as_os_str(), folder.as_os_str(), compiler.as_os_str()];
        let all = head.into_iter().chain(words.iter().map(|it| &**it));
        let mut bytes = Vec::from_iter(all.map(OsStr::as_bytes)).join(&0);
        // An archive keeps only the name, so two objects of one name cannot be told apart.
        if fs::read(&file)
            .is_ok_and(|old| old.split(|&it| it == 0).next() != Some(head[0].as_bytes()))
        {
            bytes.clear();
        }
        fs::create_dir_all(out.join(FOLDER)).and_then(|()| fs::write(file, bytes))
    }

    pub fn read(file: &Path) -> Option<Record> {
        let words = Vec::from_iter(
            fs::read(file).ok()?.split(|&it| it == 0).map(|it| OsString::from_vec(it.to_vec())),
        );
        let [_, folder, compiler, arguments @ ..] = &words[..] else { return None };
        let is_cxx = Path::new(compiler).file_name()?.to_string_lossy().contains("++");
        Some(Record { folder: folder.into(), is_cxx, line: CommandLine::read(arguments)? })
    }
}
