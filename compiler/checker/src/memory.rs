//! Shows that no write can follow a load that is repeated, unless it is undone.
//!
//! For each object, it walks backward from every write, through callers too, and must not meet such a
//! load. One object stands for all that a line allocates, so the walk also follows the write's
//! pointer. It ends where that was allocated, and passes a load whose pointer is older than that.
//! Once it has gone back over the end of an eager iteration, the loads of that loop are behind it.

use std::collections::BTreeMap;

use autodiff_analysis::{Analysis, Instance, Object, Origin, Site, left_to_user};
use autodiff_ir::{Block, Function, Marker, Op, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

/// The loads that the reverse sweep repeats, and the stores that it undoes.
#[derive(Default)]
pub struct Reloaded {
    pub(crate) loads: FxHashSet<Site>,
    pub(crate) undone: FxHashSet<Site>,
}

impl Reloaded {
    /// Notes an instruction whose first operand leads to memory that is read again by other code.
    pub fn add(&mut self, reader: Site) {
        self.loads.insert(reader);
    }
}

/// A point of the walk: just before an instruction of a block, or at its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Point {
    instance: Instance,
    block: Block,
    position: usize,
    /// What the write's pointer comes from, while that may still be a new allocation.
    written: Option<Value>,
    /// Once a load has been passed: that, and what its pointer comes from.
    read: Option<(Value, Value)>,
    /// The header of the eager loop that the walk is in, if it came in by the end of an iteration.
    reversed: Option<Block>,
}

struct Walk<'a> {
    analysis: &'a Analysis,
    eager: &'a [Block],
    positions: SecondaryMap<Instance, SecondaryMap<Value, usize>>,
}

/// Checks the loads of all functions. The `postponed` calls free nothing until the end.
/// The thunk's loops with the `eager` headers are reversed an iteration at a time.
pub fn check_memory(
    analysis: &Analysis,
    reloaded: &Reloaded,
    postponed: &FxHashSet<Site>,
    eager: &[Block],
) -> Result<(), String> {
    let (points_to, instances) = (&analysis.points_to, &analysis.points_to.instances);
    let mut loads = BTreeMap::<Object, FxHashSet<Site>>::new();
    for &load in &reloaded.loads {
        let objects = points_to.objects(instances.arg(load, 0));
        objects
            .filter(|&it| !points_to.memory.is_constant(it))
            .for_each(|it| _ = loads.entry(it).or_default().insert(load));
    }
    let mut walk = Walk { analysis, eager, positions: SecondaryMap::new() };
    for (instance, data) in instances.all.iter().filter(|_| !loads.is_empty()) {
        let (function, positions) = (data.function(), &mut walk.positions[instance]);

        for body in data.graph.order.iter().map(|&block| &function[block].body) {
            body.iter().enumerate().for_each(|(position, &value)| positions[value] = position);
        }
    }
    let mut writes = SecondaryMap::<Object, Vec<Point>>::new();
    let takes_effect = |site: &Site| {
        !loads.is_empty() && !reloaded.undone.contains(site) && !postponed.contains(site)
    };
    for site in instances.sites().filter(takes_effect) {
        let (pointer, objects) = walk.written_by(site);
        objects.into_iter().for_each(|object| writes[object].push(walk.before(site, pointer)));
    }
    let users = analysis.options.is_split.then(|| left_to_user(points_to));
    for (&object, loads) in &loads {
        // Memory is as good as overwritten when its frame ends, or when the user gets it back.
        let ends: Vec<Instance> = match points_to.memory.objects[object].origin {
            Origin::Stack(site) if !analysis.shares_frame(site.instance) => vec![site.instance],
            Origin::Merged => analysis.replays.steps.iter().chain([Instance::ROOT]).collect(),
            _ => Vec::new(),
        };
        let is_users = users.as_ref().is_some_and(|users| users.contains(&object));
        for instance in ends.into_iter().chain(is_users.then_some(Instance::ROOT)) {
            let (data, (written, read)) = (analysis.instance(instance), (None, None));
            let (block, position) = (data.code.exit, data.function()[data.code.exit].body.len());
            writes[object].push(Point { instance, block, position, written, read, reversed: None });
        }
        if let Some(load) = walk.meets(std::mem::take(&mut writes[object]), loads) {
            return Err(format!("{object} may be overwritten after {load:?}, which is repeated"));
        }
    }
    Ok(())
}

/// A pointer without the offsets that were added to it. An offset from null is an address itself.
fn base(function: &Function, mut pointer: Value) -> Value {
    while let Op::Offset(_) = function[pointer].op
        && function.bits_of(function[pointer].args[0]) != Some(0)
    {
        pointer = function[pointer].args[0];
    }
    pointer
}

impl Walk<'_> {
    fn before(&self, site: Site, pointer: Option<Value>) -> Point {
        let (homes, positions) =
            (&self.analysis.instance(site.instance).homes, &self.positions[site.instance]);
        let block = homes[site.value].expect("only instructions that run are listed");
        let written = pointer.map(|it| base(self.analysis.points_to.instances.function(site), it));
        Point {
            instance: site.instance,
            block,
            position: positions[site.value],
            written,
            read: None,
            reversed: None,
        }
    }

    /// The pointer through which an instruction writes, if it has just one, and what it may write.
    fn written_by(&self, site: Site) -> (Option<Value>, Vec<Object>) {
        let points_to = &self.analysis.points_to;
        let instruction = points_to.instances.instruction(site);
        let role = points_to.instances.role(site);
        // These write only shadows, and a probe has instructions of its own.
        if matches!(instruction.op.marker(), Some(Marker::Link | Marker::Seed(_)))
            || points_to.probes.contains_key(&site)
        {
            return (None, Vec::new());
        }
        let pointer = points_to.instances.written(site).map(|it| it.0.value);
        let is_followed = points_to.instances.callee(site).is_some();
        let exposed = points_to.exposed.get(&site).filter(|_| !is_followed).into_iter().flatten();
        // What only reads can still change a cell, but lent memory has none.
        let only_reads = role == Some(Role::Inactive { writes: 0 });
        let is_lent =
            |object: Object| matches!(points_to.memory.objects[object].origin, Origin::Lent(_));
        let exposed = exposed.copied().filter(|&it| !(only_reads && is_lent(it)));
        (
            pointer,
            pointer
                .into_iter()
                .flat_map(|it| points_to.objects(site.with(it)))
                .chain(exposed)
                .collect(),
        )
    }

    /// What `Point::reversed` becomes, when the walk goes back to the end of `block`.
    fn reversed_in(
        &self,
        instance: Instance,
        block: Block,
        so_far: Option<Block>,
    ) -> Option<Block> {
        let data = self.analysis.instance(instance);
        let is_inside = |header: &Block| {
            data.loops.around(block).any(|id| data.loops.all[id].header == *header)
        };
        let ends = |header: &Block| {
            instance == Instance::ROOT && self.eager.contains(header) && is_inside(header)
        };
        so_far.filter(is_inside).or_else(|| data.graph.successors[block].iter().copied().find(ends))
    }

    /// One of `loads`, or a call that leads to one, which can run before one of `pending`.
    fn meets(&self, mut pending: Vec<Point>, loads: &FxHashSet<Site>) -> Option<Site> {
        let instances = &self.analysis.points_to.instances;
        // A step of a checkpoint is reversed as soon as it has run, so its loads end with it.
        let (mut readers, mut callees) =
            (EntitySet::new(), Vec::from_iter(loads.iter().map(|it| it.instance)));
        while let Some(instance) = callees.pop() {
            if !self.analysis.is_replayed(instance) && readers.insert(instance) {
                callees.extend(instances.all[instance].callers.iter().map(|it| it.instance));
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(point) = pending.pop() {
            let Point { instance, block, position, written, read, reversed } = point;
            let (data, function) = (&instances.all[instance], instances.all[instance].function());
            let blame = read.map(|read| Site { instance, value: read.0 });
            if !seen.insert(point) || written.is_some_and(|it| function.bits_of(it).is_some()) {
                continue;
            }
            if position <= function.phis(block).count() {
                if block == function.entry {
                    if blame.is_some() {
                        return blame;
                    }
                    pending.extend(data.callers.iter().map(|&call| self.before(call, None)));
                }
                for &from in &data.graph.predecessors[block] {
                    let along = |it: Value| match function.incoming_from(it, from) {
                        Some(source) if data.homes[it] == Some(block) => base(function, source),
                        _ => it,
                    };
                    let (written, read) = (written.map(along), read.map(|it| (it.0, along(it.1))));
                    let position = function[from].body.len();
                    let reversed = self.reversed_in(instance, from, reversed);
                    pending.push(Point {
                        instance,
                        block: from,
                        position,
                        written,
                        read,
                        reversed,
                    });
                }
                continue;
            }
            let (value, point) =
                (function[block].body[position - 1], Point { position: position - 1, ..point });
            let (site, instruction) = (Site { instance, value }, &function[value]);
            let is_repeated = reversed.is_none() && loads.contains(&site);
            let choices = || instruction.args[1..].iter().map(|&it| base(function, it));
            let allocates = |call: Value| {
                matches!(data.role(call), Some(Role::Allocate { .. } | Role::Reallocate { .. }))
            };
            match instruction.op {
                Op::Select if written == Some(value) || read.is_some_and(|it| it.1 == value) => {
                    pending.extend(choices().map(|choice| {
                        let follow = |it: Value| if it == value { choice } else { it };
                        Point {
                            written: written.map(follow),
                            read: read.map(|it| (it.0, follow(it.1))),
                            ..point
                        }
                    }));
                }
                // The load's pointer is made after the allocation, so it may lead there.
                _ if read.is_some_and(|read| read.1 == value) => return blame,
                Op::Result(_) if written == Some(value) && allocates(instruction.args[0]) => {}
                _ if written == Some(value) && blame.is_some() => return blame,
                _ if written == Some(value) && is_repeated => return Some(site),
                _ if written == Some(value) => pending.push(Point { written: None, ..point }),
                _ if reversed.is_none()
                    && instances.callee(site).is_some_and(|it| readers.contains(it)) =>
                {
                    return Some(site);
                }
                _ if is_repeated && written.is_none() => return Some(site),
                _ if is_repeated && read.is_none() => {
                    let read = Some((value, base(function, instruction.args[0])));
                    pending.extend([point, Point { read, ..point }]);
                }
                _ => pending.push(point),
            }
        }
        None
    }
}
