//! The analyses' picture of memory: objects, offsets into them, and what their bytes may hold.

mod content;
mod objects;
mod offsets;
mod partition;

pub use content::{Content, Floats, Object};
pub use objects::{Cell, Extent, Memory, Origin};
pub use offsets::Offsets;
pub use partition::Partition;
