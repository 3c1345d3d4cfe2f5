//! Finds the stand-ins of the user's that could not take their targets' places.
//!
//! A target must have been kept from the start, whether or not the optimiser would have touched it.
//! So dev and release refuse the same programs.

use std::iter::successors;

use autodiff_ir::Position;
use rustc_hash::{FxHashMap, FxHashSet};

use super::forwarders::{serves, takes_place_of};
use super::registration::{Registration, Target};
use crate::api::{Metadata, Module};
use crate::positions::positions;
use crate::uses::calls_of;
use crate::{keep, known};

/// A mistake in a use of `#[instead_of]`.
pub struct Fault {
    pub message: String,
    /// Where the stand-in is defined.
    pub position: Option<Position>,
    pub cause: String,
    pub help: String,
    /// The stand-in is used all the same.
    pub is_warning: bool,
}

pub fn find(module: Module, registrations: &[Registration]) -> Vec<Fault> {
    let inlined = inlined_targets(module, registrations);
    let judge = |(at, it): (usize, &Registration)| {
        let error = repeats(it, &registrations[..at])
            .or_else(|| misses(module, it))
            .or_else(|| inlined.get(&at).map(|&call| was_lost(call)));
        let is_warning = error.is_none();
        let (cause, help) = error.or_else(|| meets_itself(module, it))?;
        let [stand_in, target] = [&it.stand_in.name(), &it.symbol].map(|it| known::shown(it));
        let message = match is_warning {
            true => format!("`{stand_in}` may call itself without end, in the place of `{target}`"),
            false => format!("cannot use `{stand_in}` instead of `{target}`"),
        };
        Some(Fault { message, position: it.position.clone(), cause, help, is_warning })
    };
    registrations.iter().enumerate().filter(|it| !it.1.is_built_in).filter_map(judge).collect()
}

fn repeats(registration: &Registration, earlier: &[Registration]) -> Option<(String, String)> {
    let other = earlier.iter().find(|it| it.target == registration.target)?;
    let place = other.position.as_ref().map(|at| format!(" ({}:{})", at.file, at.line));
    let name = known::shown(&other.stand_in.name());
    let cause = format!("`{name}`{} stands in for it too", place.unwrap_or_default());
    Some((cause, "remove one of the two".to_owned()))
}

fn misses(module: Module, registration: &Registration) -> Option<(String, String)> {
    let Registration { stand_in, symbol, .. } = registration;
    let say = |cause: &str, help: &str| Some((cause.to_owned(), help.to_owned()));
    match &registration.target {
        Target::InEveryCrate(_) | Target::Constant(_) => None,
        Target::Foreign(name) => {
            let target = module.function(name)?;
            if !target.is_declaration() && !target.has_flag(known::FROM_C) {
                return say(
                    "that function is written in Rust",
                    "name it by its path, without quotes",
                );
            }
            let mut signatures: Vec<_> = calls_of(target).iter().map(|it| it.call_type()).collect();
            signatures.push(target.content_type());
            if signatures.into_iter().any(|ty| serves(stand_in.content_type(), ty)) {
                return None;
            }
            say(
                "the program declares that function with another signature",
                "make this an `extern \"C\" fn` with the parameters and the result of the declaration",
            )
        }
        Target::Instance(_) => {
            let copies = registration.targets(module);
            if copies.is_empty() {
                return say(
                    "that path leads to no function with a body of its own",
                    "for a method of a `dyn` type, name the method of each type that implements it",
                );
            }
            if !keep::is_kept(symbol) {
                let entry = known::entry_to_keep(symbol);
                return say(
                    "the build was not told to keep its calls, and may have inlined them",
                    &format!(
                        "add `{entry}` to the list in the variable `AUTODIFF_KEEP`, for example with\n\
                         `AUTODIFF_KEEP = \"{entry}\"` under `[env]` in `.cargo/config.toml`"
                    ),
                );
            }
            if copies.iter().any(|&it| takes_place_of(*stand_in, it)) {
                return None;
            }
            say("their arguments are passed in different ways", "give both the same signature")
        }
    }
}

/// Finds a call of the target in the stand-in's helpers. A test there might still end the recursion.
///
/// Rules and operations are reached through pointers, and so are not followed.
fn meets_itself(module: Module, registration: &Registration) -> Option<(String, String)> {
    let (stand_in, targets) = (registration.stand_in, registration.targets(module));
    let mut pending = Vec::from_iter(stand_in.is_function().then_some(stand_in));
    let mut seen = FxHashSet::from_iter([stand_in]);
    while let Some(function) = pending.pop() {
        for call in function.instructions().filter(|it| it.is_call()) {
            let callee = call.callee();
            if !targets.contains(&callee) {
                pending.extend((callee.is_function() && seen.insert(callee)).then_some(callee));
            } else if !known::is_written_in(call, stand_in) {
                let cause = match positions(call.location()).first() {
                    Some(Position { function, file, line, .. }) => {
                        format!("it leads to `{function}` ({file}:{line}), which calls the target")
                    }
                    None => "it leads to a function that calls the target".to_owned(),
                };
                let help = "in a derivative that call meets the stand-in again; pass `original` to \
                            that function instead";
                return Some((cause, help.to_owned()));
            }
        }
    }
    None
}

/// For each registration whose target was inlined although it was to be kept, one such call.
///
/// This is a second line of defence: inlining leaves no trace of a function without instructions.
fn inlined_targets(module: Module, registrations: &[Registration]) -> FxHashMap<usize, Metadata> {
    let wanted: FxHashMap<&str, usize> = (registrations.iter().enumerate())
        .filter_map(|(at, it)| match &it.target {
            // The calls within std were compiled long before, for every profile alike.
            Target::Instance(identity) if !known::is_std(&it.symbol) => Some((&**identity, at)),
            _ => None,
        })
        .collect();
    let (mut found, mut seen) = (FxHashMap::default(), FxHashSet::default());
    let functions = module.functions().take_while(|_| !wanted.is_empty());
    for instruction in functions.flat_map(|function| function.instructions()) {
        for frame in successors(instruction.location(), |at| at.inlined_at()) {
            if let Some(call) = frame.inlined_at().filter(|_| seen.insert(frame.scope()))
                && let symbol = frame.scope().scope_function()
                && keep::is_kept(&symbol)
                && let Some(&at) = wanted.get(&*known::identity(&symbol))
            {
                found.entry(at).or_insert(call);
            }
        }
    }
    found
}

fn was_lost(call: Metadata) -> (String, String) {
    let Position { function, file, line, .. } = &positions(Some(call))[0];
    let help = "that crate was built without this list of kept functions; build it again, with the \
                same `AUTODIFF_KEEP` as the rest";
    (format!("it has been inlined into `{function}` ({file}:{line})"), help.to_owned())
}
