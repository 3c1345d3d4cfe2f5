//! Finds the tasks that may run side by side, each in a *lane* with a context of its own.
//!
//! Their shadows move as their primals do, so the forward sweep has no race that the program lacks.
//! The reverse sweep turns reads into additions, so it must know which adjoints the tasks share.

use autodiff_analysis::{Analysis, Form, Instance, Object, Origin, Route, Site, Source, Touch};
use autodiff_ir::flow::closure;
use autodiff_ir::{Effect, Marker, Op, Role};
use cranelift_entity::EntitySet;

use super::result::{Fork, Forks, Plan};

/// The position of the array of results among the parameters of [`Role::Tasks`].
pub const RESULTS: usize = 1;

pub fn find(analysis: &Analysis, plan: &Plan) -> Forks {
    let (points_to, mut found) = (&analysis.points_to, Forks::default());
    let instances = &points_to.instances;
    // An enclosing derivative would have to follow the lanes, a graph to join them, and a replay to
    // undo them.
    let is_plain = !analysis.options.is_nested && !analysis.options.is_structural;
    if !is_plain || analysis.takes_turns() || !points_to.replays.is_empty() {
        return found;
    }
    for instance in plan.rewritten.iter() {
        let is_tasks = |&call: &Site| instances.role(call) == Some(Role::Tasks);
        if !analysis.instance(instance).callers.iter().any(is_tasks) {
            continue;
        }
        let tasks = Tasks::new(analysis, instance);
        let shared = tasks.shared();
        if tasks.may_meet() || !shared.iter().all(|&it| can_be_shared(analysis, it)) {
            continue;
        }
        found.all.push(Fork { tasks: instance, can_hurry: tasks.only_give_results() });
        if plan.reversed.contains(instance) {
            found.shared.extend(shared);
            found.inside.extend(tasks.inside.iter());
        }
    }
    found
}

/// A lane needs to know where a twin ends, and where its floats lie.
fn can_be_shared(analysis: &Analysis, object: Object) -> bool {
    let data = &analysis.points_to.memory.objects[object];
    match (data.origin, analysis.layout.of_object(object)) {
        (Origin::Stack(_), Form::Derivatives(width)) => data.align >= width.bytes(),
        (origin, _) => {
            matches!(
                origin,
                Origin::Heap(_) | Origin::Merged | Origin::Adopted(_) | Origin::Lent(_)
            )
        }
    }
}

struct Tasks<'a> {
    analysis: &'a Analysis,
    instance: Instance,
    inside: EntitySet<Instance>,
    /// The objects that live and die within one task.
    own: EntitySet<Object>,
}

impl<'a> Tasks<'a> {
    fn new(analysis: &'a Analysis, instance: Instance) -> Self {
        let (points_to, instances) = (&analysis.points_to, &analysis.points_to.instances);
        let callees = |it: Instance| instances.all[it].callees.values().copied();
        let outside = closure([Instance::ROOT], |it| callees(it).filter(|&it| it != instance));
        let mut own = EntitySet::new();
        own.extend(points_to.allocated.values().copied());
        for (_, &object) in points_to.allocated.iter().filter(|it| outside.contains(&it.0.instance))
        {
            own.remove(object);
        }
        let others = points_to.memory.objects.keys().filter(|&it| !own.contains(it));
        points_to.memory.reach(others).into_iter().for_each(|it| _ = own.remove(it));
        Tasks { analysis, instance, inside: instances.below(instance), own }
    }

    fn sites(&self) -> impl Iterator<Item = Site> + '_ {
        self.inside.iter().flat_map(|it| self.analysis.points_to.instances.sites_of(it))
    }

    /// The pointers through which an instruction uses shadow memory: to read it, and to change it.
    fn traffic(&self, site: Site) -> [Option<Site>; 2] {
        let (analysis, instances) = (self.analysis, &self.analysis.points_to.instances);
        let (has_effect, first) = (analysis.has_effect(site), || Some(instances.arg(site, 0)));
        match (instances.touch(site), instances.role(site)) {
            (Some(Touch::Read { .. }), _) if analysis.activity.needs(site) => [first(), None],
            (Some(Touch::Write { source: Source::Memory(from), .. }), _) if has_effect => {
                [Some(site.with(from)), first()]
            }
            (Some(Touch::Write { also_reads: true, .. }), _) => [first(), first()],
            (Some(Touch::Write { .. }), _) | (_, Some(Role::Free { .. })) if has_effect => {
                [None, first()]
            }
            (_, Some(Role::Reallocate { .. })) if has_effect => [first(), first()],
            _ => [None, None],
        }
    }

    /// The objects behind a pointer that keep adjoints, and are not a task's own.
    fn others_behind(&self, pointer: Site) -> impl Iterator<Item = Object> + '_ {
        let Analysis { points_to, activity, layout, .. } = self.analysis;
        points_to.objects(pointer).filter(|&it| {
            activity.twinned.contains(it)
                && layout.of_object(it) != Form::Bytes
                && !self.own.contains(it)
        })
    }

    /// The objects to whose adjoints several tasks may add.
    fn shared(&self) -> Vec<Object> {
        let reads = self.sites().filter_map(|it| self.traffic(it)[0]);
        reads.flat_map(|it| self.others_behind(it)).collect()
    }

    /// Whether one task may see what another does, or they use something that a context has only once.
    fn may_meet(&self) -> bool {
        let (analysis, instances) = (self.analysis, &self.analysis.points_to.instances);
        let (mut signals, mut listens) = (false, false);
        for site in self.sites() {
            let (op, traffic) = (&instances.instruction(site).op, self.traffic(site));
            let mut shadows =
                traffic.into_iter().flatten().filter_map(|it| analysis.shadow_memory(it));
            let is_atomic = op.is_atomic();
            let is_read =
                || analysis.instance(site.instance).code.results_of(site.value).next().is_some();
            match op {
                Op::Load(access) => listens |= is_atomic && !access.is_relaxed(),
                Op::Store(_) => signals |= is_atomic,
                Op::Opaque { .. } if is_atomic => (signals, listens) = (true, listens || is_read()),
                _ => {}
            }
            let is_harmless = |marker: Marker| {
                marker.is_for_every_level()
                    || marker == Marker::Directions
                    || marker == Marker::NeverWaits
            };
            let is_wait = matches!(op, Op::Opaque { effect: Effect::Wait, .. });
            if is_atomic && analysis.has_effect(site)
                || is_wait
                || analysis.answers.contains(&site)
                || shadows.any(|it| it.route == Route::TwinOrPages)
                || op.marker().is_some_and(|it| !is_harmless(it))
                || instances.role(site) == Some(Role::Outside)
            {
                return true;
            }
        }
        signals && listens
    }

    /// Whether a task changes no adjoint but its own and its result's, and leaves no twin behind. Then it
    /// can be reversed as soon as it has run, and forgotten.
    fn only_give_results(&self) -> bool {
        let (points_to, instances) = (&self.analysis.points_to, &self.analysis.points_to.instances);
        let results = instances.all[self.instance].function().parameters[RESULTS];
        let results = points_to.content(Site { instance: self.instance, value: results });
        self.sites().all(|site| {
            let is_own = |object| self.own.contains(object) || points_to.memory.is_constant(object);
            let frees =
                matches!(instances.role(site), Some(Role::Free { .. } | Role::Reallocate { .. }));
            let mut changed =
                self.traffic(site)[1].into_iter().flat_map(|it| self.others_behind(it));
            let lasts = |&it: &Object| self.analysis.activity.twinned.contains(it) && !is_own(it);
            !points_to.allocated.get(&site).is_some_and(lasts)
                && (!frees || points_to.objects(instances.arg(site, 0)).all(is_own))
                && changed
                    .all(|object| site.instance == self.instance && results.objects().eq([object]))
        })
    }
}
