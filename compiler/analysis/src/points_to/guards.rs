//! Finds the memory that a lock or an atomic guards, where another thread could leave an answer.
//!
//! Safe code reaches such memory only from the pointer by which it reaches the atomic, its *base*: a
//! mutex holds its data, and a channel's slot its message. So this follows pointers back from each
//! atomic, and then forward through all that is loaded.

use autodiff_ir::flow::closure;
use autodiff_ir::{Constant, Op, Program, Role, Symbol};
use cranelift_entity::SecondaryMap;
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
}

/// Says of each pointer which others it comes from.
#[derive(Default)]
struct Descent {
    /// The flag says that the two lead into one allocation.
    parents: FxHashMap<Node, Vec<(Node, bool)>>,
    children: FxHashMap<Node, Vec<Node>>,
}

impl Guards {
    /// `open` lists the objects that other threads can reach.
    pub(super) fn find(program: &dyn Program, found: &PointsTo, open: &[Object]) -> Guards {
        let instances = &found.instances;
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
        let varied = descent.ancestors(sites().filter(publishes).map(address), false);
        let guards_varied =
            |site| descent.ancestors([address(site)], true).iter().any(|it| varied.contains(it));
        let atomics = FxHashMap::from_iter(atomics.into_iter().map(|it| (it, guards_varied(it))));
        if !atomics.values().any(|&it| it) {
            return Guards::default();
        }

        let may_receive = |site: &Site| {
            instances.instruction(*site).op.reads_atomically()
                && program.waits(&instances.trace(*site)) != Some(false)
        };
        let bases =
            descent.ancestors(atomics.keys().copied().filter(may_receive).map(address), true);
        let guarded = closure(bases, |it| descent.children.get(&it).into_iter().flatten().copied());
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
        let mut writes = SecondaryMap::<Object, Vec<Site>>::new();
        for site in instances.sites().filter(|&site| stored(found, site).is_some()) {
            let own = found.objects(instances.arg(site, 0)).filter(|&it| it != Object::FOREIGN);
            own.for_each(|object| writes[object].push(site));
        }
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
                        descent.join(Node::Static(symbol), site, true);
                    }
                    Op::Result(_) => match instances.returned_to(site) {
                        Some(returned) => moved.push(returned),
                        None => descent.join(Node::Value(instances.arg(site, 0)), site, false),
                    },
                    _ => {}
                }
                for from in moved.into_iter().filter(|&it| !found.content(it).targets.is_empty()) {
                    descent.join(Node::Value(from), site, true);
                }
            }
        }
        for site in instances.sites() {
            if let Some(Touch::Write { source: Source::Value(value), .. }) = instances.touch(site) {
                descent.join(Node::Value(site.with(value)), site, false);
            }
            if matches!(instances.role(site), Some(Role::Reallocate { .. })) {
                descent.join(Node::Value(instances.arg(site, 0)), site, false);
            }
            let Some((pointer, bytes)) = instances.read(site) else { continue };
            descent.join(Node::Value(pointer), site, false);
            for &write in found.objects(pointer).flat_map(|it| &writes[it]) {
                let (to, length) = instances.written(write).expect("it stores something");
                if found.content(to).overlaps(length, found.content(pointer), bytes) {
                    descent.join(Node::Value(write), site, false);
                }
            }
        }
        descent
    }

    fn join(&mut self, parent: Node, child: Site, is_same: bool) {
        self.parents.entry(Node::Value(child)).or_default().push((parent, is_same));
        self.children.entry(parent).or_default().push(Node::Value(child));
    }

    fn ancestors(&self, nodes: impl IntoIterator<Item = Node>, only_same: bool) -> FxHashSet<Node> {
        closure(nodes, |node| {
            let parents = self.parents.get(&node).into_iter().flatten();
            parents.filter(|it| it.1 || !only_same).map(|it| it.0)
        })
    }
}
