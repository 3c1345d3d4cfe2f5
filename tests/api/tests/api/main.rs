//! Checks the public interface by its numbers and messages. One binary, since each link is slow.
//!
//! Most inputs are small integers, whose derivatives are exact in any order of summation.

#![deny(warnings)]

mod closures;
mod containers;
#[cfg(feature = "crates")]
mod crates;
mod derived;
mod forward;
mod meaning;
mod nesting;
mod places;
mod reach;
mod reverse;
mod shapes;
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
