//! Makes machine code beside rustc's: that of a dev build's unchanged functions, which is kept from one
//! link to the next, and that of derivatives which are too large to optimise.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};
use std::{env, io, iter, panic, process};

use crate::api::{Module, Node, Part, Parts};
use crate::{Host, protect};

const DAY: Duration = Duration::from_hours(24);
/// An object that no link has used for so long is deleted.
const LIFETIME: Duration = DAY.saturating_mul(3);
const PARTS_PER_THREAD: usize = 8;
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
        let parts = self.session.unchanged_parts();
        let path = |part: &Part| list.with_file_name(format!("{options}-{}.o", part.key()));
        let paths = Vec::from_iter(parts.all().iter().map(path));
        let missing = Vec::from_iter((0..paths.len()).filter(|&at| renew(&paths[at]).is_err()));
        tracing::info!(kept = paths.len() - missing.len(), compiled = missing.len());
        let (work, failures) = Work::begin(parts, paths, missing).finish();
        // What cannot be compiled or stored stays in the module.
        let is_done = |at: usize| failures.iter().all(|it| it.0 != at);
        let done = work.paths.iter().enumerate().filter(|it| is_done(it.0)).map(|it| it.1);
        if append(&list, done).is_ok() {
            self.session.remove_parts(&work.parts, is_done);
        }
        self.module.read_bodies();
        protect::release(self.module);
        self.session.run_on_module("globaldce");
        match keeps_lines {
            true => self.module.trim_debug_information(),
            false => self.module.strip_debug_information(),
        }
    }

    /// Begins to compile functions that will not be optimised, on the processors that rustc leaves idle.
    pub(crate) fn compile_apart(&self, functions: &[Node]) {
        let Some(list) = list().filter(|_| functions.len() > 1 && threads() > 1) else { return };
        let _span = tracing::info_span!("apart").entered();
        let count = functions.len().min(PARTS_PER_THREAD * threads());
        let parts = self.session.make_parts(functions, count);
        let path = |part: &Part| list.with_extension(format!("{}.o", part.key()));
        let paths = Vec::from_iter(parts.all().iter().map(path));
        // The linker must never find those of an earlier link.
        let is_gone = |path: &PathBuf| fs::remove_file(path).is_ok() || !path.exists();
        if paths.iter().all(is_gone) && append(&list, paths.iter()).is_ok() {
            self.session.remove_parts(&parts, |_| true);
            *apart() = Some(Work::begin(parts, paths, Vec::from_iter(0..count)));
        }
    }
}

fn apart() -> MutexGuard<'static, Option<Running>> {
    static APART: Mutex<Option<Running>> = Mutex::new(None);
    APART.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends what `compile_apart` began, and says why the linker will miss an object.
pub fn finish_apart() -> Result<(), String> {
    let Some(running) = apart().take() else { return Ok(()) };
    let (work, failures) = tracing::info_span!("rest").in_scope(|| running.finish());
    failures.first().map_or(Ok(()), |(at, why)| {
        Err(format!("cannot write a derivative's code to {}: {why}", work.paths[*at].display()))
    })
}

/// Parts, and where their objects belong.
struct Work {
    parts: Parts,
    paths: Vec<PathBuf>,
    /// The numbers of those that no thread has taken yet.
    missing: Mutex<Vec<usize>>,
}

/// The numbers of parts that have no object, and why.
type Failures = Vec<(usize, io::Error)>;

struct Running {
    work: Arc<Work>,
    helpers: Vec<JoinHandle<Failures>>,
}

impl Work {
    fn begin(parts: Parts, paths: Vec<PathBuf>, missing: Vec<usize>) -> Running {
        missing.first().and_then(|&at| paths[at].parent()).into_iter().for_each(delete_stale);
        let count = threads().min(missing.len());
        let work = Arc::new(Work { parts, paths, missing: Mutex::new(missing) });
        // The thread that finishes does what is left.
        let helpers = (1..count).filter_map(|_| {
            let work = Arc::clone(&work);
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work.compile()).ok()
        });
        Running { helpers: helpers.collect(), work }
    }

    fn compile(&self) -> Failures {
        extern "C" fn release(module: Module) {
            protect::release(module);
        }
        let next = || self.missing.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let failures = iter::from_fn(next).filter_map(|at| {
            let object = self.parts.all()[at].compile(release);
            let object = object.ok_or_else(|| io::Error::other("LLVM rejects it"));
            Some((at, object.and_then(|it| store(&self.paths[at], it)).err()?))
        });
        failures.collect()
    }
}

impl Running {
    fn finish(self) -> (Arc<Work>, Failures) {
        let mut failures = self.work.compile();
        for helper in self.helpers {
            failures.extend(helper.join().unwrap_or_else(|it| panic::resume_unwind(it)));
        }
        (self.work, failures)
    }
}

fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

fn renew(object: &Path) -> io::Result<()> {
    File::open(object)?.set_modified(SystemTime::now())
}

fn append<'a>(list: &Path, objects: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
    store(list, fs::read_to_string(list)? + &String::from_iter(objects.map(|it| quoted(it))))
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
