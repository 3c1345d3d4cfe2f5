//! Rules for calls that pass data to and from other processes. The rules for MPI are written with this.
//!
//! An [`Operation`](crate::Operation) is left out where nothing is active, and where its adjoints are
//! zero. An [`Exchange`] never is, since another process may wait for it. All that leaves through a
//! [`Port`] may matter to a result, and all that arrives may have a derivative.

mod contract;
mod floats;
mod port;
mod sweeps;

pub use contract::{Exchange, Ledger};
pub use port::{Arrived, Holds, Kind, Leaving, Meeting, Piece, Port};
pub use sweeps::exchange;
