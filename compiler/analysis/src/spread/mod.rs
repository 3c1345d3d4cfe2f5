//! Finds where pointers may point and which bytes may hold a varied float.
//!
//! Every value and every cell of memory has a [`Content`], which only grows. An instruction is
//! looked at again when something that it reads has grown, and callees are lifted as calls are
//! found. The analysis ignores order and LLVM's types: bytes are floats because float arithmetic
//! or the boundary made them, and pointers because an allocation did.
//!
//! When in doubt a set is larger: that costs time, never correctness.

mod calls;
mod objects;
mod probes;
mod registers;

use std::collections::BTreeSet;

use autodiff_ir::{Constant, Effect, Instruction, Marker, Op, Program, Symbol, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::registers::moved_operands;
use crate::Options;
use crate::content::{Content, Floats};
use crate::instance::{Instance, Instances, Site};
use crate::memory::{Cell, Extent, Memory, Object, Origin};
use crate::offsets::Offsets;
use crate::touch::{Source, Touch, touch};

/// Code whose effects the engine cannot follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Bodiless(Symbol),
    Unliftable(Symbol, String),
    Threading(Symbol),
    /// Inline assembly or an unknown intrinsic.
    Opaque,
}

/// The result of the analysis.
pub struct Spread {
    pub instances: Instances,
    pub memory: Memory,
    contents: PrimaryMap<Instance, SecondaryMap<Value, Content>>,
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
}

impl Spread {
    pub fn run(program: &mut dyn Program, thunk: Symbol, options: Options) -> Result<Self, String> {
        let mut solver = Solver {
            found: Spread {
                instances: Instances::new(options),
                memory: Memory::new(),
                contents: PrimaryMap::new(),
                allocated: FxHashMap::default(),
                obstacles: FxHashMap::default(),
                exposed: FxHashMap::default(),
                replays: BTreeSet::new(),
                probes: FxHashMap::default(),
            },
            program,
            users: PrimaryMap::new(),
            readers: SecondaryMap::new(),
            subscriptions: FxHashSet::default(),
            symbols: FxHashMap::default(),
            raw: None,
            stash: None,
            is_probing: false,
            pending: BTreeSet::new(),
        };
        let root = solver.found.instances.resolve(solver.program, thunk, None)?;
        solver.index(root);
        for value in solver.found.instances.all[root].function().parameters.clone() {
            solver.grow(Site { instance: root, value }, &Content::foreign());
        }
        solver.settle();
        while solver.start_probes() {
            solver.settle();
        }
        let (instances, objects) = (&solver.found.instances, solver.found.memory.objects.len());
        tracing::info!(
            instances = instances.all.len(),
            instructions = instances.sites().count(),
            objects
        );
        Ok(solver.found)
    }

    pub fn content(&self, site: Site) -> &Content {
        &self.contents[site.instance][site.value]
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

struct Solver<'a> {
    found: Spread,
    program: &'a mut dyn Program,
    users: PrimaryMap<Instance, SecondaryMap<Value, SmallVec<[Value; 2]>>>,
    readers: SecondaryMap<Object, Vec<Site>>,
    subscriptions: FxHashSet<(Object, Site)>,
    symbols: FxHashMap<Symbol, Object>,
    raw: Option<Object>,
    /// Takes what probes write to memory that is not theirs.
    stash: Option<Object>,
    is_probing: bool,
    pending: BTreeSet<Site>,
}

impl Solver<'_> {
    /// Sweeps in order, which settles straight-line code in one pass.
    fn settle(&mut self) {
        let mut last = None;
        while let Some(site) = last
            .and_then(|last: Site| self.pending.range(last..).next().copied())
            .or_else(|| self.pending.first().copied())
        {
            self.pending.remove(&site);
            self.is_probing = self.found.instances.all[site.instance].is_probe;
            self.visit(site);
            self.limit_targets(site);
            last = Some(site);
        }
    }

    /// Learns the def-use chains of a new or changed instance, and queues its instructions.
    fn index(&mut self, instance: Instance) {
        if self.users.next_key() == instance {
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

    fn content(&self, site: Site, value: Value) -> Content {
        self.found.content(site.with(value)).clone()
    }

    fn grow(&mut self, site: Site, content: &Content) {
        let data = &self.found.instances.all[site.instance];
        let without_floats;
        let content = if data.code.is_inactive {
            without_floats = Content { floats: Floats::NONE, ..content.clone() };
            &without_floats
        } else {
            content
        };
        let is_too_small = data.function()[site.value].ty.lane_bits() < 8;
        if is_too_small || !self.found.contents[site.instance][site.value].join(content) {
            return;
        }
        let users = &self.users[site.instance][site.value];
        self.pending.extend(users.iter().map(|&user| site.with(user)));
        if data.code.returned().contains(&site.value) {
            self.pending.extend(&data.callers);
        }
    }

    /// Adds to each result of a call or an opaque instruction.
    fn grow_results(&mut self, site: Site, mut content: impl FnMut(&Self, Site) -> Content) {
        for result in self.users[site.instance][site.value].clone() {
            let content = content(self, site.with(result));
            self.grow(site.with(result), &content);
        }
    }

    fn subscribe(&mut self, site: Site, objects: impl IntoIterator<Item = Object>) {
        for object in objects {
            if self.subscriptions.insert((object, site)) {
                self.readers[object].push(site);
            }
        }
    }

    fn read(&mut self, site: Site, pointer: &Content, extent: Extent) -> Content {
        self.subscribe(site, pointer.objects());
        self.found.memory.read(pointer, extent)
    }

    fn write(&mut self, object: Object, cell: &Cell) {
        if let Some(stash) =
            self.stash.filter(|_| self.is_probing && !self.found.is_of_probe(object))
        {
            return self.write(stash, &Cell { offsets: Offsets::ZERO, bytes: 1, ..cell.clone() });
        }
        let memory = &mut self.found.memory;
        if !memory.is_constant(object)
            && memory.write(object, cell.offsets, cell.bytes, &cell.content)
        {
            self.pending.extend(&self.readers[object]);
        }
    }

    /// Writes cells whose offsets count from wherever `pointer` leads.
    fn write_through(&mut self, pointer: &Content, extent: Extent, cells: &[Cell]) {
        for &target in &pointer.targets {
            let grain = self.found.memory.grain(target, extent);
            for cell in cells {
                let (offsets, content) = (target.1.plus(cell.offsets), cell.content.clone());
                self.write(
                    target.0,
                    &Cell { offsets, bytes: cell.bytes, content: content.cut(grain) },
                );
            }
        }
    }

    fn allocate(&mut self, site: Site, origin: Origin, align: u64) -> Content {
        let memory = &mut self.found.memory;
        let object = *self.found.allocated.entry(site).or_insert_with(|| memory.add(origin, align));
        Content::pointer(object, Offsets::ZERO)
    }

    fn visit(&mut self, site: Site) {
        let function = self.found.instances.all[site.instance].function();
        let instruction = function[site.value].clone();
        if let Some(touch) = touch(function, site.value) {
            return self.visit_access(site, &instruction, touch);
        }
        let content = match &instruction.op {
            Op::Constant(Constant::Address(symbol, offset)) => self.address(*symbol, *offset),
            Op::Constant(Constant::Opaque(_)) | Op::ThreadLocal(_) => Content::foreign(),
            Op::Stack { align, .. } => self.allocate(site, Origin::Stack(site), *align),
            Op::Call(call) => return self.visit_call(site, &instruction, call),
            Op::Opaque { effect: Effect::Unknown, .. } => {
                return self.visit_obstacle(site, &instruction, Obstacle::Opaque);
            }
            Op::Opaque { effect: Effect::Pure, .. } => {
                let mut mixed = self.union(site, &instruction.args).moved(Offsets::ANY);
                mixed.floats = mixed.floats.edited();
                return self.grow_results(site, |_, _| mixed.clone());
            }
            _ => self.compute(site, &instruction),
        };
        self.grow(site, &content);
    }

    fn union(&self, site: Site, values: &[Value]) -> Content {
        let mut union = Content::default();
        values.iter().for_each(|&value| _ = union.join(self.found.content(site.with(value))));
        union
    }

    fn visit_access(&mut self, site: Site, instruction: &Instruction, touch: Touch) {
        let (pointer, extent) = (self.content(site, touch.pointer()), touch.extent());
        let Touch::Write { source, also_reads, .. } = touch else {
            let found = self.read(site, &pointer, extent);
            return self.grow(site, &found);
        };
        let whole = |content| {
            vec![Cell { offsets: Offsets::ZERO, bytes: extent.bytes.unwrap_or(1), content }]
        };
        let mut cells = match source {
            Source::Value(value) => whole(self.content(site, value)),
            Source::Memory(from) => self.cells_behind(site, from, extent),
            Source::Inputs(width) => vec![Cell {
                offsets: Offsets::pieces(width.bytes(), extent.bytes),
                bytes: width.bytes(),
                content: Content::floats(Floats::of(width)),
            }],
            Source::Constants if instruction.op.marker() == Some(Marker::Overwritten) => {
                vec![Cell {
                    offsets: Offsets::pieces(1, extent.bytes),
                    bytes: 1,
                    content: Content::foreign(),
                }]
            }
            Source::Constants => Vec::new(),
        };
        if self.found.instances.is_inactive(site) {
            cells.iter_mut().for_each(|cell| cell.content.floats = Floats::NONE);
        }
        if also_reads {
            let old = self.read(site, &pointer, extent);
            self.grow_results(site, |_, _| old.clone());
            if let Op::Opaque { effect: Effect::Update, .. } = instruction.op {
                let new = &mut cells[0].content;
                new.join(&old);
                *new = Content { floats: new.floats.edited(), ..new.clone().moved(Offsets::ANY) };
            }
        }
        self.write_through(&pointer, extent, &cells);
    }

    /// The cells that a copy picks up, with offsets that count from its start.
    fn cells_behind(&mut self, site: Site, from: Value, extent: Extent) -> Vec<Cell> {
        let from = self.content(site, from);
        self.subscribe(site, from.objects());
        let memory = &self.found.memory;
        let last = extent.bytes.map(|bytes| bytes.min(i64::MAX as u64) as i64 - 1);
        let mut cells: Vec<Cell> = Vec::new();
        for &target in &from.targets {
            for cell in memory.cells_at(target, extent.bytes) {
                let grain = memory.grain(target, extent);
                // An aligned word cannot hang over the start of an aligned copy.
                let is_inside = grain.min(cell.offsets.alignment()) >= cell.bytes;
                let overhang = if is_inside { 0 } else { cell.bytes as i64 - 1 };
                let offsets = cell.offsets.minus(target.1).within(-overhang, last);
                let content = cell.content.clone().cut(grain);
                match cells.iter_mut().find(|c| c.offsets == offsets && c.bytes == cell.bytes) {
                    Some(same) => _ = same.content.join(&content),
                    None => cells.push(Cell { offsets, bytes: cell.bytes, content }),
                }
            }
        }
        cells
    }
}
