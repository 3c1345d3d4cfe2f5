//! Finds the source files of a workspace and of its path dependencies, without starting cargo.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

const MANIFEST: &str = "Cargo.toml";
const FOLDERS: [&str; 4] = ["src", "tests", "examples", "benches"];

pub struct Source {
    pub file: PathBuf,
    /// Whether its package is in the workspace.
    pub runs_doctests: bool,
}

/// The same files from anywhere in the workspace on which cargo is called with these `words`.
pub fn find(words: &[OsString]) -> Vec<Source> {
    let start = named_package(words).or_else(|| env::current_dir().ok()).unwrap_or_default();
    let packages = || start.ancestors().filter(|folder| folder.join(MANIFEST).is_file());
    let is_root = |it: &&Path| manifest(it).lines().any(|line| line.starts_with("[workspace"));
    let roots = packages().next().into_iter().chain(packages().find(is_root));

    let mut pending: Vec<(PathBuf, bool)> = roots.map(|it| (it.to_owned(), true)).collect();
    let (mut seen, mut sources) = (BTreeSet::new(), Vec::new());
    while let Some((package, is_member)) = pending.pop() {
        let Ok(package) = package.canonicalize() else { continue };
        if seen.contains(&(package.clone(), true)) || !seen.insert((package.clone(), is_member)) {
            continue;
        }
        let manifest = manifest(&package);
        let has_tests = is_member && manifest.contains("[package");
        let folders = if has_tests { &FOLDERS[..] } else { &FOLDERS[..1] };
        let mut files = Vec::new();
        folders.iter().for_each(|folder| collect(&package.join(folder), &mut files));
        for (key, value) in strings(&manifest) {
            match key {
                "path" if value.ends_with(".rs") => files.push(package.join(value)),
                "path" => pending.push((package.join(value), false)),
                "members" => pending.extend(matches(&package, value).map(|it| (it, true))),
                _ => {}
            }
        }
        sources.extend(files.into_iter().map(|file| Source { file, runs_doctests: is_member }));
    }
    sources
}

/// The folder that `--manifest-path`, or the `--path` of `cargo install`, leads to.
fn named_package(words: &[OsString]) -> Option<PathBuf> {
    let words = words.iter().filter_map(|word| word.to_str()).take_while(|&word| word != "--");
    let mut parts = words.flat_map(|word| word.splitn(2, '='));
    parts.find(|&part| part == "--manifest-path" || part == "--path")?;
    let named = path::absolute(parts.next()?).ok()?.canonicalize().ok()?;
    if named.is_file() { named.parent().map(Path::to_owned) } else { Some(named) }
}

fn manifest(package: &Path) -> String {
    let text = fs::read_to_string(package.join(MANIFEST)).unwrap_or_default();
    text.lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(|it| [it, "\n"])
        .collect()
}

/// Each string of a manifest, after the last word of the key that it belongs to.
fn strings(manifest: &str) -> Vec<(&str, &str)> {
    let (mut key, mut found) = ("", Vec::new());
    for line in manifest.lines() {
        let mut rest = line;
        loop {
            let (before, quoted) = rest.split_at(rest.find(['"', '\'']).unwrap_or(rest.len()));
            if let Some((keys, _)) = before.rsplit_once('=') {
                key = keys.trim_end().rsplit([' ', '\t', '.', '{', ',']).next().unwrap_or_default();
            }
            let string = quoted.split_at_checked(1).and_then(|(quote, it)| it.split_once(quote));
            let Some((value, after)) = string else { break };
            found.push((key, value));
            rest = after;
        }
    }
    found
}

/// The paths below `root` that fit a pattern with at most one `*` in each part.
fn matches(root: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> {
    let step = |paths: Vec<PathBuf>, part: &str| {
        let Some((start, end)) = part.split_once('*') else {
            return paths.iter().map(|path| path.join(part)).collect();
        };
        let fits = |name: &str| name.starts_with(start) && name.ends_with(end);
        let all = paths.iter().flat_map(|path| entries(path));
        all.filter(|it| it.file_name().to_str().is_some_and(fits)).map(|it| it.path()).collect()
    };
    pattern.split('/').fold(vec![root.to_owned()], step).into_iter()
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Leaves out other packages, and links to folders, which could lead in a circle.
fn collect(folder: &Path, files: &mut Vec<PathBuf>) {
    if folder.join(MANIFEST).exists() {
        return;
    }
    for entry in entries(folder) {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            collect(&path, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_belongs_to_the_key_before_it() {
        let manifest = "members = [\n  \"a/*\",\n  'b',\n]\nx = { version = \"=1\", path = \"c\" }\ny.path='d'";
        let expected =
            [("members", "a/*"), ("members", "b"), ("version", "=1"), ("path", "c"), ("path", "d")];
        assert_eq!(strings(manifest), expected);
    }

    #[test]
    fn the_whole_workspace_is_found_from_a_member() {
        let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join(MANIFEST);
        let sources = find(&["--manifest-path".into(), manifest.into()]);
        let has = |file: &str| sources.iter().any(|source| source.file.ends_with(file));
        assert!(has("driver/src/keep/sources.rs") && has("library/autodiff-abi/src/lib.rs"));
        assert!(!has("tests/api/src/lib.rs") && !has("tests/ui/width.rs"));
    }
}
