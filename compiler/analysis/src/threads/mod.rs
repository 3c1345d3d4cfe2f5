//! What a derivative must know of threads: its own, and those that were there before.

mod answers;
mod sharing;
mod turns;

pub use self::answers::answers;
pub use self::sharing::{shared_lock, shared_objects};
pub use self::turns::{Turn, returned_by_threads, taking_turns, turn};
