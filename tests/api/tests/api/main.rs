//! Checks the public interface by its numbers and messages. One binary, since each link is slow.
//!
//! Most inputs are small integers, whose derivatives are exact in any order of summation.
//! A few modules are slow to optimise, and run only with debug assertions.

#![deny(warnings)]

mod addresses;
mod alignment;
mod batches;
mod borrowed;
mod callables;
mod checkpoints;
mod closures;
mod collections;
mod containers;
#[cfg(feature = "crates")]
mod crates;
mod dense_rules;
mod derived;
mod fallible;
mod foreign_fields;
mod forward;
mod holdings;
mod inactive;
mod locks;
mod lone_rules;
mod meaning;
mod nesting;
mod norm_rule;
mod operations;
mod parameters;
mod patterns;
#[cfg(debug_assertions)]
mod patterns_of_rules;
mod pieces;
mod places;
mod pullbacks;
mod reach;
#[cfg(debug_assertions)]
mod reflection_rules;
mod replays;
mod required_methods;
mod reverse;
mod roots;
mod rule_borrows;
mod rule_effects;
mod rule_failures;
mod rule_places;
mod rules;
mod scratch;
mod shapes;
mod skipped;
mod skipped_nested;
#[cfg(debug_assertions)]
mod sparse;
#[cfg(all(feature = "crates", debug_assertions))]
mod special_points;
#[cfg(debug_assertions)]
mod spectral_rules;
mod unwinding;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The message with which `action` panics.
#[track_caller]
fn panic_message<T>(action: impl FnOnce() -> T) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else { panic!("expected a panic") };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().expect("a textual panic").to_string(),
    }
}

/// Asserts that two lists differ only by rounding.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-11 * b.abs().max(1.0);
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(agree, "found {found:?}, expected {expected:?}");
}
