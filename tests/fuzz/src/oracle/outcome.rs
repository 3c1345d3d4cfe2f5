//! How the oracle turns a program down.

/// The program panics, runs too long, or has no derivative that all correct engines agree on.
#[derive(Debug)]
pub struct Invalid;

pub type Outcome<T> = Result<T, Invalid>;

pub fn require(holds: bool) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Invalid) }
}
