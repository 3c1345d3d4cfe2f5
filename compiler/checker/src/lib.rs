//! Checks a plan: whatever the reverse sweep reads was saved, or is rebuilt from memory that nobody
//! overwrote.
//!
//! The planner is hard, and this is meant to be easy. It sees a function before and after the tape
//! was added, and asks two questions:
//!
//! 1. [`check_values`]: does each operand of the reverse sweep now compute the forward value
//!    that it named before, if every repeated load finds what it found the first time?
//! 2. [`check_memory`]: can no write come between a load and its repetition?
//!
//! It must not know how the plan was made. It trusts the points-to analysis, that a mirror runs when
//! its block did, and that the tape's records are popped in the order opposite to their pushes.

#![forbid(unsafe_code)]

mod carried;
mod memory;
mod undoing;
mod values;

use autodiff_analysis::{Analysis, Site};

pub use crate::carried::Carried;
pub use crate::memory::{Reloaded, check_memory};

/// Checks one function, and adds what it loads again to `reloaded`.
pub fn check_values(
    analysis: &Analysis,
    carried: &Carried,
    reloaded: &mut Reloaded,
) -> Result<(), String> {
    let undone = values::check(analysis, carried)?;
    undoing::check(analysis, carried, &undone)?;
    let site = |value| Site { instance: carried.instance, value };
    reloaded.loads.extend(carried.reloads.values().copied().map(site));
    reloaded.undone.extend(undone.into_values().map(site));
    Ok(())
}
