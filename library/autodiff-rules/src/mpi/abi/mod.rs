//! What `mpi.h` says, for each of the two families of libraries.

// Both are compiled, so that both are checked.
#![allow(dead_code)]

mod mpich;
mod open_mpi;

#[cfg(not(feature = "open_mpi"))]
pub use mpich::*;
#[cfg(feature = "open_mpi")]
pub use open_mpi::*;
