//! Finds what needs a derivative and how its shadow is kept.
