//! What the name and the signature of a global say, worked out once.

use autodiff_ir::Role;
use rustc_hash::FxHashMap;

use super::maths::{self, Known};
use super::{names, roles};
use crate::api::Node;

#[derive(Clone, Copy)]
pub struct Facts {
    pub role: Role,
    pub maths: Option<Known>,
    pub special: Option<Special>,
}

/// A function that this crate treats in a way of its own, whatever it is to the engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Destructor,
    /// It keeps a formatter in its result, as `debug_list` does.
    StartsBuilder,
    /// A dev build calls it before an unsafe function of std.
    PreconditionCheck,
    /// A dev build calls it for a pointer that is null or misaligned.
    BadPointer,
    /// It catches a panic, which its caller may pass on after cleaning up, as `thread::scope` does.
    Catch,
    /// One step of a checkpoint.
    Step,
    /// A part of the library's runtime.
    Runtime,
}

#[derive(Default)]
pub struct Catalog(FxHashMap<Node, Facts>);

impl Catalog {
    pub fn facts(&mut self, global: Node) -> Facts {
        *self.0.entry(global).or_insert_with(|| Facts {
            role: roles::of(global),
            maths: global.is_function().then(|| maths::recognise(global)).flatten(),
            special: global.is_function().then(|| special(global)).flatten(),
        })
    }

    /// The facts, if they have been asked for before.
    pub fn get(&self, global: Node) -> Option<Facts> {
        self.0.get(&global).copied()
    }
}

fn special(function: Node) -> Option<Special> {
    let path = names::path(&function.name());
    if !names::is_std(&function.name()) {
        if path == "autodiff::checkpoint::take_step" {
            return Some(Special::Step);
        }
        return path.starts_with("autodiff::runtime::").then_some(Special::Runtime);
    }
    match &*path {
        "core::ptr::drop_in_place" => Some(Special::Destructor),
        "std::panic::catch_unwind" | "std::panicking::catch_unwind" => Some(Special::Catch),
        "core::panicking::panic_misaligned_pointer_dereference"
        | "core::panicking::panic_null_pointer_dereference" => Some(Special::BadPointer),
        _ if path.ends_with("::precondition_check") => Some(Special::PreconditionCheck),
        _ => roles::starts_builder(function, &path).then_some(Special::StartsBuilder),
    }
}
