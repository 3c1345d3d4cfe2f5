//! The engine's SSA intermediate representation.
