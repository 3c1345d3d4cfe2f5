//! Writes one request as a file test, which replays it without the compiler.
//!
//! The engine is deterministic, so it is simply run again, with the host's answers noted down.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use autodiff_ir::{Program, Recorder};
use autodiff_passes::{Options, Passes, Pipeline};
use autodiff_transform::{Request, differentiate};
use tracing::{Dispatch, dispatcher};

use crate::failure;

/// The directives, and then the program as far as the engine gets.
pub fn record(host: &mut dyn Program, request: &Request, off: &Passes) -> String {
    let mut recorder = Recorder::new(host);
    let pipeline = Pipeline { off: off.clone(), ..Pipeline::default() };
    let run = || failure::catch(|| differentiate(&mut recorder, request, &pipeline));
    // What it gives, and its log, are known from the first run.
    _ = dispatcher::with_default(&Dispatch::none(), run);

    let Request { name, thunk, options, .. } = *request;
    let Options {
        reverse, directions, is_split, is_nested, transposes_rules, is_structural, ..
    } = options;
    let mode = if reverse { "reverse" } else { "forward" };
    let mut text = format!("request \"{name}\" {thunk} {mode} directions {directions}");
    let words = [
        (is_split, " split"),
        (is_nested, " nested"),
        (transposes_rules, " transposes_rules"),
        (is_structural, " structural"),
    ];
    text.extend(words.iter().filter(|word| word.0).map(|word| word.1));
    text.extend(off.iter().map(|pass| format!("\noff {}", pass.name())));
    format!("{text}\ncompiles\n\n{}", recorder.finish())
}

/// Puts a recording in a new temporary file, under the reason for it.
pub fn save(stem: &str, reason: &str, recording: &str) -> Option<PathBuf> {
    let text = format!("; {}\n{recording}", reason.replace('\n', "\n; "));
    let name = format!("autodiff-failure-{stem}-{}.ir", std::process::id());
    let path = std::env::temp_dir().join(name);
    File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).ok()?;
    Some(path)
}
