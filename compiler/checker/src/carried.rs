//! What the checker is shown.

use autodiff_analysis::Instance;
use autodiff_ir::flow::Loop;
use autodiff_ir::{Block, Function, Value, Variable};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// A function that holds both sweeps, before and after the tape was added. Numbers stay the same.
pub struct Carried<'a> {
    pub instance: Instance,
    /// Here the reverse sweep names forward values as if it could see them.
    pub before: &'a Function,
    pub after: &'a Function,
    /// Each block of the reverse sweep, with the forward block that it mirrors.
    pub mirrors: Vec<(Block, Block)>,
    pub reverse_parameters: &'a [Value],
    /// Each loop's counter in the reverse sweep, with that in the forward sweep.
    pub counters: FxHashMap<Value, Value>,
    /// The loops whose mirror runs at the end of each iteration.
    pub eager: &'a EntitySet<Loop>,
    /// Holds the top of the tape.
    pub top: Variable,
    /// The forward load that each new load of the reverse sweep claims to repeat.
    pub reloads: FxHashMap<Value, Value>,
}

/// Each store of the reverse sweep that puts memory back, with the forward store that it undoes.
pub type Undone = FxHashMap<Value, Value>;
