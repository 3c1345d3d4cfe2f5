//! Reads functions and programs from text. `docs/filetests.md` gives the grammar.
//!
//! An entity is spelled with its number, as printing does, and then keeps it. Or it has a name, and
//! gets a number above all that are spelled out. What printing always writes may be left out where
//! it follows from the rest.

mod function;
mod line;
mod listing;
mod literal;
mod operation;
mod scope;
