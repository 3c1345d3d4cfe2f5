//! Lists what code reads and writes, in enough detail to tell whether a step can be repeated.

use autodiff_ir::flow::closure;
use autodiff_ir::{Effect, Function, Marker, Op, Role, Type, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::memory::{Content, Object, Offsets};
use crate::points_to::PointsTo;
use crate::site::{Instance, Site};
use crate::touch::{Source, Touch, touch, touches_primal};

/// How far the computation of an address is followed.
const DEPTH: u32 = 12;

/// Who touches memory, which says whether the journal and the runtime can see it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Plain,
    Atomic,
    /// A function with a rule, or the rule.
    Rule,
    /// Formatting and I/O.
    Text,
    /// C code or assembly.
    Unseen,
}

pub struct Access {
    pub site: Site,
    pub pointer: Value,
    pub place: Content,
    pub bytes: Option<u64>,
    pub agent: Agent,
}

impl Access {
    pub fn meets(&self, other: &Access) -> bool {
        self.place.overlaps(self.bytes, &other.place, other.bytes)
    }

    /// The part of it that goes to the objects which pass `test`, if any does.
    pub fn within(&self, test: impl Fn(Object) -> bool) -> Option<Access> {
        let mut place = self.place.clone();
        place.targets.retain(|target| test(target.0));
        (!place.targets.is_empty()).then_some(Access { place, ..*self })
    }

    /// Whether the two surely have one address.
    pub fn is_at(&self, points_to: &PointsTo, other: &Access) -> bool {
        let function = points_to.instances.all[self.site.instance].function();
        self.site.instance == other.site.instance
            && are_alike(function, self.pointer, other.pointer, DEPTH)
    }
}

#[derive(Default)]
pub struct Effects {
    /// The reads that may decide what else is computed.
    pub reads: Vec<Access>,
    /// The other reads: what they find only goes back where it came from, or decides on a panic.
    /// Such are the reads of counters and of borrow flags.
    pub tallies: Vec<Access>,
    pub writes: Vec<Access>,
    /// The calls that may give another answer each time, such as those of a clock.
    pub inputs: Vec<Site>,
    pub does_io: bool,
}

impl Effects {
    pub fn of(points_to: &PointsTo, instances: impl Iterator<Item = Instance>) -> Self {
        let mut found = Effects::default();
        for instance in instances {
            let deciding = deciding_values(points_to, instance);
            for value in points_to.instances.all[instance].values() {
                found.add(points_to, Site { instance, value }, &deciding);
            }
        }
        found
    }

    fn add(&mut self, points_to: &PointsTo, site: Site, deciding: &FxHashSet<Value>) {
        let data = &points_to.instances.all[site.instance];
        let instruction = &data.function()[site.value];
        let agent = match instruction.op {
            _ if data.is_probe => Agent::Rule,
            Op::Load(access) | Op::Store(access) if !access.is_plain() => Agent::Atomic,
            Op::Opaque { .. } => Agent::Atomic,
            _ => Agent::Plain,
        };
        let access = |pointer, bytes, agent| Access {
            site,
            pointer,
            place: points_to.content(site.with(pointer)).clone(),
            bytes,
            agent,
        };
        let decides = deciding.contains(&site.value);
        match touch(data.function(), site.value) {
            _ if instruction.op.marker() == Some(Marker::Communicate) => self.inputs.push(site),
            Some(write) if let Some(Marker::Import(_)) = instruction.op.marker() => {
                self.writes.push(access(write.pointer(), write.extent().bytes, Agent::Unseen));
            }
            _ if !touches_primal(&instruction.op) => {}
            Some(Touch::Read { pointer, extent }) => {
                let list = if decides { &mut self.reads } else { &mut self.tallies };
                list.push(access(pointer, extent.bytes, agent));
            }
            Some(Touch::Write { pointer, extent, source, also_reads }) => {
                self.writes.push(access(pointer, extent.bytes, agent));
                if let Source::Memory(from) = source {
                    self.reads.push(access(from, extent.bytes, agent));
                } else if also_reads {
                    let list = if decides { &mut self.reads } else { &mut self.tallies };
                    list.push(access(pointer, extent.bytes, agent));
                }
            }
            // Its first run may add up the results of tasks in another order.
            None if data.role(site.value) == Some(Role::Tasks) => self.inputs.push(site),
            None if data.callees.contains_key(&site.value) => {}
            None => {
                let is_unknown =
                    matches!(instruction.op, Op::Opaque { effect: Effect::Unknown, .. });
                let Some(role) = data.role(site.value).or(is_unknown.then_some(Role::Bodiless))
                else {
                    return;
                };
                match role {
                    Role::Allocate { .. } | Role::Outside => {}
                    Role::Free { rust } | Role::Reallocate { rust } => {
                        let agent = if rust { agent } else { Agent::Unseen };
                        self.writes.push(access(instruction.args[0], None, agent));
                    }
                    Role::Inactive { writes } | Role::Formatting { writes } => {
                        self.add_unseen(points_to, site, Agent::Text, writes, decides);
                    }
                    _ => self.add_unseen(points_to, site, Agent::Unseen, u32::MAX, decides),
                }
            }
        }
    }

    /// Bit n of `writes` says that the call may write what argument n reaches.
    fn add_unseen(
        &mut self,
        points_to: &PointsTo,
        site: Site,
        agent: Agent,
        writes: u32,
        decides: bool,
    ) {
        let function = points_to.instances.function(site);
        let args = &function[site.value].args;
        let pointers = || (0..).zip(args).filter(|it| function[*it.1].ty == Type::POINTER);
        let is_written = |index: u32| writes >> index.min(31) & 1 == 1;
        let overwrites = pointers().any(|(index, _)| is_written(index));
        for (index, &pointer) in pointers() {
            let mut place = Content::default();
            for object in points_to.memory.reach(points_to.objects(site.with(pointer))) {
                place.join(&Content::pointer(object, Offsets::ANY));
            }
            let access = || Access { site, pointer, place: place.clone(), bytes: None, agent };
            self.reads.extend((decides || overwrites).then(access));
            self.writes.extend(is_written(index).then(access));
        }
        // Such are C's maths functions, and `memcmp`.
        let looks_pure = match agent {
            Agent::Text => !overwrites && pointers().next().is_some(),
            _ => args.iter().any(|&arg| function[arg].ty.width().is_some()),
        };
        self.inputs.extend((!looks_pure && (decides || overwrites)).then_some(site));
        self.does_io |= agent == Agent::Text && !args.is_empty();
    }
}

/// The values that may decide something other than a panic or the next value at their own address.
fn deciding_values(points_to: &PointsTo, instance: Instance) -> FxHashSet<Value> {
    let data = &points_to.instances.all[instance];
    let function = data.function();
    let mut pending: Vec<Value> = Vec::new();
    for &block in &data.graph.order {
        if data.graph.successors[block].len() != 1 {
            pending.extend(function[block].end.args());
        }
    }
    for value in data.values() {
        let instruction = &function[value];
        match (&instruction.op, &instruction.args[..]) {
            (Op::Store(_), &[address, stored]) => {
                pending.push(address);
                add_sources(function, stored, address, DEPTH, &mut pending);
            }
            (op, args) if matches!(op, Op::Load(_)) || op.has_effect() => pending.extend(args),
            _ => {}
        }
    }
    closure(pending, |it| function[it].args.iter().copied())
}

/// Adds what `value` is computed from, but for what was loaded from `address`.
fn add_sources(function: &Function, value: Value, address: Value, depth: u32, to: &mut Vec<Value>) {
    let instruction = &function[value];
    match instruction.op {
        Op::Load(_) if are_alike(function, instruction.args[0], address, DEPTH) => {}
        Op::Int(..) | Op::Math(..) | Op::Cast(..) | Op::Freeze | Op::Select | Op::IntCompare(_)
            if depth > 0 =>
        {
            for &arg in &instruction.args {
                add_sources(function, arg, address, depth / 2, to);
            }
        }
        _ => to.push(value),
    }
}

/// Whether two addresses are computed in one way.
fn are_alike(function: &Function, a: Value, b: Value, depth: u32) -> bool {
    let (first, second) = (&function[a], &function[b]);
    let is_comparable = match (&first.op, &second.op) {
        (Op::Load(_), Op::Load(_)) | (Op::Offset(_), Op::Offset(_)) => true,
        (op @ (Op::Constant(_) | Op::ThreadLocal(_)), other) => op == other,
        _ => false,
    };
    let mut pairs = first.args.iter().zip(&second.args);
    a == b
        || is_comparable && depth > 0 && pairs.all(|(&a, &b)| are_alike(function, a, b, depth - 1))
}

/// Whether an address is the same in every call of `step`, as long as the closure is.
pub fn is_fixed(points_to: &PointsTo, step: Instance, address: Site) -> bool {
    fn follow(points_to: &PointsTo, step: Instance, site: Site, depth: u32) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        let instances = &points_to.instances;
        let instruction = instances.instruction(site);
        match instruction.op {
            Op::Parameter(index) if site.instance == step => index == 0,
            Op::Parameter(index) => instances.all[site.instance].callers.iter().all(|&call| {
                let given = instances.instruction(call).args.get(index as usize);
                given.is_some_and(|&given| follow(points_to, step, call.with(given), depth))
            }),
            Op::Constant(_) | Op::ThreadLocal(_) | Op::Load(_) | Op::Offset(_) => {
                instruction.args.iter().all(|&arg| follow(points_to, step, site.with(arg), depth))
            }
            _ => false,
        }
    }
    follow(points_to, step, address, DEPTH)
}

/// Whether an instruction runs once in every call of `step`, or of a function that `step` repeats.
pub fn runs_once(points_to: &PointsTo, step: Instance, site: Site) -> bool {
    let is_inside = |&it: &Site| points_to.instances.callee(it) != Some(step);
    points_to.instances.chain(site).take_while(is_inside).all(|it| {
        let data = &points_to.instances.all[it.instance];
        let always_runs = |home| data.graph.dominates(home, data.code.exit);
        let is_repeated = it.instance == step && it != site;
        data.homes[it.value].is_some_and(always_runs) && data.depth(it.value) <= is_repeated.into()
    })
}

/// What the closure and the state of a replay reach.
pub fn given(points_to: &PointsTo, replay: Site) -> Vec<Object> {
    let args = &points_to.instances.instruction(replay).args;
    let roots = ["closure", "state"]
        .map(|it| points_to.content(replay.with(args[Marker::Replay.position(it)])));
    points_to.memory.reach(roots.into_iter().flat_map(|it| it.objects()))
}

/// The objects that these instances allocate.
pub fn made_in(points_to: &PointsTo, instances: &EntitySet<Instance>) -> EntitySet<Object> {
    let mut made = EntitySet::new();
    made.extend(
        points_to.allocated.iter().filter(|it| instances.contains(it.0.instance)).map(|it| *it.1),
    );
    made
}
