//! Says what a long link is doing, and why that is much.
//!
//! It goes by processor time, so a busy machine says no more than an idle one.

use std::collections::BTreeMap;
use std::ffi::c_long;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);
/// With fewer instructions than this in their reach, derivatives are not what makes a link slow.
const LARGE: usize = 50_000;
/// Every program reaches much of these.
const COMMON: [&str; 4] = ["alloc", "autodiff", "core", "std"];

static STATE: Mutex<State> = Mutex::new(State { work: None, reach: Reach::NOTHING });

struct State {
    /// What has not been announced yet, and when it began.
    work: Option<(String, Duration)>,
    reach: Reach,
}

/// The code that the link's derivatives reach.
struct Reach {
    functions: usize,
    /// The instructions of each crate's functions, with what was inlined into them.
    crates: BTreeMap<String, usize>,
    largest: (usize, String),
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn begin(work: String) {
    static WATCH: Once = Once::new();
    state().work = Some((work, processor_time()));
    // Without the thread, the link is only silent.
    WATCH.call_once(|| _ = thread::Builder::new().spawn(watch));
}

pub fn reach(function: String, size: usize) {
    state().reach.add(function, size);
}

/// What is left is LLVM's work, which lasts until rustc ends.
pub fn finish() {
    let mut state = state();
    let is_large = state.reach.crates.values().sum::<usize>() >= LARGE;
    state.work = is_large.then(|| ("compiling the derivatives".to_owned(), processor_time()));
}

fn watch() {
    loop {
        thread::sleep(Duration::from_secs(1));
        let mut state = state();
        if let Some((work, _)) = state.work.take_if(|it| processor_time() >= it.1 + PATIENCE) {
            // There is nowhere left to report a failure to.
            let _ = std::io::stderr().write_all(state.reach.note(&work).as_bytes());
        }
    }
}

#[allow(unsafe_code)]
fn processor_time() -> Duration {
    unsafe extern "C" {
        // POSIX has it count microseconds.
        safe fn clock() -> c_long;
    }
    Duration::from_micros(clock().try_into().unwrap_or(0))
}

impl Reach {
    const NOTHING: Reach =
        Reach { functions: 0, crates: BTreeMap::new(), largest: (0, String::new()) };

    fn add(&mut self, function: String, size: usize) {
        self.functions += 1;
        let path = function.split(|it: char| !(it.is_alphanumeric() || it == '_' || it == ':'));
        let mut crates = path.filter_map(|it| Some(it.split_once("::")?.0));
        let Some(owner) = crates.find(|it| !it.is_empty()).filter(|it| !COMMON.contains(it)) else {
            return;
        };
        *self.crates.entry(owner.to_owned()).or_default() += size;
        if size > self.largest.0 {
            self.largest = (size, function);
        }
    }

    fn note(&self, work: &str) -> String {
        let (seconds, functions, (size, largest)) =
            (PATIENCE.as_secs(), self.functions, &self.largest);
        let mut text = format!("note: {work} takes over {seconds} s");
        if let Some((owner, _)) = self.crates.iter().max_by_key(|it| it.1) {
            text += &format!(
                ": {functions} functions are reached so far, with most code in `{owner}`; the largest \
                 is `{largest}`, of {size} instructions"
            );
        }
        text + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_note_blames_the_crate_with_the_most_code() {
        let mut reach = Reach::NOTHING;
        let reached = [
            ("core::sort", 900),
            ("<fft::A as core::Fn>::call", 70),
            ("fft::b", 60),
            ("app::f", 80),
        ];
        reached.into_iter().for_each(|(name, size)| reach.add(name.to_owned(), size));
        assert_eq!(
            reach.note("writing `df`"),
            "note: writing `df` takes over 10 s: 4 functions are reached so far, with most code in \
             `fft`; the largest is `app::f`, of 80 instructions\n"
        );
    }
}
