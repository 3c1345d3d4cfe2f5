//! A copy of a package that is made of links, except for the files that patches change.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::set::Changes;
use crate::failure::Result;

/// The folder is removed with this value.
pub struct Overlay {
    pub folder: PathBuf,
}

impl Overlay {
    pub fn create(folder: PathBuf, package: &Path, changes: &Changes) -> Result<Self> {
        // A build that was interrupted leaves its overlay behind.
        let _ = fs::remove_dir_all(&folder);
        let overlay = Self { folder };
        overlay
            .mirror(package, Path::new(""), changes)
            .map_err(|error| format!("cannot write {}: {error}", overlay.folder.display()))?;
        Ok(overlay)
    }

    fn mirror(&self, package: &Path, inner: &Path, changes: &Changes) -> io::Result<()> {
        fs::create_dir_all(self.folder.join(inner))?;
        for entry in fs::read_dir(package.join(inner))? {
            let path = inner.join(entry?.file_name());
            if let Some(text) = changes.get(&path) {
                fs::write(self.folder.join(path), text)?;
            } else if changes.keys().any(|changed| changed.starts_with(&path)) {
                self.mirror(package, &path, changes)?;
            } else {
                symlink(package.join(&path), self.folder.join(path))?;
            }
        }
        Ok(())
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
