//! Copies instructions, so that the copies use each other where the originals did.

use rustc_hash::FxHashMap;

use crate::{Block, Function, Value};

/// What stands for each value. A value without an entry stands for itself.
#[derive(Clone, Default)]
pub struct Remap(pub FxHashMap<Value, Value>);

impl Remap {
    pub fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    pub fn apply(&self, values: &mut [Value]) {
        values.iter_mut().for_each(|value| *value = self.get(*value));
    }

    /// Has a new phi of `block`, with no operands yet, stand for each of `phis`.
    pub fn open_phis(&mut self, function: &mut Function, phis: &[Value], block: Block) {
        self.0.extend(phis.iter().map(|&it| (it, function.add_phi(block, function[it].ty, []))));
    }

    /// Appends a copy of each of `values` to `block`.
    pub fn copy(&mut self, function: &mut Function, values: &[Value], block: Block) {
        // A phi may use a later value, so all get their numbers first.
        self.0.extend(values.iter().map(|&it| (it, function.values.push(function[it].clone()))));
        for copy in values.iter().map(|&value| self.get(value)) {
            self.apply(&mut function[copy].args);
            function[block].body.push(copy);
        }
    }
}
