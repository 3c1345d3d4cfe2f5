//! Makes machine code beside rustc's: that of a dev build's unchanged functions, which is kept from one
//! link to the next, and that of derivatives which are too large to optimise.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{env, io, process, thread};

use crate::api::{Module, Node, Part, Parts};
use crate::{Host, protect};

const DAY: Duration = Duration::from_hours(24);
/// An object that no link has used for so long is deleted.
const LIFETIME: Duration = DAY.saturating_mul(3);
const PARTS_PER_THREAD: usize = 4;
/// As much as rustc gives to the threads that make machine code.
const STACK_BYTES: usize = 16 << 20;

/// The file of arguments that the driver has given to the linker. It lies among the objects.
fn list() -> Option<PathBuf> {
    env::var_os("AUTODIFF_OBJECTS").map(PathBuf::from)
}

impl Host {
    /// Has the linker of a dev build take from kept objects all that it can.
    pub(crate) fn reuse_machine_code(&self, keeps_lines: bool) {
        let Some((list, options)) = list().zip(env::var("AUTODIFF_KEPT_OBJECTS").ok()) else {
            return;
        };
        let _span = tracing::info_span!("objects").entered();
        let path = |part: &Part| list.with_file_name(format!("{options}-{}.o", part.key()));
        hand_over(self.session.unchanged_parts(), &list, path, |it| renew(it).is_ok());
        self.module.read_bodies();
        protect::release(self.module);
        self.session.run_on_module("globaldce");
        match keeps_lines {
            true => self.module.trim_debug_information(),
            false => self.module.strip_debug_information(),
        }
    }

    /// Compiles functions that will not be optimised on all processors. rustc would use one.
    pub(crate) fn compile_apart(&self, functions: &[Node]) {
        let Some(list) = list().filter(|_| functions.len() > 1 && threads() > 1) else { return };
        let _span = tracing::info_span!("apart").entered();
        let path = |part: &Part| list.with_extension(format!("{}.o", part.key()));
        let parts =
            self.session.make_parts(functions, functions.len().min(PARTS_PER_THREAD * threads()));
        hand_over(parts, &list, path, |_| false);
    }
}

/// Gives the linker an object for each part. What cannot be compiled or stored stays in the module.
fn hand_over(
    parts: Parts,
    list: &Path,
    path: impl Fn(&Part) -> PathBuf,
    is_kept: fn(&Path) -> bool,
) {
    parts.remove(|parts| {
        let jobs = Vec::from_iter(parts.iter().map(|part| {
            let path = path(part);
            Job { part, is_done: is_kept(&path).into(), path }
        }));
        let missing = Vec::from_iter(jobs.iter().filter(|it| !it.is_done.load(Relaxed)));
        tracing::info!(kept = jobs.len() - missing.len(), compiled = missing.len());
        if let Some(folder) = list.parent().filter(|_| !missing.is_empty()) {
            delete_stale(folder);
            compile_all(&missing);
        }
        let lines = jobs.iter().filter(|it| it.is_done.load(Relaxed)).map(|it| quoted(&it.path));
        let earlier = fs::read_to_string(list);
        let is_listed = earlier.and_then(|it| store(list, it + &String::from_iter(lines))).is_ok();
        jobs.iter().map(|it| is_listed && it.is_done.load(Relaxed)).collect()
    });
}

struct Job<'a> {
    part: &'a Part,
    path: PathBuf,
    is_done: AtomicBool,
}

fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

fn renew(object: &Path) -> io::Result<()> {
    File::open(object)?.set_modified(SystemTime::now())
}

fn compile_all(jobs: &[&Job]) {
    extern "C" fn release(module: Module) {
        protect::release(module);
    }
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)) {
            let object = job.part.compile(release);
            job.is_done.store(object.is_some_and(|it| store(&job.path, it).is_ok()), Relaxed);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads().min(jobs.len()) {
            // This thread does what is left.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
}

/// Links that run side by side must never see half a file.
fn store(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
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
