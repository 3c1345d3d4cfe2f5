//! The worklist of the points-to analysis. What a value or an object holds grows only through it, so
//! that whatever reads it is looked at again.

mod objects;
mod pending;
mod slots;
mod updates;

use std::collections::BTreeSet;

use autodiff_ir::{Instruction, Op, Symbol, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::pending::Pending;
use super::cloner::Cloner;
use super::result::PointsTo;
use crate::memory::{Cell, Content, Extent, Floats, Memory, Object, Offsets, Origin};
use crate::site::{Instance, Site};

/// The objects that stand for memory with a replica, until they are joined.
#[derive(Default)]
pub struct Pairs {
    /// What the pointer at each place of each read leads to.
    pub children: FxHashMap<(Site, u64), Object>,
    pub alone: EntitySet<Object>,
    /// Those that are given varied floats.
    pub written: EntitySet<Object>,
    /// The derivative's own objects that a rule is given.
    pub revealed: EntitySet<Object>,
}

pub struct Solver<'a> {
    pub found: PointsTo,
    pub cloner: Cloner<'a>,
    /// The paths of the allocations that give foreign memory.
    pub joined: &'a [Vec<Value>],
    /// The one object behind all differentiated raw pointers.
    pub raw: Option<Object>,
    /// Takes what probes write to memory that is not theirs.
    pub stash: Option<Object>,
    pub pairs: Pairs,
    users: PrimaryMap<Instance, SecondaryMap<Value, SmallVec<[Value; 2]>>>,
    readers: SecondaryMap<Object, Vec<Site>>,
    /// The objects among whose readers each site is, in order.
    subscriptions: FxHashMap<Site, Vec<Object>>,
    /// The instances in which a value may point to each object.
    holders: SecondaryMap<Object, FxHashSet<Instance>>,
    symbols: FxHashMap<Symbol, Object>,
    /// What each slot of the inner derivatives' tapes may hold, and who reads it.
    slots: FxHashMap<u32, (Content, BTreeSet<Site>)>,
    pending: Pending,
    current: Option<Site>,
}

impl<'a> Solver<'a> {
    pub fn new(cloner: Cloner<'a>) -> Self {
        let (found, raw, stash, users, readers, subscriptions, symbols, slots, pending, current) =
            Default::default();
        Solver {
            found,
            cloner,
            joined: &[],
            raw,
            stash,
            pairs: Pairs::default(),
            users,
            readers,
            subscriptions,
            holders: SecondaryMap::new(),
            symbols,
            slots,
            pending,
            current,
        }
    }

    /// Goes round in order, which settles straight-line code in one pass.
    pub fn next(&mut self) -> Option<Site> {
        self.current = self.pending.take_from(self.current);
        self.current
    }

    pub fn has_work(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn revisit(&mut self, site: Site) {
        self.pending.insert(site);
    }

    pub fn revisit_readers(&mut self, object: Object) {
        self.pending.extend(&self.readers[object]);
    }

    pub fn is_indexed(&self, instance: Instance) -> bool {
        self.users.is_valid(instance)
    }

    /// Learns the def-use chains of a new or changed instance, and queues its instructions.
    pub fn index(&mut self, instance: Instance) {
        if !self.is_indexed(instance) {
            self.users.push(SecondaryMap::new());
            self.found.contents.push(SecondaryMap::new());
        }
        let data = &self.found.instances.all[instance];
        let users = &mut self.users[instance];
        users.clear();
        for value in data.values() {
            data.function()[value].args.iter().for_each(|&arg| users[arg].push(value));
            self.pending.insert(Site { instance, value });
        }
        let is_used_constant = |(value, instruction): &(Value, &Instruction)| {
            matches!(instruction.op, Op::Constant(_)) && !users[*value].is_empty()
        };
        let constants = data.function().values.iter().filter(is_used_constant);
        self.pending.extend(constants.map(|(value, _)| Site { instance, value }));
    }

    pub fn content(&self, site: Site, value: Value) -> Content {
        self.found.content(site.with(value)).clone()
    }

    pub fn grow(&mut self, site: Site, content: &Content) {
        let data = &self.found.instances.all[site.instance];
        let without_floats;
        let content = if data.code.is_inactive {
            without_floats = Content { floats: Floats::NONE, ..content.clone() };
            &without_floats
        } else {
            content
        };
        let is_too_small = data.function()[site.value].ty.lane_bits() < 8;
        let known = &mut self.found.contents[site.instance][site.value];
        let count = known.targets.len();
        if is_too_small || !known.join(content) {
            return;
        }
        if known.targets.len() > count {
            content.objects().for_each(|it| _ = self.holders[it].insert(site.instance));
        }
        let users = &self.users[site.instance][site.value];
        self.pending.extend(users.iter().map(|&user| site.with(user)));
        if data.code.returned().contains(&site.value) {
            self.pending.extend(&data.callers);
        }
    }

    /// Adds to each result of a call or an opaque instruction.
    pub fn grow_results(&mut self, site: Site, mut content: impl FnMut(&Self, Site) -> Content) {
        for result in self.users[site.instance][site.value].clone() {
            let content = content(self, site.with(result));
            self.grow(site.with(result), &content);
        }
    }

    pub fn subscribe(&mut self, site: Site, objects: impl IntoIterator<Item = Object>) {
        let known = self.subscriptions.entry(site).or_default();
        for object in objects {
            if let Err(at) = known.binary_search(&object) {
                known.insert(at, object);
                self.readers[object].push(site);
            }
        }
    }

    pub fn read(&mut self, site: Site, pointer: &Content, extent: Extent) -> Content {
        self.subscribe(site, pointer.objects());
        self.found.memory.read_often(pointer, extent)
    }

    /// Writes at any offset.
    pub fn write(&mut self, object: Object, content: &Content) {
        self.write_at(object, Offsets::ANY, 1, content);
    }

    fn write_at(&mut self, object: Object, offsets: Offsets, bytes: u64, content: &Content) {
        let is_probing = self.current.is_some_and(|site| self.found.instances.is_probe(site));
        if let Some(stash) = self.stash.filter(|_| is_probing && !self.found.is_of_probe(object)) {
            return self.write_at(stash, Offsets::ZERO, 1, content);
        }
        if let Origin::Paired(_) = self.found.memory.objects[object].origin {
            return self.write_paired(object, content);
        }
        let is_slotted = self.current.and_then(|site| self.slot(site)).is_some();
        let write = if is_slotted { Memory::write_cell } else { Memory::write };
        let memory = &mut self.found.memory;
        if !memory.is_constant(object) && write(memory, object, offsets, bytes, content) {
            self.revisit_readers(object);
        }
    }

    /// All paired objects may be the same bytes, so one of them keeps the pointers that any is given.
    fn write_paired(&mut self, object: Object, content: &Content) {
        self.pairs.written.extend((!content.floats.is_none()).then_some(object));
        let (hub, memory) = (self.found.replicas.paired, &mut self.found.memory);
        let hub = hub.expect("it is made before any other");
        let mut kept = Content { floats: Floats::NONE, ..content.clone() };
        kept.targets.retain(|it| {
            self.pairs.alone.contains(it.0)
                || !matches!(memory.objects[it.0].origin, Origin::Paired(_))
        });
        if memory.write(hub, Offsets::ANY, 1, &kept) {
            self.revisit_readers(hub);
        }
    }

    /// Writes cells whose offsets count from wherever `pointer` leads.
    pub fn write_through(&mut self, pointer: &Content, extent: Extent, cells: &[Cell]) {
        for &target in &pointer.targets {
            let grain = self.found.memory.grain(target, extent);
            for cell in cells {
                let is_cut = cell.content.floats.is_cut_by(grain);
                let cut = is_cut.then(|| cell.content.clone().cut(grain));
                let content = cut.as_ref().unwrap_or(&cell.content);
                let mut write = |(offsets, bytes): (Offsets, u64)| {
                    self.write_at(target.0, target.1.plus(offsets), bytes, content);
                };
                match cell.offsets.apart(cell.bytes, target.1) {
                    Some(pieces) => pieces.for_each(write),
                    None => write((cell.offsets, cell.bytes)),
                }
            }
        }
    }

    pub fn allocate(&mut self, site: Site, origin: Origin, align: u64) -> Content {
        let memory = &mut self.found.memory;
        let object = *self.found.allocated.entry(site).or_insert_with(|| memory.add(origin, align));
        Content::pointer(object, Offsets::ZERO)
    }

    pub fn union(&self, site: Site, values: &[Value]) -> Content {
        let mut union = Content::default();
        values.iter().for_each(|&value| _ = union.join(self.found.content(site.with(value))));
        union
    }
}
