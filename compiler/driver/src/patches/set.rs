//! A set of patches: a folder that mirrors some of a crate's files, and names the versions it knows.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::functions::{self, Outline};
use super::insertions::insert;
use crate::failure::Result;

pub const VERSIONS: &str = "versions";

/// The new text of some of a package's files, by their paths in the package.
pub type Changes = BTreeMap<PathBuf, String>;

pub fn knows(set: &Path, version: &str) -> bool {
    fs::read_to_string(set.join(VERSIONS)).is_ok_and(|list| is_listed(&list, version))
}

/// A series such as `0.3` stands for its releases, and not for its pre-releases.
fn is_listed(list: &str, version: &str) -> bool {
    let in_series = |series| version.strip_prefix(series).is_some_and(|it| it.starts_with('.'));
    let mut entries =
        list.lines().filter_map(|it| it.split('#').next()).flat_map(str::split_whitespace);
    entries.any(|entry| entry == version || in_series(entry) && !version.contains('-'))
}

/// The `earlier` changes with those of the whole set, or why it does not fit.
pub fn apply(set: &Path, package: &Path, earlier: &Changes) -> Result<Changes> {
    let mut changes = earlier.clone();
    for patch in contents(set) {
        let inner = patch.strip_prefix(set).unwrap_or(&patch);
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        // `a.rs` is for the file of that name, and `a.b.rs` for its inline module `b`.
        let [stem, rest @ ..] = &name.split('.').collect::<Vec<_>>()[..] else { continue };
        let path = inner.with_file_name(format!("{stem}.rs"));
        let folder = inner.with_file_name(stem);
        let (place, paths) = match rest {
            ["insert"] if !package.join(&path).exists() => (&folder, sources(package, &folder)),
            ["insert"] | [.., "rs"] => (&path, vec![path.clone()]),
            _ => continue,
        };
        let texts = paths.iter().map(|path| current_text(package, &changes, path));
        let mut texts = texts.collect::<Result<Vec<_>>>()?;
        match rest {
            [modules @ .., "rs"] => add_patch(&mut texts[0], modules, &patch),
            _ => insert(&mut texts, &read(&patch)?),
        }
        .map_err(|cause| format!("in {}, {cause}", place.display()))?;
        changes.extend(paths.into_iter().zip(texts));
    }
    Ok(changes)
}

/// The Rust files at any depth in a folder of the package.
fn sources(package: &Path, folder: &Path) -> Vec<PathBuf> {
    let files = contents(&package.join(folder)).into_iter();
    let files = files.filter(|it| it.extension().is_some_and(|it| it == "rs"));
    files.filter_map(|it| Some(it.strip_prefix(package).ok()?.to_owned())).collect()
}

fn add_patch(text: &mut String, modules: &[&str], patch: &Path) -> Result<()> {
    let body = functions::module_body(text, modules)?;
    let renamed = functions::make_way(&text[body.clone()], &outline(patch)?)?;
    // A file may end in a comment. A module gets no new line, which would move those after it.
    let gap = if modules.is_empty() { '\n' } else { ' ' };
    text.replace_range(body, &format!("{renamed}{gap}include!({patch:?});"));
    Ok(())
}

pub fn current_text(package: &Path, changes: &Changes, path: &Path) -> Result<String> {
    changes.get(path).cloned().map_or_else(|| read(&package.join(path)), Ok)
}

/// What lies directly in a folder, in order.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = found.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The files and folders at any depth.
pub fn contents(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().flat_map(|path| [contents(&path), vec![path]].concat()).collect()
}

/// Covers the files that the patch includes too.
fn outline(patch: &Path) -> Result<Outline> {
    let (mut outline, mut pending) = (Outline::default(), vec![patch.to_owned()]);
    while let Some(file) = pending.pop() {
        let includes = outline.read(&read(&file)?);
        let includes = includes.map_err(|cause| format!("in {}, {cause}", file.display()))?;
        pending.extend(includes.iter().map(|path| file.with_file_name(path)));
    }
    Ok(outline)
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_stands_for_its_releases_alone() {
        let list = "0.3 1.2.4 # not 0.5\n2";
        for version in ["0.3.0", "0.3.11", "1.2.4", "2.7.1"] {
            assert!(is_listed(list, version), "{version}");
        }
        for version in ["0.33.0", "0.3.0-rc.1", "0.5.0", "1.2.40", "20.0.0"] {
            assert!(!is_listed(list, version), "{version}");
        }
    }
}
