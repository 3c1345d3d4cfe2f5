//! `Differentiable` for the types of the language, of `alloc` and of other crates.

mod collections;
mod containers;
mod foreign;
mod scalars;
mod tuples;
