//! Names an instruction in one copy of its function.

use std::fmt;

use autodiff_ir::Value;
use cranelift_entity::entity_impl;

/// A copy of a function, for one calling context.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instance(u32);
entity_impl!(Instance, "instance");

impl Instance {
    /// The thunk.
    pub const ROOT: Instance = Instance(0);
}

/// An instruction of an instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub instance: Instance,
    pub value: Value,
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {}", self.value, self.instance)
    }
}

impl Site {
    /// Another value of the same instance.
    pub fn with(self, value: Value) -> Site {
        Site { value, ..self }
    }
}
