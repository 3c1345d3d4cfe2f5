//! Finds where pointers may point and which bytes may hold a varied float.
//!
//! Every value and every cell of memory has a [`Content`], which only grows. An instruction is
//! looked at again when something that it reads has grown, and callees are lifted as calls are
//! found. The analysis ignores order and LLVM's types: bytes are floats because float arithmetic
//! or the boundary made them, and pointers because an allocation did.
//!
//! When in doubt a set is larger: that costs time, never correctness.

use std::collections::BTreeSet;

use autodiff_ir::{
    Call, Callee, Cast, Constant, Effect, Flags, Instruction, IntOp, Marker, Math, Op, Program,
    Role, Symbol, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::bits::byte_move;
use crate::content::{Content, Floats};
use crate::instance::{Instance, Instances, Site};
use crate::memory::{Cell, Extent, Memory, Object, Origin};
use crate::offsets::Offsets;
use crate::touch::{Source, Touch, run, touch};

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
}

impl Spread {
    pub fn run(
        program: &mut dyn Program,
        thunk: Symbol,
        shape_loops: bool,
    ) -> Result<Self, String> {
        let mut solver = Solver {
            found: Spread {
                instances: Instances::new(shape_loops),
                memory: Memory::new(),
                contents: PrimaryMap::new(),
                allocated: FxHashMap::default(),
                obstacles: FxHashMap::default(),
                exposed: FxHashMap::default(),
            },
            program,
            users: PrimaryMap::new(),
            readers: SecondaryMap::new(),
            subscriptions: FxHashSet::default(),
            symbols: FxHashMap::default(),
            raw: None,
            pending: BTreeSet::new(),
        };
        let root = solver.found.instances.resolve(solver.program, thunk, None)?;
        solver.index(root);
        for value in solver.found.instances.all[root].function().parameters.clone() {
            solver.grow(Site { instance: root, value }, &Content::foreign());
        }
        // Sweeping in order settles straight-line code in one pass.
        while let Some(mut site) = solver.pending.pop_first() {
            solver.visit(site);
            while let Some(next) = solver.pending.range(site..).next().copied() {
                solver.pending.remove(&next);
                site = next;
                solver.visit(site);
            }
        }
        Ok(solver.found)
    }

    pub fn content(&self, site: Site) -> &Content {
        &self.contents[site.instance][site.value]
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
    pending: BTreeSet<Site>,
}

impl Solver<'_> {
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

    fn address(&mut self, symbol: Symbol, offset: i64) -> Content {
        if self.program.role(symbol) == Role::MutableData {
            return Content::foreign();
        }
        let mut unread = Vec::new();
        let object = self.constant_object(symbol, &mut unread);
        while let Some((symbol, holder)) = unread.pop() {
            for pointee in self.program.pointees(symbol) {
                let content = match self.program.role(pointee.symbol) {
                    Role::MutableData => Content::foreign(),
                    _ => {
                        let target = self.constant_object(pointee.symbol, &mut unread);
                        Content::pointer(target, Offsets::exactly(pointee.offset))
                    }
                };
                self.found.memory.write(holder, Offsets::exactly(pointee.at as i64), 8, &content);
            }
        }
        Content::pointer(object, Offsets::exactly(offset))
    }

    fn constant_object(&mut self, symbol: Symbol, unread: &mut Vec<(Symbol, Object)>) -> Object {
        *self.symbols.entry(symbol).or_insert_with(|| {
            let object = self.found.memory.add(Origin::Constant(symbol), 1);
            if self.program.role(symbol) == Role::ConstantData {
                unread.push((symbol, object));
            }
            object
        })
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

    /// The content of an instruction that works in registers.
    fn compute(&self, site: Site, instruction: &Instruction) -> Content {
        let function = self.found.instances.all[site.instance].function();
        let moved = self.union(site, moved_operands(function, site.value));
        let (args, ty) = (&instruction.args, instruction.ty);
        let lane_bytes = |value: Value| function[value].ty.lane_bits() / 8;
        match instruction.op {
            Op::Math(..) => match ty.width() {
                Some(width) if !moved.floats.is_none() => Content::floats(Floats::of(width)),
                _ => Content::default(),
            },
            Op::Offset(_) if function.bits_of(args[0]) == Some(0) => moved,
            Op::Offset(flags) => {
                let distance = Offsets::of(function, args[1]);
                let distance = match flags.has(Flags::NO_UNSIGNED_WRAP) {
                    true => distance.within(0, None),
                    false => distance,
                };
                Content { floats: Floats::NONE, ..moved }.moved(distance)
            }
            Op::Int(op, flags) => match byte_move(function, site.value) {
                Some(grain) if op == IntOp::And => moved.cut(grain).moved(Offsets::ANY),
                Some(grain) => moved.cut(grain),
                None => {
                    let floats = moved.floats.edited();
                    // An exact quotient of addresses is a count, which leads nowhere.
                    let is_count = flags.has(Flags::EXACT) && op != IntOp::Or;
                    let addresses = if is_count { Content::default() } else { moved };
                    Content { floats, ..addresses.moved(Offsets::ANY) }
                }
            },
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend, _) => {
                let narrowest = ty.lane_bits().min(function[args[0]].ty.lane_bits());
                moved.cut(narrowest / 8 | u64::from(narrowest % 8 != 0))
            }
            Op::ByteSwap => moved.cut(1),
            Op::ExtractLane | Op::InsertLane | Op::Shuffle(_) => moved.cut(lane_bytes(args[0])),
            Op::Select if function[args[0]].ty.lanes.is_some() => moved.cut(lane_bytes(args[1])),
            _ => moved,
        }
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
            Source::Constants => Vec::new(),
        };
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

    fn visit_call(&mut self, site: Site, instruction: &Instruction, call: &Call) {
        let data = &self.found.instances.all[site.instance];
        let (args, is_dispatcher) = (&instruction.args, data.dispatch.is_some());
        if let Some(&callee) = data.callees.get(&site.value) {
            return self.bind(site, args, callee);
        }
        let callee = match call.callee {
            Callee::Marker(marker) => return self.visit_marker(site, args, marker),
            Callee::Indirect(_) if is_dispatcher => return self.find_targets(site, args),
            Callee::Indirect(template) => self.found.instances.add_dispatcher(site, call, template),
            Callee::Direct(symbol, _) if self.program.role(symbol) == Role::Defined => {
                match self.found.instances.resolve(self.program, symbol, Some(site)) {
                    Ok(callee) => callee,
                    Err(why) => {
                        let obstacle = Obstacle::Unliftable(symbol, why);
                        return self.visit_obstacle(site, instruction, obstacle);
                    }
                }
            }
            Callee::Direct(symbol, _) => return self.visit_special(site, instruction, symbol),
            Callee::Derived(_) | Callee::Runtime(_) => unreachable!("lifted code has no such call"),
        };
        if self.users.next_key() == callee {
            self.index(callee);
        }
        self.bind(site, args, callee);
    }

    fn bind(&mut self, site: Site, args: &[Value], callee: Instance) {
        let parameters = self.found.instances.all[callee].function().parameters.clone();
        for (value, &arg) in parameters.into_iter().zip(args) {
            self.grow(Site { instance: callee, value }, &self.content(site, arg));
        }
        self.grow_results(site, |solver, result| {
            let returned = solver.found.instances.returned_to(result);
            returned.map(|phi| solver.found.content(phi).clone()).unwrap_or_default()
        });
    }

    /// Looks at the call that a dispatcher makes when no target matches.
    fn find_targets(&mut self, site: Site, args: &[Value]) {
        let pointer = self.content(site, args[0]);
        let memory = &self.found.memory;
        let function_at = |object: Object| match memory.objects[object].origin {
            Origin::Constant(symbol) => Some(symbol),
            _ => None,
        };
        let mut targets: Vec<Symbol> = pointer.objects().filter_map(function_at).collect();
        let mut is_exhaustive = false;
        if pointer.objects().any(|object| object == Object::FOREIGN) {
            // A function that is given foreign memory alone, while nothing of ours has got there,
            // can only give back more of it. So it need not be found.
            let given = self.union(site, &args[1..]);
            let reach = memory.reach(given.objects().chain([Object::FOREIGN]));
            let is_ours =
                |&object: &Object| object != Object::FOREIGN && !memory.is_constant(object);
            is_exhaustive = !given.floats.is_none()
                || reach.iter().any(is_ours)
                || memory.holds_floats(Object::FOREIGN);
            self.subscribe(site, [Object::FOREIGN]);
            self.found.exposed.insert(site, vec![Object::FOREIGN]);
            self.grow_results(site, |_, _| Content::foreign());
        }
        let data = &mut self.found.instances.all[site.instance];
        let dispatch = data.dispatch.as_mut().expect("the caller checked");
        if is_exhaustive && !std::mem::replace(&mut dispatch.is_exhaustive, true) {
            targets.extend(self.program.possible_targets(dispatch.template));
        }
        let mut seen: FxHashSet<Symbol> = dispatch.targets.iter().copied().collect();
        targets.retain(|&to| seen.insert(to) && self.program.accepts(dispatch.template, to));
        if !targets.is_empty() {
            self.found.instances.add_targets(site.instance, &targets);
            self.index(site.instance);
        }
    }

    fn visit_marker(&mut self, site: Site, args: &[Value], marker: Marker) {
        let pointer = match marker {
            Marker::Adopt => self.allocate(site, Origin::Adopted(site), 1),
            Marker::Lend(width) | Marker::LendRaw(width) => {
                let pointer = match (marker, self.raw) {
                    (Marker::Lend(_), _) => self.allocate(site, Origin::Lent(site), width.bytes()),
                    (_, shared) => {
                        let memory = &mut self.found.memory;
                        let object = shared.unwrap_or_else(|| memory.add(Origin::LentRaw(site), 1));
                        self.raw = Some(object);
                        self.found.allocated.insert(site, object);
                        Content::pointer(object, Offsets::ZERO)
                    }
                };
                let content = Content::floats(Floats::of(width));
                self.write(
                    pointer.targets[0].0,
                    &Cell { offsets: Offsets::ANY, bytes: 1, content },
                );
                pointer
            }
            _ => {
                let function = self.found.instances.all[site.instance].function();
                let extent = run(function, args[1], 1, 1);
                let offsets = Offsets::pieces(1, extent.bytes);
                let cell = Cell { offsets, bytes: 1, content: Content::foreign() };
                return self.write_through(&self.content(site, args[0]), extent, &[cell]);
            }
        };
        self.grow_results(site, |_, _| pointer.clone());
    }

    /// Looks at a call to a function that is known by its role alone.
    fn visit_special(&mut self, site: Site, instruction: &Instruction, symbol: Symbol) {
        let args = &instruction.args;
        let result = match self.program.role(symbol) {
            Role::Allocate { rust, .. } => {
                let function = self.found.instances.all[site.instance].function();
                let align = if rust { function.bits_of(args[1]).unwrap_or(1) as u64 } else { 8 };
                self.allocate(site, Origin::Heap(site), align)
            }
            Role::Reallocate { rust: true } => self.content(site, args[0]),
            Role::Free { .. } | Role::Outside => return,
            Role::Inactive { writes } => {
                let is_written = |index: &usize| *index < 32 && writes >> index & 1 == 1;
                let written: Vec<_> = (0..args.len()).filter(is_written).map(|i| args[i]).collect();
                self.expose(site, &written, &Content::foreign());
                // A formatter may change a cell behind a shared reference, though not a pointer.
                let reach = self.found.memory.reach(self.union(site, args).objects());
                self.subscribe(site, reach.iter().copied());
                self.found.exposed.insert(site, reach);
                Content::foreign()
            }
            Role::Threading => {
                return self.visit_obstacle(site, instruction, Obstacle::Threading(symbol));
            }
            _ => return self.visit_obstacle(site, instruction, Obstacle::Bodiless(symbol)),
        };
        self.grow_results(site, |_, _| result.clone());
    }

    /// Lets unseen code put `content` anywhere that `args` reach.
    fn expose(&mut self, site: Site, args: &[Value], content: &Content) {
        let reach = self.found.memory.reach(self.union(site, args).objects());
        self.subscribe(site, reach.iter().copied());
        for object in reach {
            self.write(object, &Cell { offsets: Offsets::ANY, bytes: 1, content: content.clone() });
        }
    }

    fn visit_obstacle(&mut self, site: Site, instruction: &Instruction, obstacle: Obstacle) {
        let mut given = self.union(site, &instruction.args);
        // A foreign function cannot name our statics, but code that we failed to read can.
        if matches!(obstacle, Obstacle::Threading(_) | Obstacle::Unliftable(..)) {
            given.join(&Content::foreign());
        }
        let memory = &self.found.memory;
        let reach = memory.reach(given.objects());
        let is_varied = !given.floats.is_none() || reach.iter().any(|&at| memory.holds_floats(at));
        let mut output = Content::foreign();
        if is_varied {
            output.floats = Floats::ANY;
            self.found.obstacles.insert(site, obstacle);
        }
        self.subscribe(site, reach.iter().copied());
        self.expose(site, &instruction.args, &output);
        self.found.exposed.insert(site, reach);
        output.join(&given.moved(Offsets::ANY));
        self.grow_results(site, |_, _| output.clone());
    }
}

/// The operands of a register instruction whose derivatives reach its result.
pub fn moved_operands(function: &autodiff_ir::Function, value: Value) -> &[Value] {
    let args = &function[value].args;
    match function[value].op {
        Op::Math(Math::Round, ..) => &[],
        Op::Math(Math::PowI | Math::LdExp | Math::CopySign | Math::NextAfter, ..) => &args[..1],
        Op::Offset(_) if function.bits_of(args[0]) == Some(0) => &args[1..],
        Op::Int(IntOp::ShiftLeft | IntOp::ShiftRight | IntOp::ShiftRightSigned, _) => &args[..1],
        Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _) => &[],
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned, _) => &[],
        Op::Offset(_) | Op::ExtractLane => &args[..1],
        Op::InsertLane => &args[..2],
        Op::Select => &args[1..],
        Op::Math(..) | Op::Int(..) | Op::Cast(..) | Op::Phi(_) | Op::Shuffle(_) => args,
        Op::Freeze | Op::ByteSwap => args,
        _ => &[],
    }
}
