//! Rules for MPI, by its C names.
//!
//! The program's own messages stay as they are. Derivatives travel on a second communicator, the
//! *channel*, where no receive of the program's can meet them.
//!
//! - A rank that sends floats also sends a *note*, which says whether they are active. If so, forward
//!   mode sends their tangents at once, and reverse mode gets their adjoints back.
//! - Adjoints are sent from where the floats had arrived, without waiting, and are received where they
//!   had set out. That mirrors the order of cause and effect, so it cannot deadlock.
//! - A collective call on floats is a linear map. Every rank takes part in it or in its transpose,
//!   whatever is active there.
//!
//! Each exchange makes the call itself, and passes its derivatives, by further exchanges. Those are
//! what an enclosing derivative meets. Every `unsafe fn` here trusts its arguments as far as MPI does.

mod abi;
mod channel;
mod collectives;
mod datatypes;
mod ledger;
mod library;
mod messages;
mod names;
mod patterns;
mod reductions;
mod requests;
mod route;
mod unseen;
