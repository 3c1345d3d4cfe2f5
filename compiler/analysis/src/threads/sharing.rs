//! Finds the active memory that a thread could change without the derivative seeing it.
//!
//! Safe code needs a lock or an atomic for that. In foreign memory, and in what that leads to, the run
//! can check what it reads. Any other lock of the derivative's must not get to another thread.

use autodiff_ir::{Effect, Op, Role};
use cranelift_entity::EntitySet;

use crate::activity::Activity;
use crate::memory::{Object, Origin};
use crate::points_to::PointsTo;
use crate::site::Site;

/// The memory behind the instruction, if it may take a lock or wait for a flag.
fn synchronised(
    points_to: &PointsTo,
    site: Site,
    only_locks: bool,
) -> impl Iterator<Item = Object> + '_ {
    let instruction = points_to.instances.instruction(site);
    let synchronises = match instruction.op {
        Op::Opaque { effect: Effect::CompareSwap | Effect::Swap, .. } => true,
        Op::Load(access) => access.ordering != 0 && !only_locks,
        _ => false,
    };
    let pointer = synchronises.then(|| points_to.content(site.with(instruction.args[0])));
    pointer.into_iter().flat_map(|pointer| pointer.objects())
}

/// The active objects in which the run must look for another thread's changes.
pub fn shared_objects(points_to: &PointsTo, activity: &Activity) -> EntitySet<Object> {
    let open = points_to.memory.reach([Object::FOREIGN]);
    let guards_active = |site: Site| {
        // A relaxed load, as of a log level, says nothing about other memory.
        let is_relaxed = matches!(points_to.instances.instruction(site).op, Op::Load(access) if access.is_relaxed());
        let mut locks = synchronised(points_to, site, false).peekable();
        (!is_relaxed || activity.needs(site))
            && match locks.peek() {
                Some(&Object::FOREIGN) => activity.twinned.contains(Object::FOREIGN),
                _ => locks.any(|it| activity.twinned.contains(it) && open.contains(&it)),
            }
    };
    let is_shared = points_to.may_get_answer() || points_to.instances.sites().any(guards_active);
    let is_raw = |it: Object| {
        matches!(points_to.memory.objects[it].origin, Origin::LentRaw(_) | Origin::Paired(_))
    };
    let mut shared = EntitySet::new();
    shared.extend(
        open.into_iter().filter(|&it| is_shared && activity.twinned.contains(it) && !is_raw(it)),
    );
    shared
}

/// Where an `#[inactive]` function hands a thread a lock of ours that holds active data.
pub fn shared_lock(points_to: &PointsTo, activity: &Activity) -> Option<Site> {
    let starts_thread = |&site: &Site| {
        points_to.instances.is_inactive(site)
            && !points_to.instances.is_probe(site)
            && points_to.instances.role(site) == Some(Role::Threading)
    };
    let mut starts = points_to.instances.sites().filter(starts_thread).peekable();
    let is_active = |object: &Object| {
        let is_ours = |it: Object| {
            matches!(points_to.memory.objects[it].origin, Origin::Stack(_) | Origin::Heap(_))
        };
        // The thread's own bookkeeping has locks too, and leads to all that it captures.
        let is_made_outside = matches!(points_to.memory.objects[*object].origin,
            Origin::Stack(site) | Origin::Heap(site) if !points_to.instances.is_inactive(site));
        is_made_outside
            && points_to
                .memory
                .reach([*object])
                .into_iter()
                .any(|it| is_ours(it) && activity.twinned.contains(it))
    };
    let mut locks = EntitySet::new();
    if starts.peek().is_some() {
        locks.extend(
            points_to
                .instances
                .sites()
                .flat_map(|site| synchronised(points_to, site, true))
                .filter(is_active),
        );
    }
    let shares = |site: &Site| {
        points_to.exposed.get(site).is_some_and(|reach| reach.iter().any(|&it| locks.contains(it)))
    };
    starts.find(shares)
}
