//! Compiles a crate that `library/patches` knows from an overlay, and leaves its own files alone.
//!
//! In the overlay, the functions that a patch wraps are renamed, the patch is included at the end
//! of their file or inline module, and the crate's root has the seam as the module `__autodiff`.

mod functions;
mod insertions;
mod overlay;
mod set;

use std::env;
use std::path::{self, Path, PathBuf};

use crate::arguments::Arguments;
use crate::dep_info;
use crate::failure::Result;
use crate::toolchain::Toolchain;
use overlay::Overlay;
use set::Changes;
pub use set::contents;

/// Names a `library` folder to use instead of the toolchain's, for those who write patches.
const VARIABLE: &str = "AUTODIFF_PATCHES";
const SEAM: &str = "autodiff-rules/src/seam/mod.rs";

/// The folder that holds the patches and the rules.
pub fn library(toolchain: &Toolchain) -> PathBuf {
    let chosen = env::var_os(VARIABLE).and_then(|folder| path::absolute(folder).ok());
    chosen.unwrap_or_else(|| toolchain.library())
}

/// A call that builds a crate for which there are patches.
pub struct Known {
    library: PathBuf,
    /// The folder of the crate's sets.
    sets: PathBuf,
    version: String,
    package: PathBuf,
    /// The package's folder, as the call spells it.
    spelled: PathBuf,
    /// The crate's root file, within the package.
    root: PathBuf,
    /// Where the overlay goes.
    scratch: PathBuf,
    /// Whether a patch that does not fit is an error.
    pub is_strict: bool,
    /// Why patches that list this version were left out.
    misfits: Vec<String>,
}

/// The call that builds the crate from its overlay.
pub struct Patched {
    pub arguments: Arguments,
    overlay: Overlay,
}

impl Known {
    pub fn find(toolchain: &Toolchain, arguments: &Arguments) -> Option<Self> {
        let name = arguments.values("--crate-name").last()?;
        let library = library(toolchain);
        let is_strict = library != toolchain.library();
        let sets = library.join("patches").join(name);
        if !sets.is_dir() || env::var("CARGO_PKG_NAME").ok()?.replace('-', "_") != name {
            return None;
        }

        let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?).canonicalize().ok()?;
        let input = Path::new(arguments.input()?);
        let is_package =
            |it: &&Path| Path::new(".").join(it).canonicalize().is_ok_and(|it| it == package);
        let spelled = input.ancestors().find(is_package)?.to_owned();
        let root = input.strip_prefix(&spelled).ok()?.to_owned();

        let suffix = arguments.codegen("extra-filename").unwrap_or_default();
        let output = path::absolute(arguments.values("--out-dir").last()?).ok()?;
        let scratch = output.join(format!("{name}{suffix}.overlay"));
        let version = env::var("CARGO_PKG_VERSION").ok()?;
        let misfits = Vec::new();
        Some(Self { library, sets, version, package, spelled, root, scratch, is_strict, misfits })
    }

    /// Gives `None` if every set steps aside.
    pub fn patch(&mut self, arguments: &Arguments) -> Result<Option<Patched>> {
        let mut changes = self.changes()?;
        if changes.is_empty() {
            return Ok(None);
        }
        let root = set::current_text(&self.package, &changes, &self.root)?;
        let seam = self.library.join(SEAM);
        changes.insert(self.root.clone(), format!("{root}\n#[path = {seam:?}]\nmod __autodiff;\n"));
        let overlay = Overlay::create(self.scratch.clone(), &self.package, &changes)?;

        let shown = remapped(arguments, &self.spelled);
        let mut arguments = arguments.clone();
        arguments.set_input(&overlay.folder.join(&self.root).to_string_lossy());
        let mapping = format!("{}={}", overlay.folder.display(), shown.display());
        arguments.push("--remap-path-prefix", &mapping);
        // The crate's lints, such as `forbid(unsafe_code)`, are not meant for the patches.
        arguments.set("--cap-lints", "allow");
        Ok(Some(Patched { arguments, overlay }))
    }

    fn changes(&mut self) -> Result<Changes> {
        let mut changes = Changes::new();
        for set in set::entries(&self.sets).iter().filter(|set| set::knows(set, &self.version)) {
            match set::apply(set, &self.package, &changes) {
                Ok(all) => changes = all,
                Err(cause) => self.misfits.push(format!("{} does not fit: {cause}", set.display())),
            }
        }
        match self.misfits.first() {
            Some(misfit) if self.is_strict => Err(misfit.clone()),
            _ => Ok(changes),
        }
    }

    /// Notes that the crate does not compile with its patches.
    pub fn reject(&mut self) {
        self.misfits.push("the patches do not compile with it".to_owned());
    }

    /// Tells the user of rules that were promised for this version, and are missing.
    pub fn warn(&self) {
        if self.misfits.is_empty() {
            return;
        }
        let name = self.sets.file_name().unwrap_or_default().display();
        eprintln!("warning: `{name}` {} is built without some derivative rules", self.version);
        for misfit in &self.misfits {
            eprintln!("  = note: {misfit}");
        }
        eprintln!(
            "  = note: derivatives follow its code, and can be slow, or wrong at its shortcuts"
        );
        eprintln!("  = help: to see errors in full, set {VARIABLE}={}", self.library.display());
    }

    /// Makes the dep-info `file` name the originals, and all that decided how they were patched.
    pub fn correct(&self, file: &Path, patched: Option<&Patched>) -> Result<()> {
        let mut sources = set::contents(&self.sets);
        sources.push(self.sets.clone());
        // A folder's time shows that a patch was added. An installed toolchain never gains one.
        sources.retain(|path| self.is_strict || path.is_file());
        let moved = patched.map(|it| (&*it.overlay.folder, &*self.spelled));
        dep_info::redirect(file, moved, &sources)?;
        dep_info::add_variables(file, &[VARIABLE])
    }
}

/// What the call's own `--remap-path-prefix` makes of a path, since rustc applies only one.
fn remapped(arguments: &Arguments, path: &Path) -> PathBuf {
    let mappings = arguments.values("--remap-path-prefix").filter_map(|it| it.rsplit_once('='));
    let results =
        mappings.filter_map(|(from, to)| Some(Path::new(to).join(path.strip_prefix(from).ok()?)));
    results.last().unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_mapping_of_the_user_still_holds() {
        let line =
            "--remap-path-prefix=/a=/x --remap-path-prefix /a/b=/y --remap-path-prefix=/c=/z";
        let arguments = Arguments::from_line(line);
        assert_eq!(remapped(&arguments, Path::new("/a/b/c")), Path::new("/y/c"));
        assert_eq!(remapped(&arguments, Path::new("/ab")), Path::new("/ab"));
    }
}
