//! Tells the filling of a new allocation from a write to an earlier one of the same origin.
//!
//! One object stands for every vector that a line of code makes, so filling the next would seem to
//! overwrite the last. But a pointer that comes straight from the allocator, through registers
//! alone, can write only to what it already points to. Its writes matter just where it is live, and
//! not to a load whose own pointer is older than the allocation.

use std::ops::Range;

use autodiff_analysis::{Analysis, Instance, InstanceData, Object, Origin, Site};
use autodiff_ir::flow::{Graph, closure};
use autodiff_ir::{Affine, Block, Constant, Function, IntOp, Op, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// The allocations whose floats are read in a nest of loops. Keeping any other until the reverse
/// sweep would cost about as much as saving what is read from it. One that is not filled would cost its
/// capacity, which may be far more.
pub fn worth_keeping(analysis: &Analysis, reversed: &EntitySet<Instance>) -> EntitySet<Object> {
    let (points_to, mut found) = (&analysis.points_to, EntitySet::new());
    for instance in reversed.iter() {
        let data = analysis.instance(instance);
        let (function, depth) = (data.function(), |value| data.depth(value));
        let mut base_depths = SecondaryMap::<Value, Option<u32>>::new();
        for value in data.values() {
            let of = |pointer: Value| base_depths[pointer].unwrap_or_else(|| depth(pointer));
            let site = Site { instance, value };
            let pointer = || function[value].args[0];
            if matches!(function[value].op, Op::Load(_))
                && analysis.has_adjoint(site)
                && depth(value) >= of(pointer()) + 2
            {
                let objects = points_to.objects(site.with(pointer()));
                objects
                    .filter(|&it| matches!(points_to.memory.objects[it].origin, Origin::Heap(_)))
                    .for_each(|object| _ = found.insert(object));
            }
            base_depths[value] = bases(function, value).iter().map(|&it| of(it)).min();
        }
    }
    let (instances, mut filled, mut grown) =
        (&points_to.instances, EntitySet::new(), EntitySet::new());
    let grows = |site: &Site| matches!(instances.role(*site), Some(Role::Reallocate { .. }));
    grown.extend(
        instances.sites().filter(grows).flat_map(|it| points_to.objects(instances.arg(it, 0))),
    );
    let made = points_to.allocated.iter().filter(|it| found.contains(*it.1));
    filled.extend(made.filter(|it| is_filled(analysis, *it.0, *it.1, &grown)).map(|it| *it.1));
    filled
}

/// Whether an allocation seems to get as many items as it has room for: it starts as zeros, or a copy
/// or a loop that writes it counts to its size. A loop that never has to grow it, whatever that size is,
/// was measured beforehand, as by `collect`.
fn is_filled(
    analysis: &Analysis,
    allocation: Site,
    object: Object,
    grown: &EntitySet<Object>,
) -> bool {
    const PAGE: u128 = 1 << 12;
    let data = analysis.instance(allocation.instance);
    let (function, loops) = (data.function(), &data.loops);
    let size = function[allocation.value].args[0];
    let is_zeroed =
        matches!(data.role(allocation.value), Some(Role::Allocate { zeroed: true, .. }));
    let measures = |counts: &[Value]| {
        let known: Vec<Value> = counts.iter().flat_map(|&count| terms(function, count)).collect();
        terms(function, size).iter().all(|term| known.contains(term))
    };
    let is_measured = function.bits_of(size).is_none() && !grown.contains(object);
    // A vector that gets its first room where it later gets more is at least half full.
    let grows_here = |value: Value| {
        matches!(data.role(value), Some(Role::Reallocate { .. }))
            && data.homes[value].and_then(|it| loops.innermost(it)).is_some_and(|id| {
                data.homes[allocation.value].is_some_and(|it| loops.innermost(it) == Some(id))
            })
            && (analysis.points_to.objects(allocation.with(function[value].args[0])))
                .any(|it| it == object)
    };
    let fills = |block: Block, value: Value| {
        let args = &function[value].args;
        let is_aimed =
            || analysis.points_to.objects(allocation.with(args[0])).any(|it| it == object);
        match (&function[value].op, loops.innermost(block)) {
            (Op::Copy { .. } | Op::Fill(_), _) => is_aimed() && measures(&args[2..]),
            (Op::Store(_), Some(id)) if is_aimed() => {
                let latch = data.frame(id).latch;
                let tests = function[latch].end.args();
                data.graph.dominates(block, latch)
                    && (is_measured || tests.iter().any(|&test| measures(&function[test].args)))
            }
            _ => false,
        }
    };
    match function.bits_of(size) {
        Some(bytes) if bytes <= PAGE => true,
        _ => {
            is_zeroed
                || data
                    .values()
                    .any(|it| grows_here(it) || data.homes[it].is_some_and(|at| fills(at, it)))
        }
    }
}

/// The values that a count is a sum of multiples or fractions of.
fn terms(function: &Function, count: Value) -> Vec<Value> {
    let values = Affine::of(function, count).0.into_keys().flatten();
    let expand = |value: Value| match function.parts(value) {
        (Op::Int(IntOp::ShiftRight | IntOp::UnsignedDiv, _), &[whole, by])
            if function.bits_of(by).is_some() =>
        {
            terms(function, whole)
        }
        _ => vec![value],
    };
    values.flat_map(expand).collect()
}

/// The pointers that a value is moved or chosen from.
fn bases(function: &Function, value: Value) -> &[Value] {
    let args = &function[value].args;
    match function[value].op {
        // An offset from null is an address itself, and may lead anywhere.
        Op::Offset(_) if function.bits_of(args[0]) != Some(0) => &args[..1],
        Op::Select => &args[1..],
        Op::Phi(_) => args,
        _ => &[],
    }
}

/// Whether a value is a new allocation, or the dangling pointer of an empty one.
fn is_new(data: &InstanceData, value: Value) -> bool {
    let function = data.function();
    match function[value].op {
        Op::Constant(Constant::Bits(_)) => true,
        Op::Result(_) => matches!(
            data.role(function[value].args[0]),
            Some(Role::Allocate { .. } | Role::Reallocate { .. })
        ),
        _ => false,
    }
}

/// The pointers that can hold nothing but an allocation made by the same call of their function.
fn own_pointers(data: &InstanceData) -> EntitySet<Value> {
    let function = data.function();
    let derived = || data.values().filter(|&it| !bases(function, it).is_empty());
    let mut own = EntitySet::new();
    let made = function.values.keys().filter(|&it| is_new(data, it));
    made.chain(derived()).for_each(|value| _ = own.insert(value));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for value in derived() {
            if own.contains(value) && !bases(function, value).iter().all(|&it| own.contains(it)) {
                own.remove(value);
                changed = true;
            }
        }
    }
    own
}

/// The instructions of a block, by position, during which a pointer is still to be written through.
#[derive(Clone)]
struct Span {
    pointer: Value,
    positions: Range<usize>,
}

/// One instance's writes to its own allocations.
#[derive(Clone, Default)]
pub struct Filling {
    pub writes: FxHashSet<Value>,
    spans: SecondaryMap<Block, Vec<Span>>,
    places: SecondaryMap<Value, Option<(Block, usize)>>,
}

impl Filling {
    /// `writes` are the instructions in question, each with its pointer.
    pub fn new(data: &InstanceData, writes: Vec<(Value, Value)>) -> Filling {
        let mut filling = Filling::default();
        if writes.is_empty() {
            return filling;
        }
        let (function, graph) = (data.function(), &data.graph);
        let own = own_pointers(data);
        let places = &mut filling.places;
        for &block in &graph.order {
            for (position, &value) in function[block].body.iter().enumerate() {
                places[value] = Some((block, position));
            }
        }

        // Each entry says that a pointer is live just before a position.
        let mut pending = Vec::new();
        for (write, pointer) in writes.into_iter().filter(|it| own.contains(it.1)) {
            filling.writes.insert(write);
            pending.extend(places[write].map(|at| (pointer, at)));
        }
        let mut spans = FxHashMap::<(Block, Value), Range<usize>>::default();
        while let Some((pointer, (block, end))) = pending.pop() {
            let Some((home, born)) = places[pointer] else { continue };
            if let Some(known) = spans.get_mut(&(block, pointer)) {
                known.end = known.end.max(end);
                continue;
            }
            spans.insert((block, pointer), if home == block { born..end } else { 0..end });
            if home != block {
                let sources = graph.predecessors[block].iter();
                pending.extend(sources.map(|&from| (pointer, (from, usize::MAX))));
            } else if let Op::Phi(_) = function[pointer].op {
                let edges = function.incoming(pointer).filter(|edge| graph.contains(edge.0));
                pending.extend(edges.map(|(from, base)| (base, (from, usize::MAX))));
            } else {
                pending.extend(bases(function, pointer).iter().map(|&base| (base, (home, born))));
            }
        }
        for ((block, pointer), positions) in spans {
            filling.spans[block].push(Span { pointer, positions });
        }
        filling
    }

    /// The pointers to what a load or a call may read, that one of `writes` may yet go through.
    pub fn unfinished(&self, data: &InstanceData, reader: Value) -> Vec<Value> {
        let (function, Some((block, position))) = (data.function(), self.places[reader]) else {
            return Vec::new();
        };
        let may_read = |&pointer: &Value| match function[reader].op {
            Op::Load(_) => !self.is_older(function, &data.graph, function[reader].args[0], pointer),
            Op::Call(_) => true,
            _ => false,
        };
        let held = self.spans[block].iter().filter(|span| span.positions.contains(&position));
        held.map(|span| span.pointer).filter(may_read).collect()
    }

    /// Whether `pointer` was derived from values that were known before `own` was allocated.
    ///
    /// A value is, if it strictly dominates every step from the allocator to `own`.
    fn is_older(&self, function: &Function, graph: &Graph, pointer: Value, own: Value) -> bool {
        let steps = closure([own], |it| bases(function, it).iter().copied());
        let precedes = |value: Value| {
            let Some((first, position)) = self.places[value] else { return true };
            steps.iter().all(|&step| match self.places[step] {
                // The phis of a block take their values all at once.
                Some((home, at)) if home == first => {
                    position < at && !matches!(function[step].op, Op::Phi(_))
                }
                place => place.is_none_or(|it| graph.dominates(first, it.0)),
            })
        };
        let ancestry =
            closure([pointer], |it| if precedes(it) { &[] } else { bases(function, it) }.to_vec());
        ancestry.into_iter().all(|it| precedes(it) || !bases(function, it).is_empty())
    }
}
