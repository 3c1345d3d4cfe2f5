//! Finds the threads that have a part in the derivative, and where they let each other run.
//!
//! They take *turns*: only one runs derived code at a time, so they can share all shadows. The reverse
//! sweep gives the turns back in the opposite order.

use autodiff_ir::{Callee, Effect, Op, Role};
use cranelift_entity::EntitySet;

use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::PointsTo;
use crate::site::{Instance, Site};

/// What the threads that take turns start with. The others run as they are.
pub fn taking_turns(points_to: &PointsTo, activity: &Activity) -> EntitySet<Instance> {
    let (instances, memory) = (&points_to.instances, &points_to.memory);
    let has_part = |&spawn: &Site| {
        // One that never returns is not analysed, and may compute with all that it reaches.
        let given = instances.arg(spawn, 0);
        let reach = memory.reach(points_to.objects(given).chain([Object::FOREIGN]));
        let below = instances.below(instances.callee(spawn).expect("it calls what it runs"));
        let mut sites = below.iter().flat_map(|it| instances.sites_of(it));
        reach.into_iter().any(|it| memory.holds_floats(it))
            || sites.any(|it| activity.needs(it) || activity.effects.contains(&it))
    };
    let mut starts = EntitySet::new();
    starts.extend(instances.spawns().filter(has_part).filter_map(|it| instances.callee(it)));
    starts
}

/// The starts of C's threads that pass on something of ours other than through memory.
pub fn returned_by_threads(points_to: &PointsTo) -> Vec<Site> {
    let instances = &points_to.instances;
    let is_ours = |it: Object| it != Object::FOREIGN && !points_to.memory.is_constant(it);
    let passes = |&spawn: &Site| {
        let instance = instances.callee(spawn).expect("it calls what it runs");
        let returned = instances.all[instance].code.returned().iter();
        let mut returned = returned.map(|&value| points_to.content(Site { instance, value }));
        let given = points_to.content(instances.arg(spawn, 0));
        !given.floats.is_none() && given.targets.is_empty()
            || returned.any(|it| !it.floats.is_none() || it.objects().any(is_ours))
    };
    instances.spawns().filter(passes).collect()
}

/// How an instruction lets other threads run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    /// It may be polling, so they must get a turn now and then.
    Offer,
    /// It may block, and touches no shadow, so they run meanwhile.
    Leave,
}

/// `is_derived` says whether the derivative of an instance is called in its place.
pub fn turn(
    points_to: &PointsTo,
    site: Site,
    is_derived: impl Fn(Instance) -> bool,
) -> Option<Turn> {
    let instances = &points_to.instances;
    let instruction = instances.instruction(site);
    let may_block = match (&instruction.op, instances.callee(site), instances.role(site)) {
        _ if instances.is_probe(site) => false,
        (op, ..) if op.reads_atomically() => return Some(Turn::Offer),
        (Op::Opaque { effect, .. }, ..) => *effect == Effect::Wait,
        (_, _, Some(Role::Threading)) => false,
        (_, Some(callee), _) => !is_derived(callee),
        (_, _, Some(Role::Inactive { .. })) => !instruction.args.is_empty(),
        (_, _, Some(role)) => {
            matches!(role, Role::Waiting | Role::Formatting { .. } | Role::Bodiless | Role::Defined)
        }
        (Op::Call(call), ..) => matches!(call.callee, Callee::Indirect(_)),
        _ => false,
    };
    may_block.then_some(Turn::Leave)
}
