//! Facts about a program: where its pointers point, and what needs a derivative.
//!
//! Each analysis only reads the ones before it:
//!
//! 1. `points_to`: where pointers point, and which bytes an input can reach.
//! 2. `activity`: which of those can reach an output.
//! 3. `replay`: which memory the steps of a checkpoint need again. If that, or a skipped field,
//!    rules out a function that the library offered, all starts again without it.
//! 4. `shadow_layout`: whether each shadow holds derivatives or bytes.
//!
//! None of them can fail: in doubt a set is larger. Nothing here knows a partial derivative, the
//! tape, or the words of an error.

#![forbid(unsafe_code)]

mod activity;
mod aliases;
mod cells;
mod declining;
mod facts;
mod instance;
mod intrusions;
mod isolation;
mod memory;
mod operands;
mod ownership;
mod points_to;
mod print;
mod replay;
mod replicas;
mod shadow_layout;
mod site;
mod skipped;
mod threads;
mod touch;

pub use cells::Path;
pub use facts::{Analysis, Route, ShadowMemory};
pub use instance::InstanceData;
pub use intrusions::{is_intruding, may_write_pages};
pub use memory::{Floats, Object, Origin};
pub use operands::{Reading, moved_operands, readings};
pub use ownership::{borrows_kept, unclear_owners};
pub use points_to::{Obstacle, PointsTo};
pub use print::notes;
pub use replay::Doubt;
pub use replicas::{Holds, Run};
pub use shadow_layout::Form;
pub use site::{Instance, Site};
pub use skipped::left_to_user;
pub use threads::{Turn, returned_by_threads, shared_lock, turn};
pub use touch::{Source, Touch, touch, touches_primal};
