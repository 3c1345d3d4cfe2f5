//! What generated derivatives call at run time.

/// The runtime's entry points, in the order that the engine expects.
#[repr(C)]
pub struct Table {}

/// The table that every thunk hands to the engine.
pub static TABLE: Table = Table {};
