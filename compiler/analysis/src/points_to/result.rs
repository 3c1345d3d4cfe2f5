//! What the points-to analysis finds.

use std::collections::BTreeSet;

use autodiff_ir::{IntOp, Op, Symbol, Type, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::holdings::Holding;
use crate::instance::Instances;
use crate::memory::{Content, Extent, Floats, Memory, Object, Origin};
use crate::replicas::Replicas;
use crate::site::{Instance, Site};

/// Code whose effects the engine cannot follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Bodiless(Symbol),
    Unliftable(Symbol, String),
    Threading(Symbol),
    Messaging(Symbol),
    /// Inline assembly or an unknown intrinsic.
    Opaque,
}

/// It is empty unless the function may leave something varied behind a guard.
#[derive(Default)]
pub struct Guards {
    /// The atomic instructions on open memory, and whether what each guards may be varied.
    pub atomics: FxHashMap<Site, bool>,
    /// The instructions that may read guarded memory.
    pub reads: FxHashSet<Site>,
}

#[derive(Default)]
pub struct PointsTo {
    pub instances: Instances,
    pub memory: Memory,
    pub(super) contents: PrimaryMap<Instance, SecondaryMap<Value, Content>>,
    /// The object that each allocating instruction makes.
    pub allocated: FxHashMap<Site, Object>,
    /// The obstacles that a varied float can reach.
    pub obstacles: FxHashMap<Site, Obstacle>,
    /// The objects that each call to unseen code may write.
    pub exposed: FxHashMap<Site, Vec<Object>>,
    /// The calls of the `replay` marker.
    pub replays: BTreeSet<Site>,
    /// The calls of code outside that are looked into.
    pub probes: FxHashMap<Site, Instance>,
    /// The instances whose outside code does only what their markers declare.
    pub operations: EntitySet<Instance>,
    /// Where the function may wait for a thread that is not followed, and that can reach a varied float.
    pub waits: Vec<Site>,
    pub guards: Guards,
    /// Whether the `trace` marker was met.
    pub is_traced: bool,
    pub replicas: Replicas,
    /// The thunk's `Const` references, and the objects that were taken out of foreign memory for them.
    pub(crate) holdings: Vec<Holding>,
    pub(super) held: FxHashSet<Object>,
}

impl PointsTo {
    pub fn content(&self, site: Site) -> &Content {
        &self.contents[site.instance][site.value]
    }

    /// Whether a thread that is not followed may compute with a varied float, and hand back the result.
    pub fn may_get_answer(&self) -> bool {
        !self.waits.is_empty() || !self.guards.reads.is_empty()
    }

    /// Whether a probe allocated the object.
    pub fn is_of_probe(&self, object: Object) -> bool {
        matches!(self.memory.objects[object].origin, Origin::Stack(site) | Origin::Heap(site)
            if self.instances.all[site.instance].is_probe)
    }

    pub fn objects(&self, pointer: Site) -> impl Iterator<Item = Object> + '_ {
        self.content(pointer).objects()
    }

    /// The objects that a write through `pointer` may change, under any of their names.
    pub fn changed_through(&self, pointer: Site) -> impl Iterator<Item = Object> + '_ {
        self.objects(pointer).flat_map(|it| self.alias_of(it).into_iter().chain([it]))
    }

    fn alias_of(&self, object: Object) -> Option<Object> {
        self.replicas.alias_of(object).or(self.held.contains(&object).then_some(Object::FOREIGN))
    }

    /// Whether some bytes behind one pointer may be among those that are written behind another.
    pub fn may_change(
        &self,
        (read, bytes): (Site, u64),
        (written, length): (Site, Option<u64>),
    ) -> bool {
        let mut aliases = self.objects(written).filter_map(|it| self.alias_of(it));
        self.content(read).targets.is_empty()
            || self.content(read).overlaps(Some(bytes), self.content(written), length)
            || aliases.any(|alias| self.objects(read).any(|it| it == alias))
    }

    pub(crate) fn held_by(&self, holding: &Holding) -> impl Iterator<Item = Object> {
        let made = |&value| self.allocated.get(&Site { instance: Instance::ROOT, value }).copied();
        holding.calls.iter().filter_map(made)
    }

    pub fn may_be_foreign(&self, pointer: Site) -> bool {
        self.objects(pointer).any(|object| object == Object::FOREIGN)
    }

    /// Whether an instruction only adds one to a word from foreign memory, or takes one, as for a borrow
    /// flag. That counts as a move: if the word is a float after all, its slope stays as it is.
    pub fn is_tally(&self, site: Site) -> bool {
        let function = self.instances.function(site);
        matches!(function.parts(site.value), (Op::Int(IntOp::Add | IntOp::Sub, _), &[word, step])
            if function[word].ty == Type::word()
                && matches!(function.signed_of(step), Some(1 | -1))
                && self.objects(site.with(word)).eq([Object::FOREIGN]))
    }

    /// What a copy or an output may find behind a pointer.
    pub fn read(&self, pointer: Site, extent: Extent) -> Content {
        let mut found = self.memory.read(self.content(pointer), extent);
        if self.instances.is_inactive(pointer) {
            found.floats = Floats::NONE;
        }
        found
    }
}
