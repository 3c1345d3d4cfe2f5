//! Finds the memory that a lock or an atomic guards, where another thread could leave an answer.
//!
//! Safe code reaches such memory only from the pointer by which it reaches the atomic, its *base*: a
//! mutex holds its data, and a channel's slot its message. So this follows pointers back from each
//! atomic, and then forward through all that is loaded.

use autodiff_ir::flow::closure;
use autodiff_ir::{Constant, Op, Program, Role, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::result::{Guards, PointsTo};
use crate::memory::{Content, Object};
use crate::operands::moved_operands;
use crate::site::Site;
use crate::touch::{Source, Touch};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Site),
    /// The address of a static, which each function has a constant for.
    Static(Symbol),
    /// One of an object's cells, by its number.
    Cell(Object, usize),
}

/// The flag of an edge says that its two ends lead into one allocation.
type Edges = FxHashMap<Node, Vec<(Node, bool)>>;

/// Says of each pointer which others it comes from.
#[derive(Default)]
struct Descent {
    parents: Edges,
    children: Edges,
}

fn follow(
    edges: &Edges,
    nodes: impl IntoIterator<Item = Node>,
    only_same: bool,
) -> FxHashSet<Node> {
    closure(nodes, |node| {
        edges.get(&node).into_iter().flatten().filter(|it| it.1 || !only_same).map(|it| it.0)
    })
}

impl Guards {
    /// `open` lists the objects that other threads can reach.
    pub(super) fn find(program: &dyn Program, found: &PointsTo, open: &[Object]) -> Guards {
        let (instances, open) = (&found.instances, FxHashSet::from_iter(open));
        let sites = || instances.sites().filter(|&site| !instances.is_probe(site));
        let is_open = |pointer: Site| found.objects(pointer).any(|it| open.contains(&it));
        let address = |site: Site| Node::Value(instances.arg(site, 0));
        let is_atomic = |&site: &Site| {
            instances.instruction(site).op.is_atomic() && is_open(instances.arg(site, 0))
        };
        let atomics: Vec<Site> = sites().filter(is_atomic).collect();
        if atomics.is_empty() {
            return Guards::default();
        }
        let descent = Descent::find(found);
        let is_ours = |it: Object| it != Object::FOREIGN && !found.memory.is_constant(it);
        let publishes = |&site: &Site| {
            stored(found, site).is_some_and(|it| !it.floats.is_none() || it.objects().any(is_ours))
                && is_open(instances.arg(site, 0))
        };
        let varied = follow(&descent.parents, sites().filter(publishes).map(address), false);
        let beside_varied = follow(&descent.children, varied, true);
        let guards_varied = |site: Site| (site, beside_varied.contains(&address(site)));
        let atomics = FxHashMap::from_iter(atomics.into_iter().map(guards_varied));
        if !atomics.values().any(|&it| it) {
            return Guards::default();
        }

        let may_receive = |site: &Site| {
            instances.instruction(*site).op.reads_atomically()
                && program.waits(&instances.trace(*site)) != Some(false)
        };
        let receivers = atomics.keys().copied().filter(may_receive).map(address);
        let guarded = follow(&descent.children, follow(&descent.parents, receivers, true), false);
        let is_guarded = |site: Site| guarded.contains(&Node::Value(site));
        // Foreign memory is one object, so a pointer that is put there could come back from any of it.
        let strays = |site: Site| {
            let pointer = || instances.arg(site, 0);
            stored(found, site).is_some()
                && is_guarded(site)
                && found.may_be_foreign(pointer())
                && !is_guarded(pointer())
        };
        let is_lost = sites().any(strays);
        let reads_guarded = |&site: &Site| {
            instances.read(site).is_some_and(|(pointer, _)| is_lost || is_guarded(pointer))
        };
        Guards { atomics, reads: sites().filter(reads_guarded).collect() }
    }
}

/// What an instruction writes, unless that is constant.
fn stored(found: &PointsTo, site: Site) -> Option<Content> {
    match found.instances.touch(site)? {
        Touch::Write { source: Source::Value(value), .. } => {
            Some(found.content(site.with(value)).clone())
        }
        Touch::Write { source: Source::Memory(from), extent, .. } => {
            Some(found.read(site.with(from), extent))
        }
        _ => None,
    }
}

impl Descent {
    fn find(found: &PointsTo) -> Descent {
        let (instances, mut descent) = (&found.instances, Descent::default());
        for (instance, data) in instances.all.iter() {
            for (value, instruction) in data.function().values.iter() {
                let site = Site { instance, value };
                let mut moved: Vec<Site> = moved_operands(data.function(), value)
                    .iter()
                    .map(|&it| site.with(it))
                    .collect();
                match instruction.op {
                    Op::Parameter(at) => {
                        moved.extend(data.callers.iter().map(|&it| instances.arg(it, at as usize)));
                    }
                    Op::Constant(Constant::Address(symbol, _)) => {
                        descent.join(Node::Static(symbol), Node::Value(site), true);
                    }
                    Op::Result(_) => match instances.returned_to(site) {
                        Some(returned) => moved.push(returned),
                        None => descent.join(
                            Node::Value(instances.arg(site, 0)),
                            Node::Value(site),
                            false,
                        ),
                    },
                    _ => {}
                }
                for from in moved.into_iter().filter(|&it| !found.content(it).targets.is_empty()) {
                    descent.join(Node::Value(from), Node::Value(site), true);
                }
            }
        }
        for site in instances.sites() {
            if let Some(Touch::Write { source: Source::Value(value), .. }) = instances.touch(site) {
                descent.join(Node::Value(site.with(value)), Node::Value(site), false);
            }
            if matches!(instances.role(site), Some(Role::Reallocate { .. })) {
                descent.join(Node::Value(instances.arg(site, 0)), Node::Value(site), false);
            }
            if let Some((pointer, bytes)) = instances.read(site) {
                descent.join(Node::Value(pointer), Node::Value(site), false);
                cells(found, pointer, bytes)
                    .for_each(|it| descent.join(it, Node::Value(site), false));
            }
            if let Some((pointer, bytes)) = stored(found, site).and(instances.written(site)) {
                cells(found, pointer, bytes)
                    .for_each(|it| descent.join(Node::Value(site), it, false));
            }
        }
        descent
    }

    fn join(&mut self, parent: Node, child: Node, is_same: bool) {
        self.parents.entry(child).or_default().push((parent, is_same));
        self.children.entry(parent).or_default().push((child, is_same));
    }
}

/// The cells outside foreign memory in which an access may meet a pointer.
fn cells(found: &PointsTo, pointer: Site, bytes: Option<u64>) -> impl Iterator<Item = Node> + '_ {
    let targets = found.content(pointer).targets.iter().filter(|it| it.0 != Object::FOREIGN);
    targets.flat_map(move |&(object, offsets)| {
        let cells = found.memory.objects[object].cells.iter().enumerate();
        let met = cells.filter(move |(_, cell)| {
            !cell.content.targets.is_empty() && cell.offsets.overlaps(cell.bytes, offsets, bytes)
        });
        met.map(move |(number, _)| Node::Cell(object, number))
    })
}
