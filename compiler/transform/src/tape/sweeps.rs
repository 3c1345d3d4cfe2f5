//! The two sweeps of a function, between which the tape carries values.

use autodiff_analysis::Instance;
use autodiff_ir::flow::Graph;
use autodiff_ir::{Block, Value, Variable};

use crate::job::Job;
use crate::mirror::Mirror;

pub struct Sweeps<'a> {
    pub job: &'a Job<'a>,
    pub instance: Instance,
    pub mirror: &'a Mirror<'a>,
    /// Those that only panic too.
    pub forward_blocks: &'a [Block],
    pub reverse: &'a Graph,
    /// That of the forward sweep.
    pub context: Value,
    /// The parameters of the reverse sweep, if it is a function of its own.
    pub given: &'a [Value],
    /// Holds the top of the tape.
    pub top: Variable,
}
