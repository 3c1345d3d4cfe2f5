//! Finds the shadows that are needed.
//!
//! Bytes *carry* a shadow if they may be a varied float, or the address of an object from which
//! one can be reached. The shadow is *needed* if it can also reach a differentiated output. Need
//! spreads backwards from the outputs, by value in registers and by object in memory, and only
//! grows, so the worklist ends.

use autodiff_ir::{Effect, Function, IntOp, Marker, Op, Program, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::content::Content;
use crate::instance::{Instance, Site};
use crate::memory::{Extent, Object, Origin};
use crate::spread::{Obstacle, Spread, moved_operands};
use crate::touch::{Source, Touch, role_of, touch};

pub struct Demand {
    /// The objects from which a varied float can be reached.
    relevant: EntitySet<Object>,
    values: SecondaryMap<Instance, EntitySet<Value>>,
    /// The objects that have a twin, or shadow pages if foreign.
    pub twinned: EntitySet<Object>,
    /// The instructions that change a twin, make one or end one, and the outputs.
    pub effects: FxHashSet<Site>,
    /// The obstacles that a needed derivative would have to pass.
    pub blocked: Vec<Site>,
}

impl Demand {
    pub fn run(program: &dyn Program, spread: &Spread) -> Demand {
        let mut walk = Walk {
            spread,
            program,
            found: Demand {
                relevant: relevant_objects(spread),
                values: SecondaryMap::new(),
                twinned: EntitySet::new(),
                effects: FxHashSet::default(),
                blocked: Vec::new(),
            },
            writers: SecondaryMap::new(),
            pending_values: Vec::new(),
            pending_objects: Vec::new(),
        };
        let is_inside = |site: &Site| !spread.instances.all[site.instance].is_probe;
        spread.instances.sites().filter(is_inside).for_each(|site| walk.enrol(site));
        loop {
            if let Some(site) = walk.pending_values.pop() {
                walk.follow_value(site);
            } else if let Some(object) = walk.pending_objects.pop() {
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
        content.objects().any(|object| object != Object::FOREIGN && self.relevant.contains(object))
    }

    /// Whether what a write puts in memory may have a shadow.
    pub fn writes_derivative(&self, site: Site, source: Source) -> bool {
        match source {
            Source::Value(value) | Source::Memory(value) => self.needs(site.with(value)),
            Source::Inputs(_) => true,
            Source::Constants => false,
        }
    }

    /// Whether an instruction of a probe surely writes memory that is not its own, and may leave a
    /// shadow stale there.
    pub fn is_intruding(&self, program: &dyn Program, spread: &Spread, site: Site) -> bool {
        let Some((pointer, bytes)) = written_by_probe(program, spread, site) else { return false };
        // Cloning and dropping an `Rc` leave no shadow stale, whatever it holds.
        let function = spread.instances.all[site.instance].function();
        let is_free = matches!(role_of(program, &function[site.value].op), Some(Role::Free { .. }));
        if is_free || is_count(function, site.value) {
            return false;
        }
        let targets = &spread.content(site.with(pointer)).targets;
        let is_shadowed = |&target: &(Object, _)| {
            target.0 != Object::FOREIGN
                && self.twinned.contains(target.0)
                && spread.memory.cells_at(target, bytes).any(|cell| self.carries(&cell.content))
        };
        !targets.iter().any(|target| spread.is_of_probe(target.0))
            && targets.iter().any(is_shadowed)
    }

    /// Whether an instruction of a probe may write memory whose shadow is in the pages. Only the run
    /// can tell whether those bytes are active, since foreign memory is one object.
    pub fn may_write_pages(&self, program: &dyn Program, spread: &Spread, site: Site) -> bool {
        self.twinned.contains(Object::FOREIGN)
            && written_by_probe(program, spread, site).is_some_and(|(pointer, _)| {
                spread.content(site.with(pointer)).objects().any(|it| it == Object::FOREIGN)
            })
    }

    pub fn carries(&self, content: &Content) -> bool {
        !content.floats.is_none() || self.carries_address(content)
    }
}

/// Whether an instruction adds one to an integer in memory, or takes one from it.
fn is_count(function: &Function, write: Value) -> bool {
    let is_one = |value| function.signed_of(value).is_some_and(|step| step.unsigned_abs() == 1);
    match (&function[write].op, &function[write].args[..]) {
        (Op::Opaque { effect: Effect::Update, .. }, &[_, step]) => is_one(step),
        (Op::Store(_), &[address, sum]) => match (&function[sum].op, &function[sum].args[..]) {
            (Op::Int(IntOp::Add | IntOp::Sub, _), &[old, step]) => {
                let old = &function[old];
                is_one(step) && matches!(old.op, Op::Load(_)) && old.args[0] == address
            }
            _ => false,
        },
        _ => false,
    }
}

/// The pointer through which an instruction of a probe writes or frees, and how many bytes.
fn written_by_probe(
    program: &dyn Program,
    spread: &Spread,
    site: Site,
) -> Option<(Value, Option<u64>)> {
    let data = Some(&spread.instances.all[site.instance]).filter(|it| it.is_probe)?;
    let instruction = &data.function()[site.value];
    match (touch(data.function(), site.value), role_of(program, &instruction.op)) {
        (Some(Touch::Write { pointer, extent, .. }), _) => Some((pointer, extent.bytes)),
        (_, Some(Role::Free { .. } | Role::Reallocate { .. })) => Some((instruction.args[0], None)),
        _ => None,
    }
}

fn relevant_objects(spread: &Spread) -> EntitySet<Object> {
    let memory = &spread.memory;
    let mut holders = SecondaryMap::<Object, Vec<Object>>::new();
    for (holder, data) in memory.objects.iter() {
        let held = data.cells.iter().flat_map(|cell| cell.content.objects());
        held.filter(|&object| object != Object::FOREIGN)
            .for_each(|held| holders[held].push(holder));
    }
    let mut relevant = EntitySet::new();
    let mut pending: Vec<_> = memory.objects.keys().filter(|&at| memory.holds_floats(at)).collect();
    while let Some(object) = pending.pop() {
        if relevant.insert(object) {
            pending.extend(&holders[object]);
        }
    }
    relevant
}

struct Walk<'a> {
    spread: &'a Spread,
    program: &'a dyn Program,
    found: Demand,
    /// The instructions to look at once an object has a twin.
    writers: SecondaryMap<Object, Vec<Site>>,
    pending_values: Vec<Site>,
    pending_objects: Vec<Object>,
}

impl Walk<'_> {
    fn touch(&self, site: Site) -> Option<Touch> {
        touch(self.spread.instances.all[site.instance].function(), site.value)
    }

    fn enrol(&mut self, site: Site) {
        let spread = self.spread;
        let instruction = spread.instances.instruction(site);
        if let Some(Marker::Backward | Marker::Replay) = instruction.op.marker() {
            self.found.effects.insert(site);
        }
        let behind = |pointer: Value| spread.content(site.with(pointer)).objects().collect();
        let written: Vec<Object> = match (self.touch(site), role_of(self.program, &instruction.op))
        {
            (Some(Touch::Write { pointer, .. }), _) => behind(pointer),
            (Some(Touch::Read { pointer, extent }), _) => {
                if matches!(&instruction.op, Op::Call(_)) {
                    self.found.effects.insert(site);
                    self.need_source(site.with(pointer), extent);
                }
                return;
            }
            (_, Some(Role::Free { .. } | Role::Reallocate { rust: true })) => {
                behind(instruction.args[0])
            }
            _ => match (spread.obstacles.get(&site), spread.allocated.get(&site)) {
                // What another thread computes comes back by ways that we do not see.
                (Some(Obstacle::Threading(_)), _) => return self.found.blocked.push(site),
                (Some(_), _) => spread.exposed[&site].clone(),
                (_, Some(&object)) => {
                    if matches!(spread.memory.objects[object].origin, Origin::LentRaw(_)) {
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
        let carries = self.found.carries(self.spread.content(site));
        if carries && self.found.values[site.instance].insert(site.value) {
            self.pending_values.push(site);
        }
    }

    fn need_object(&mut self, object: Object) {
        if self.found.relevant.contains(object) && self.found.twinned.insert(object) {
            self.pending_objects.push(object);
        }
    }

    /// Needs the shadow memory behind a pointer.
    fn need_memory(&mut self, pointer: Site) {
        self.need_value(pointer);
        self.spread.content(pointer).objects().for_each(|object| self.need_object(object));
    }

    fn need_source(&mut self, pointer: Site, extent: Extent) {
        if self.found.carries(&self.spread.read(pointer, extent)) {
            self.need_memory(pointer);
        }
    }

    fn follow_value(&mut self, site: Site) {
        let instances = &self.spread.instances;
        let data = &instances.all[site.instance];
        let instruction = &data.function()[site.value];
        match instruction.op {
            Op::Load(_) => self.need_memory(site.with(instruction.args[0])),
            Op::Parameter(index) => {
                for &caller in &data.callers {
                    self.need_value(
                        caller.with(instances.instruction(caller).args[index as usize]),
                    );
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
        let instruction = self.spread.instances.instruction(maker);
        let args = &instruction.args;
        if self.spread.obstacles.contains_key(&maker) {
            self.found.blocked.push(maker);
        } else if let Some(touch) = self.touch(maker) {
            self.need_memory(maker.with(touch.pointer()));
        } else if let Op::Opaque { effect: Effect::Pure, .. } = instruction.op {
            args.iter().for_each(|&arg| self.need_value(maker.with(arg)));
        }
    }

    fn follow_writer(&mut self, site: Site, object: Object) {
        let spread = self.spread;
        let instruction = spread.instances.instruction(site);
        if spread.obstacles.contains_key(&site) {
            return self.found.blocked.push(site);
        }
        let Some(Touch::Write { pointer, extent, source, .. }) = self.touch(site) else {
            // It makes the object, or frees or moves whatever its first argument points to.
            if self.found.effects.insert(site) && !spread.allocated.contains_key(&site) {
                self.need_memory(site.with(instruction.args[0]));
            }
            return;
        };
        let targets = spread.content(site.with(pointer)).targets.iter();
        let mut cells = (targets.filter(|target| target.0 == object))
            .flat_map(|&target| spread.memory.cells_at(target, extent.bytes));
        if cells.any(|cell| self.found.carries(&cell.content)) && self.found.effects.insert(site) {
            self.need_memory(site.with(pointer));
            match source {
                Source::Value(value) => self.need_value(site.with(value)),
                Source::Memory(from) => self.need_source(site.with(from), extent),
                Source::Inputs(_) | Source::Constants => {}
            }
        }
    }
}
