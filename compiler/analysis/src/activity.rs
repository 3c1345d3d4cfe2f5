//! Activity analysis: finds the shadows that are needed.
//!
//! Bytes *carry* a shadow if they may be a varied float, or the address of an object from which
//! one can be reached. The shadow is *needed* if it can also reach a differentiated output. Need
//! spreads backwards from the outputs, by value in registers and by object in memory, and only
//! grows, so the worklist ends.

use autodiff_ir::flow::closure;
use autodiff_ir::{Effect, Marker, Op, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::memory::{Content, Extent, Object, Origin};
use crate::operands::moved_operands;
use crate::points_to::{Obstacle, PointsTo};
use crate::site::{Instance, Site};
use crate::touch::{Source, Touch};

pub struct Activity {
    /// The objects from which a varied float can be reached.
    relevant: FxHashSet<Object>,
    values: SecondaryMap<Instance, EntitySet<Value>>,
    /// The objects that have a twin, or shadow pages if foreign.
    pub twinned: EntitySet<Object>,
    /// The instructions that change a twin, make one or end one, and the outputs.
    pub effects: FxHashSet<Site>,
    /// The obstacles that a needed derivative would have to pass.
    pub blocked: Vec<Site>,
}

impl Activity {
    pub(crate) fn run(points_to: &PointsTo) -> Activity {
        let mut walk = Walk {
            points_to,
            found: Activity {
                relevant: relevant_objects(points_to),
                values: SecondaryMap::new(),
                twinned: EntitySet::new(),
                effects: FxHashSet::default(),
                blocked: Vec::new(),
            },
            writers: SecondaryMap::new(),
            pending_values: Vec::new(),
            pending_objects: Vec::new(),
        };
        let is_inside = |&site: &Site| !points_to.instances.is_probe(site);
        points_to.instances.sites().filter(is_inside).for_each(|site| walk.enrol(site));
        points_to.replicas.visible.iter().for_each(|object| walk.need_object(object));
        for &site in &points_to.replicas.reveals {
            walk.found.effects.insert(site);
            walk.need_memory(points_to.instances.arg(site, 0));
        }
        let mut open =
            points_to.memory.reach(points_to.may_get_answer().then_some(Object::FOREIGN));
        loop {
            if let Some(site) = walk.pending_values.pop() {
                walk.follow_value(site);
            } else if let Some(object) = walk.pending_objects.pop() {
                // Another thread's answer may be computed from anything that it can reach.
                if open.contains(&object) {
                    std::mem::take(&mut open).into_iter().for_each(|it| walk.need_object(it));
                }
                for site in std::mem::take(&mut walk.writers[object]) {
                    walk.follow_writer(site, object);
                }
            } else {
                walk.found.blocked.sort_unstable();
                walk.found.blocked.dedup();
                return walk.found;
            }
        }
    }

    pub fn needs(&self, site: Site) -> bool {
        self.values[site.instance].contains(site.value)
    }

    /// Whether the content may be an address whose shadow is not zero.
    pub fn carries_address(&self, content: &Content) -> bool {
        content.objects().any(|object| object != Object::FOREIGN && self.relevant.contains(&object))
    }

    /// Whether what a write puts in memory may have a shadow.
    pub fn writes_derivative(&self, site: Site, source: Source) -> bool {
        match source {
            Source::Value(value) | Source::Memory(value) => self.needs(site.with(value)),
            Source::Inputs(_) => true,
            Source::Constants => false,
        }
    }

    pub fn carries(&self, content: &Content) -> bool {
        !content.floats.is_none() || self.carries_address(content)
    }
}

fn relevant_objects(points_to: &PointsTo) -> FxHashSet<Object> {
    let memory = &points_to.memory;
    let mut holders = SecondaryMap::<Object, Vec<Object>>::new();
    for (holder, data) in memory.objects.iter() {
        let held = data.cells.iter().flat_map(|cell| cell.content.objects());
        held.filter(|&object| object != Object::FOREIGN)
            .for_each(|held| holders[held].push(holder));
    }
    let with_floats = memory.objects.keys().filter(|&it| memory.holds_floats(it));
    closure(with_floats.chain(points_to.replicas.visible.iter()), |it| holders[it].iter().copied())
}

struct Walk<'a> {
    points_to: &'a PointsTo,
    found: Activity,
    /// The instructions to look at once an object has a twin.
    writers: SecondaryMap<Object, Vec<Site>>,
    pending_values: Vec<Site>,
    pending_objects: Vec<Object>,
}

impl Walk<'_> {
    fn enrol(&mut self, site: Site) {
        let points_to = self.points_to;
        let instruction = points_to.instances.instruction(site);
        if let Some(Marker::Backward | Marker::Replay) = instruction.op.marker() {
            self.found.effects.insert(site);
        }
        let behind = |pointer: Value| points_to.objects(site.with(pointer)).collect();
        let written: Vec<Object> =
            match (points_to.instances.touch(site), points_to.instances.role(site)) {
                (Some(Touch::Write { pointer, .. }), _) => behind(pointer),
                (Some(Touch::Read { pointer, extent }), _) => {
                    let is_idle = matches!(instruction.op.marker(), Some(Marker::Export(_)))
                        && !self.found.carries(&points_to.read(site.with(pointer), extent));
                    if matches!(&instruction.op, Op::Call(_)) && !is_idle {
                        self.found.effects.insert(site);
                        self.need_source(site.with(pointer), extent);
                    }
                    return;
                }
                (_, Some(Role::Free { .. } | Role::Reallocate { rust: true })) => {
                    behind(instruction.args[0])
                }
                _ => match (points_to.obstacles.get(&site), points_to.allocated.get(&site)) {
                    // What another thread computes comes back by ways that we do not see.
                    (Some(Obstacle::Threading(_)), _) => return self.found.blocked.push(site),
                    (Some(Obstacle::Messaging(_)), _) => return self.found.blocked.push(site),
                    (Some(_), _) => points_to.exposed[&site].clone(),
                    (_, Some(&object)) => {
                        if matches!(points_to.memory.objects[object].origin, Origin::LentRaw(_)) {
                            self.need_object(object);
                        }
                        vec![object]
                    }
                    _ => return,
                },
            };
        written.into_iter().for_each(|object| self.writers[object].push(site));
    }

    fn need_value(&mut self, site: Site) {
        let carries = self.found.carries(self.points_to.content(site));
        if carries && self.found.values[site.instance].insert(site.value) {
            self.pending_values.push(site);
        }
    }

    fn need_object(&mut self, object: Object) {
        if self.found.relevant.contains(&object) && self.found.twinned.insert(object) {
            self.pending_objects.push(object);
        }
    }

    /// Needs the shadow memory behind a pointer.
    fn need_memory(&mut self, pointer: Site) {
        // Bytes that only might be a float, and lead to no twin, have no distance either.
        if self.found.carries_address(self.points_to.content(pointer)) {
            self.need_value(pointer);
        }
        self.points_to.objects(pointer).for_each(|object| self.need_object(object));
    }

    fn need_source(&mut self, pointer: Site, extent: Extent) {
        if self.found.carries(&self.points_to.read(pointer, extent)) {
            self.need_memory(pointer);
        }
    }

    fn follow_value(&mut self, site: Site) {
        let instances = &self.points_to.instances;
        let data = &instances.all[site.instance];
        let instruction = &data.function()[site.value];
        match instruction.op {
            Op::Load(_) => self.need_memory(site.with(instruction.args[0])),
            Op::Parameter(index) => {
                for &caller in &data.callers {
                    self.need_value(instances.arg(caller, index as usize));
                }
            }
            Op::Result(_) => match instances.returned_to(site) {
                Some(phi) => self.need_value(phi),
                None => self.follow_result(site.with(instruction.args[0])),
            },
            _ => {
                let operands = moved_operands(data.function(), site.value);
                operands.iter().for_each(|&operand| self.need_value(site.with(operand)));
            }
        }
    }

    /// Follows the need for a result of `maker`, which has no instance.
    fn follow_result(&mut self, maker: Site) {
        let instruction = self.points_to.instances.instruction(maker);
        let args = &instruction.args;
        if self.points_to.obstacles.contains_key(&maker) {
            self.found.blocked.push(maker);
        } else if let Some(touch) = self.points_to.instances.touch(maker) {
            self.need_memory(maker.with(touch.pointer()));
        } else if let Op::Opaque { effect: Effect::Pure, .. } = instruction.op {
            args.iter().for_each(|&arg| self.need_value(maker.with(arg)));
        }
    }

    fn follow_writer(&mut self, site: Site, object: Object) {
        let points_to = self.points_to;
        let instruction = points_to.instances.instruction(site);
        if points_to.obstacles.contains_key(&site) {
            return self.found.blocked.push(site);
        }
        let Some(Touch::Write { pointer, extent, source, .. }) =
            self.points_to.instances.touch(site)
        else {
            // It makes the object, or frees or moves whatever its first argument points to.
            if self.found.effects.insert(site) && !points_to.allocated.contains_key(&site) {
                self.need_memory(site.with(instruction.args[0]));
            }
            return;
        };
        let targets = points_to.content(site.with(pointer)).targets.iter();
        let mut cells = (targets.filter(|target| target.0 == object))
            .flat_map(|&target| points_to.memory.cells_at(target, extent.bytes));
        // A replica that others see must get even the integers.
        let matters = points_to.replicas.visible.contains(object)
            || cells.any(|cell| self.found.carries(&cell.content));
        if matters && self.found.effects.insert(site) {
            self.need_memory(site.with(pointer));
            match source {
                Source::Value(value) => self.need_value(site.with(value)),
                Source::Memory(from) => self.need_source(site.with(from), extent),
                Source::Inputs(_) | Source::Constants => {}
            }
        }
    }
}
