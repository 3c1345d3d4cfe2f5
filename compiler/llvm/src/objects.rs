//! Keeps the machine code of a dev build's unchanged functions from one link to the next.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{env, io, process, thread};

use crate::api::{Module, Part};
use crate::{Host, protect};

const DAY: Duration = Duration::from_hours(24);
/// An object that no link has used for so long is deleted.
const LIFETIME: Duration = DAY.saturating_mul(3);
/// As much as rustc gives to the threads that make machine code.
const STACK_BYTES: usize = 16 << 20;

impl Host {
    /// Has the linker take from objects all that it can. What cannot be stored stays in the module.
    pub(crate) fn reuse_machine_code(&self, keeps_lines: bool) {
        // The driver has given the linker this file of arguments, which lies among the objects.
        let Some(list) = env::var_os("AUTODIFF_OBJECTS") else { return };
        let options = env::var("AUTODIFF_OBJECT_OPTIONS").unwrap_or_default();
        let (list, _span) = (PathBuf::from(list), tracing::info_span!("objects").entered());
        self.session.remove_parts(|parts| {
            let path = |part: &Part| list.with_file_name(format!("{options}-{}.o", part.key()));
            let paths = Vec::from_iter(parts.iter().map(path));
            let missing =
                Vec::from_iter(parts.iter().zip(&paths).filter(|it| renew(it.1).is_err()));
            tracing::info!(kept = parts.len() - missing.len(), compiled = missing.len());
            if let Some(folder) = list.parent().filter(|_| !missing.is_empty()) {
                compile_all(&missing);
                delete_stale(folder);
            }
            let found = Vec::from_iter(paths.iter().map(|it| it.exists()));
            let lines = paths.iter().zip(&found).filter(|it| *it.1).map(|it| quoted(it.0));
            let is_listed = store(&list, String::from_iter(lines).as_bytes()).is_ok();
            found.into_iter().map(|it| it && is_listed).collect()
        });
        self.module.read_bodies();
        protect::release(self.module);
        self.session.run_on_module("globaldce");
        match keeps_lines {
            true => self.module.trim_debug_information(),
            false => self.module.strip_debug_information(),
        }
    }
}

fn renew(object: &Path) -> io::Result<()> {
    File::open(object)?.set_modified(SystemTime::now())
}

fn compile_all(missing: &[(&Part, &PathBuf)]) {
    extern "C" fn release(module: Module) {
        protect::release(module);
    }
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((part, path)) = missing.get(next.fetch_add(1, Relaxed)) {
            // The caller looks which objects are there.
            let _ = part.compile(release).map(|object| store(path, &object));
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(missing.len());
    thread::scope(|scope| {
        for _ in 1..threads {
            // This thread does what is left.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
}

/// Links that run side by side must never see half a file.
fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.draft", process::id()));
    fs::write(&draft, bytes)?;
    fs::rename(draft, path)
}

/// Looks for them at most once a day.
fn delete_stale(folder: &Path) {
    let age = |file: &Path| file.metadata().ok()?.modified().ok()?.elapsed().ok();
    let stamp = folder.join("swept");
    if age(&stamp).is_some_and(|it| it < DAY) || File::create(stamp).is_err() {
        return;
    }
    for file in fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()) {
        if age(&file).is_some_and(|it| it > LIFETIME) {
            // Another link may have been quicker.
            let _ = fs::remove_file(file);
        }
    }
}

/// A line in a linker's file of arguments.
fn quoted(path: &Path) -> String {
    format!("\"{}\"\n", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}
