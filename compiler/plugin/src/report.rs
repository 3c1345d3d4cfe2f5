//! Decides what a diagnostic says, and which line of the user's it points to.

use std::path::{Path, PathBuf};

use autodiff_ir::{Location, Position, Program, Refusal, RefusalKind};
use autodiff_llvm::{Fault, Host, Thunk};
use autodiff_request::{DecodeError, Description, PROTOCOL};

use crate::diagnostic::{Diagnostic, Level, Span};

/// The most functions that a call path names.
const PATH_LENGTH: usize = 8;

pub fn refusal(
    program: &dyn Program,
    thunk: &Thunk,
    description: &Description,
    refusal: &Refusal,
    level: Level,
) -> Diagnostic {
    let frames: Vec<Position> =
        refusal.trace.iter().flat_map(|&at| program.positions(at)).collect();
    let is_written_by_user = |frame: &Position| is_in_function(description, frame);
    let blamed = frames.iter().position(is_written_by_user);

    let message = match level {
        Level::Error => format!("cannot differentiate {}", refusal.subject),
        Level::Warning => refusal.subject.clone(),
    };
    let mut diagnostic = Diagnostic::new(level, message);
    diagnostic.span = blame(program, thunk, description, &refusal.trace);
    diagnostic.label = refusal.cause.clone();

    let callers = frames.iter().rev().filter(|frame| is_written_by_user(frame));
    diagnostic
        .notes
        .push(call_path(&description.name, callers.map(|frame| &*frame.function).collect()));
    let inside = &frames[..blamed.unwrap_or(frames.len())];
    if let Some(frame) = inside.iter().find(|frame| is_dependency(frame) && !is_library(frame)) {
        let file = frame.file.rsplit_once("/src/").map_or(&*frame.file, |parts| parts.1);
        diagnostic
            .notes
            .push(format!("it happens in `{}` ({file}:{})", frame.function, frame.line));
    }
    diagnostic.help = Some(refusal.help.clone()).filter(|help| !help.is_empty());
    diagnostic
}

/// Whether a frame is the user's own code, and not what the attribute wrote.
fn is_in_function(description: &Description, frame: &Position) -> bool {
    let is_at_attribute =
        frame.line == description.line && Path::new(&frame.file).ends_with(&description.file);
    is_users(frame) && !is_at_attribute
}

/// The innermost place of a trace that the user wrote, or else the request.
pub fn blame(
    program: &dyn Program,
    thunk: &Thunk,
    description: &Description,
    trace: &[Location],
) -> Option<Span> {
    let mut frames = trace.iter().flat_map(|&at| program.positions(at));
    let own = frames.find(|frame| is_in_function(description, frame));
    own.map(|frame| span_of(&frame)).or_else(|| request_span(thunk, description))
}

/// The innermost line of a trace outside std and the library, then the user's lines that lead to it.
pub fn place(program: &dyn Program, trace: &[Location]) -> String {
    let frames = trace.iter().flat_map(|&at| program.positions(at));
    let frames: Vec<Position> =
        frames.filter(|it| it.line != 0 && !it.is_std() && !is_library(it)).collect();
    let spell = |frame: &Position| {
        // A dependency's files start at its own folder, below that of its registry.
        let within = frame.file.split_once("/registry/src/").and_then(|it| it.1.split_once('/'));
        format!("{}:{}", within.map_or(&*frame.file, |it| it.1), frame.line)
    };
    let own = frames.iter().filter(|frame| is_users(frame));
    let shown = [frames.first(), own.clone().next(), own.clone().next_back()];
    let mut lines: Vec<String> = shown.into_iter().flatten().map(spell).collect();
    lines.dedup();
    if lines.is_empty() { "an unknown line".to_owned() } else { lines.join(", reached from ") }
}

fn call_path(derivative: &str, mut functions: Vec<&str>) -> String {
    // A closure says nothing new straight after the function that it stands in.
    functions.dedup_by(|later, earlier| {
        later.strip_prefix(*earlier).is_some_and(|rest| rest.is_empty() || rest.starts_with("::{"))
    });
    let mut names: Vec<String> = functions.iter().map(|name| format!("`{name}`")).collect();
    if names.len() > PATH_LENGTH {
        names.splice(PATH_LENGTH / 2..names.len() - PATH_LENGTH / 2, ["…".to_owned()]);
    }
    match names.is_empty() {
        true => format!("reached from `{derivative}`"),
        false => format!("reached from `{derivative}` through {}", names.join(", ")),
    }
}

/// The attribute, or else the user's call of the library's function.
pub fn request_span(thunk: &Thunk, description: &Description) -> Option<Span> {
    if description.file.is_empty() {
        return thunk.requested_at.iter().find(|frame| is_users(frame)).map(span_of);
    }
    Some(Span {
        file: description.file.clone(),
        line: description.line,
        column: description.column,
    })
}

fn span_of(frame: &Position) -> Span {
    Span { file: frame.file.clone(), line: frame.line, column: frame.column }
}

fn is_users(frame: &Position) -> bool {
    frame.line != 0 && !frame.is_std() && !is_dependency(frame) && !is_library(frame)
}

fn is_dependency(frame: &Position) -> bool {
    frame.file.contains("/registry/src/")
        || frame.file.contains("/git/checkouts/")
        || ["/usr/include/", "/lib/clang/", "/eigen3/"].iter().any(|it| frame.file.contains(it))
}

fn is_library(frame: &Position) -> bool {
    frame.function.trim_start_matches('<').starts_with("autodiff::")
        || frame.function.contains("::__autodiff::")
        || [
            "library/autodiff/src/",
            "library/autodiff-rules/",
            "library/autodiff-c/",
            "library/patches/",
        ]
        .iter()
        .any(|it| frame.file.contains(it))
}

/// Makes one refusal of all those for Rust code that lies in a dynamic library.
pub fn blame_dynamic_linking(host: &Host, refusals: &mut Vec<Refusal>) {
    let is_it = |it: &Refusal| matches!(it.kind, RefusalKind::Bodiless(it) if host.is_rust(it));
    let Some(mut first) = refusals.iter().find(|it| is_it(it)).cloned() else { return };
    first.cause = "its code is in a Rust `dylib`, where the engine cannot read it".to_owned();
    first.help = "build this crate and those that it uses as `rlib`s, or this one as a `cdylib`; \
                  with any `dylib`, std is linked dynamically too"
        .to_owned();
    refusals.retain(|it| !is_it(it));
    refusals.push(first);
}

pub fn stand_in(fault: Fault) -> Diagnostic {
    let Fault { message, position, cause, help, is_warning } = fault;
    let level = if is_warning { Level::Warning } else { Level::Error };
    let span = position.as_ref().map(span_of);
    Diagnostic { span, label: cause, help: Some(help), ..Diagnostic::new(level, message) }
}

pub fn unreadable_request(error: &DecodeError) -> Diagnostic {
    let message = "cannot differentiate: the `autodiff` library does not match the toolchain";
    let mut diagnostic = Diagnostic::new(Level::Error, message.to_owned());
    diagnostic.notes.push(match error {
        DecodeError::Protocol(theirs) => {
            format!("the library speaks protocol {theirs}, and the toolchain {PROTOCOL}")
        }
        DecodeError::Malformed(why) => format!("its request cannot be read: {why}"),
    });
    diagnostic.help = Some("use the library and the toolchain of the same release".to_owned());
    diagnostic
}

pub fn internal_failure(subject: &str, reason: &str, reproducer: Option<PathBuf>) -> Diagnostic {
    let message =
        format!("cannot differentiate {subject}: internal failure of the autodiff engine");
    let mut diagnostic = Diagnostic::new(Level::Error, message);
    diagnostic.notes.push(reason.trim_end().to_owned());
    let plea = "this is a bug in the toolchain, not in your code: please report it";
    diagnostic.help = Some(match reproducer {
        Some(path) => format!("{plea}, with the reproducer {}", path.display()),
        None => plea.to_owned(),
    });
    diagnostic
}
