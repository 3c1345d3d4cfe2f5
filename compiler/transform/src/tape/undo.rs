//! Chooses the memory whose stores are undone, and says where its loads can then be repeated.
//!
//! The mirror of a block starts by undoing the block's stores, so it sees memory as it was when the
//! block began.

use autodiff_ir::flow::{Graph, Homes};
use autodiff_ir::{Block, Function, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::choice::{Planner, Source};
use crate::plan::Undoable;

/// Where the stores of one class stand.
struct Class<'a> {
    accesses: &'a Undoable,
    blocks: FxHashSet<Block>,
    /// The loads that follow one of the stores in their own block, and those that precede one.
    after_store: FxHashSet<Value>,
    before_store: FxHashSet<Value>,
}

#[derive(Default)]
pub struct Undo<'a> {
    classes: Vec<Class<'a>>,
    /// For each load of those classes: which, and whether undoing brings back what it read.
    loads: FxHashMap<Value, (usize, bool)>,
}

impl<'a> Class<'a> {
    fn new(accesses: &'a Undoable, function: &Function, homes: &Homes) -> Self {
        let stores: FxHashSet<Value> = accesses.stores.iter().copied().collect();
        let blocks: FxHashSet<Block> = stores.iter().filter_map(|&store| homes[store]).collect();
        let (mut after_store, mut before_store) = Default::default();
        for body in blocks.iter().map(|&block| &function[block].body) {
            let is_no_store = |value: &&Value| !stores.contains(value);
            FxHashSet::extend(&mut after_store, body.iter().skip_while(is_no_store).copied());
            FxHashSet::extend(
                &mut before_store,
                body.iter().rev().skip_while(is_no_store).copied(),
            );
        }
        Class { accesses, blocks, after_store, before_store }
    }
}

impl<'a> Undo<'a> {
    /// Undoes each class that makes the plan cheaper.
    pub fn choose(
        planner: Planner,
        undoable: &'a [Undoable],
        mut needed: Vec<Value>,
    ) -> (FxHashMap<Value, Source>, Undo<'a>) {
        let (mut undo, mut best) = (Undo::default(), planner.plan(&needed));
        for accesses in undoable {
            let class = Class::new(accesses, planner.function, planner.homes);
            let cost: u64 = accesses.stores.iter().map(|&store| planner.undo_cost(store)).sum();
            let (index, known) = (undo.classes.len(), needed.len());
            undo.loads
                .extend(accesses.loads.iter().map(|&(load, returns)| (load, (index, returns))));
            undo.classes.push(class);
            needed.extend(accesses.stores.iter().map(|&store| planner.function[store].args[0]));
            let is_reloadable = |load: Value| match undo.loads.get(&load) {
                Some(&(class, returns)) => {
                    returns && !undo.classes[class].after_store.contains(&load)
                }
                None => (planner.is_reloadable)(load),
            };
            let plan = Planner { is_reloadable: &is_reloadable, ..planner }.plan(&needed);
            if plan.cost + cost < best.cost {
                best = plan;
            } else {
                undo.loads.retain(|_, load| load.0 != index);
                undo.classes.pop();
                needed.truncate(known);
            }
        }
        (best.sources, undo)
    }

    /// The stores to undo, in the order in which to do so.
    pub fn stores(&self) -> impl Iterator<Item = Value> + '_ {
        self.classes.iter().flat_map(|class| class.accesses.stores.iter().rev().copied())
    }

    /// Whether `value` is a load that cannot be repeated in the mirror of `at`, or if there is no
    /// `at`, while memory is still being put back.
    pub fn loses(&self, value: Value, at: Option<Block>, homes: &Homes, graph: &Graph) -> bool {
        let Some(&(class, _)) = self.loads.get(&value) else { return false };
        let (class, Some(at), Some(home)) = (&self.classes[class], at, homes[value]) else {
            return true;
        };
        if at == home {
            return class.after_store.contains(&value);
        }
        !graph.between(home, at).is_disjoint(&class.blocks) || class.before_store.contains(&value)
    }
}
