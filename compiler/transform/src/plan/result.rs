//! What the plan says. Each step reads the fields above its own.

use autodiff_analysis::{Instance, Object, Site};
use autodiff_ir::{Block, Type, Value};
use autodiff_refusals::Deferred;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Plan {
    pub deferred: Deferred,
    /// The instances that get a derivative, the thunk first. The others run as they are.
    pub rewritten: EntitySet<Instance>,
    pub reversed: EntitySet<Instance>,
    /// The thunk's loops whose iterations are reversed one at a time, outer ones first.
    pub eager: Vec<EagerLoop>,
    pub forks: Forks,
    /// The loads that the reverse sweep may repeat.
    pub reloadable: FxHashSet<Site>,
    /// The calls that free memory which such a load reads.
    pub postponed: FxHashSet<Site>,
    /// The thunk's memory that the reverse sweep could put back as it goes.
    pub undoable: Vec<Undoable>,
}

/// The tasks that may run side by side.
#[derive(Default)]
pub struct Forks {
    pub all: Vec<Fork>,
    /// The instances that those run, if they have a reverse sweep.
    pub inside: EntitySet<Instance>,
    /// The objects to whose adjoints several tasks may add.
    pub shared: EntitySet<Object>,
}

pub struct Fork {
    pub tasks: Instance,
    /// Whether a task whose result is only summed can be reversed as soon as it has run.
    pub can_hurry: bool,
}

pub struct EagerLoop {
    pub header: Block,
    /// Those whose adjoints are known beforehand.
    pub sums: Vec<Sum>,
    pub scaled: Option<ScaledSum>,
    /// Whether an iteration gets twins or postpones frees, all of which can end with it.
    pub rewinds: bool,
}

/// A loop's only sum, which is reversed as if its adjoint were one.
pub struct ScaledSum {
    pub phi: Value,
    /// For each way in which an iteration can end with the sum: its last block, and the sum there.
    pub ends: Vec<(Block, Value)>,
    /// The values that are used after the loop. Each is the sum if the loop was left through one
    /// of these blocks, and otherwise a constant or unused. There are none if the loop has only one way out.
    pub leaving: Vec<(Value, Vec<Block>)>,
    /// The memory to whose adjoints the loop adds.
    pub objects: Vec<Object>,
}

/// One step from a sum towards the result. Its value can be computed before the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    Negate,
    Times(Value),
    Over(Value),
    /// A conversion from this type.
    From(Type),
}

#[derive(Clone, Debug)]
pub struct Sum {
    /// The sum before an iteration, and after it.
    pub phi: Value,
    pub total: Value,
    pub factors: Vec<Factor>,
    /// Where the result's seed is, and its type.
    pub seed: (Value, Type),
}

/// The accesses to one alias class.
#[derive(Default)]
pub struct Undoable {
    /// All of its loads, each with whether undoing `stores` brings back what it read.
    pub loads: Vec<(Value, bool)>,
    /// Those that may run after one of the loads, in order.
    pub stores: Vec<Value>,
}

impl Plan {
    pub fn eager_in(&self, instance: Instance) -> &[EagerLoop] {
        if instance == Instance::ROOT { &self.eager } else { &[] }
    }

    pub fn note(&self, site: Site) -> Option<String> {
        let eager = self.eager_in(site.instance);
        let mut sums = eager.iter().flat_map(|it| &it.sums);
        let mut scaled = eager.iter().flat_map(|it| &it.scaled);
        let mut stores = self.undoable.iter().flat_map(|it| &it.stores);
        let notes = [
            (self.reloadable.contains(&site), "can be loaded again"),
            (self.postponed.contains(&site), "frees when the call ends"),
            (sums.any(|sum| sum.phi == site.value), "is the sum of an eager loop"),
            (scaled.any(|sum| sum.phi == site.value), "is the sum of an eager loop, scaled later"),
            (
                site.instance == Instance::ROOT && stores.any(|&it| it == site.value),
                "can be undone",
            ),
        ];
        notes.into_iter().find(|note| note.0).map(|note| note.1.to_owned())
    }
}
