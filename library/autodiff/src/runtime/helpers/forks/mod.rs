//! Runs the tasks of a pool side by side, in both sweeps.
//!
//! Each thread that takes part has a *lane*: a context with a tape and twins of its own. In the reverse
//! sweep a lane undoes the tasks that it ran. Of the lanes that have read one place, one adds to its twin,
//! and the others to copies that are added when all are done.

mod access;
mod copies;
mod floats;
mod forward;
mod lane;
mod ledger;
mod pool;
mod queue;
mod reverse;

pub(super) use self::access::{
    claim, clear_lanes, free_twin, list_twin, move_shared, redeem, share, shift,
};
pub(super) use self::forward::fork;
pub(super) use self::reverse::{clear_shared, unfork};
