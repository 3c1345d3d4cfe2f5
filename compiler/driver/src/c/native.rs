//! Compiles to bitcode the C and C++ of build scripts that a Rust program's derivatives reach.
//!
//! The bitcode takes the place of whole objects. Of each static library that a derivative reaches,
//! those are the ones that the linker would have taken, since a call through a pointer may lead to any.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::clang::{Clang, RAW_BITCODE, overrides};
use super::command_line::Word;
use super::record::{FOLDER, Record};
use super::runtime::{Cache, succeed};
use crate::arguments::Arguments;
use crate::failure::Result;
use crate::process::output;
use crate::rules;
use crate::toolchain::Toolchain;

/// The first word of the plugin's question.
pub const WORD: &str = "--c-objects";

/// The `OUT_DIR` that a library's folder lies in, if it has records.
fn out_dir(folder: &Path) -> Option<&Path> {
    folder.ancestors().take(4).find(|it| it.ends_with("out") && it.join(FOLDER).is_dir())
}

/// The command that the plugin runs, one word a line, if any build script has compiled C.
pub fn command(toolchain: &Toolchain, link: &Arguments) -> Option<String> {
    let folders = link.values("-L").map(|it| it.split_once('=').map_or(it, |parts| parts.1));
    let folders = Vec::from_iter(folders.filter(|it| out_dir(Path::new(it)).is_some()));
    let is_for_host = link
        .values("--target")
        .all(|it| it.starts_with(std::env::consts::ARCH) && it.contains("-linux-"));
    let program = toolchain.shim(rules::PROGRAM);
    (is_for_host && !folders.is_empty())
        .then(|| format!("{}\n{WORD}\n{}", program.display(), folders.join("\n")))
}

/// An object in a static library.
#[derive(Default)]
struct Member {
    archive: PathBuf,
    record: PathBuf,
    defines: Vec<String>,
    needs: Vec<String>,
}

fn members(folder: &Path) -> Result<Vec<Member>> {
    let Some(out) = out_dir(folder) else { return Ok(Vec::new()) };
    // Such a library is linked in any case, and its statics would exist twice.
    let directives = fs::read_to_string(out.with_file_name("output")).unwrap_or_default();
    let is_whole = |archive: &Path| {
        let name = archive.file_stem().unwrap_or_default().to_string_lossy();
        let ending = format!("={}", name.trim_start_matches("lib"));
        directives.lines().any(|it| it.contains("+whole-archive") && it.ends_with(&ending))
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let mut found = Vec::<Member>::new();
    for archive in BTreeSet::from_iter(
        files.filter(|it| it.extension().is_some_and(|it| it == "a") && !is_whole(it)),
    ) {
        // Each member has a line `ARCHIVE[NAME]:`, and then a line `SYMBOL KIND ...` for each symbol.
        for line in output(Command::new("nm").arg("-gP").arg(&archive))?.lines() {
            let name = line.strip_suffix("]:").and_then(|it| it.rsplit_once('['));
            match (name, &Vec::from_iter(line.split(' '))[..], found.last_mut()) {
                (Some((_, name)), ..) => {
                    found.push(Member {
                        archive: archive.clone(),
                        record: out.join(FOLDER).join(name),
                        ..Member::default()
                    });
                }
                (_, &[symbol, "U", ..], Some(member)) => member.needs.push(symbol.to_owned()),
                (_, &[symbol, kind, ..], Some(member)) if !["w", "v"].contains(&kind) => {
                    member.defines.push(symbol.to_owned())
                }
                _ => {}
            }
        }
    }
    Ok(found)
}

/// The members that a linker would take for these symbols.
fn taken(members: &[Member], symbols: &str) -> BTreeSet<usize> {
    let mut homes = BTreeMap::new();
    for (index, member) in members.iter().enumerate() {
        member.defines.iter().for_each(|symbol| _ = homes.entry(&**symbol).or_insert(index));
    }
    let (mut pending, mut found) = (Vec::from_iter(symbols.split_whitespace()), BTreeSet::new());
    while let Some(symbol) = pending.pop() {
        if let Some(&index) = homes.get(symbol).filter(|&&index| found.insert(index)) {
            pending.extend(members[index].needs.iter().map(|it| &**it));
        }
    }
    found
}

/// Prints a line for each file of bitcode, for each function that could not be had, and for the remedy.
pub fn print(toolchain: &Toolchain, folders: &[OsString]) -> Result<()> {
    let [reached, declared] = rules::lists()?;
    let folders = BTreeSet::from_iter(folders.iter().filter(|_| !reached.is_empty()));
    let members =
        folders.into_iter().map(|it| members(Path::new(it))).collect::<Result<Vec<_>>>()?;
    let members = Vec::from_iter(members.into_iter().flatten());
    let archives =
        BTreeSet::from_iter(taken(&members, &reached).into_iter().map(|it| &members[it].archive));
    let wanted = taken(&members, &declared)
        .into_iter()
        .map(|it| &members[it])
        .filter(|it| archives.contains(&it.archive));
    let wanted =
        Vec::from_iter(wanted.filter_map(|member| Some((member, Record::read(&member.record)?))));
    if wanted.is_empty() {
        return Ok(());
    }
    let clang = Clang::find(toolchain);
    for (member, record) in wanted {
        match clang
            .as_ref()
            .map_err(String::clone)
            .and_then(|clang| compile(toolchain, clang, &member.record, &record))
        {
            Ok(bitcode) => println!("unit {}", bitcode.display()),
            Err(remedy) => {
                member.defines.iter().for_each(|symbol| println!("uncompiled {symbol}"));
                println!("remedy {remedy}");
            }
        }
    }
    if let Ok(clang) = clang {
        println!("stand-ins {}", Cache::open(toolchain)?.stand_ins(&clang)?.display());
    }
    Ok(())
}

fn compile(toolchain: &Toolchain, clang: &Clang, file: &Path, record: &Record) -> Result<PathBuf> {
    let cannot = |error| format!("cannot write beside {}: {error}", file.display());
    let (bitcode, draft) = (file.with_added_extension("bc"), file.with_added_extension("draft"));
    // Links that run side by side wait for the first.
    let lock = File::open(file).map_err(cannot)?;
    lock.lock().map_err(cannot)?;
    let time = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    if time(&bitcode) > time(file) {
        return Ok(bitcode);
    }
    let mut line = record.line.clone();
    let is_idle = |name: &str| {
        name == "-o" || ["-M", "-W", "-g", "-flto"].iter().any(|it| name.starts_with(it))
    };
    line.0.retain(|word| !matches!(word, Word::Option(name, _) if is_idle(name)));
    let lines = if record.line.has_debug_information() { "-g" } else { "-gline-tables-only" };
    loop {
        let mut command = clang.command(record.is_cxx);
        command
            .args(line.0.iter().flat_map(Word::spelled))
            .args(RAW_BITCODE)
            .args(overrides(toolchain))
            .args(["-w", lines, "-o"]);
        let Err(errors) = succeed(command.arg(&draft).current_dir(&record.folder)) else { break };
        // An option that only GCC knows is most likely about its optimiser.
        let is_unknown = |name: &str| {
            errors
                .lines()
                .any(|it| it.contains("unknown argument") && it.contains(&format!("'{name}'")))
        };
        let count = line.0.len();
        line.0.retain(|word| !matches!(word, Word::Option(name, _) if is_unknown(name)));
        if line.0.len() == count {
            let first = errors.lines().find(|it| it.contains("error")).unwrap_or_default();
            return Err(format!(
                "make its source one that clang compiles ({first}), or give the function a rule"
            ));
        }
    }
    fs::rename(draft, &bitcode).map_err(cannot)?;
    Ok(bitcode)
}
