//! Finds the active memory that a thread could change without the derivative seeing it.
//!
//! Safe code needs a lock or an atomic for that. In foreign memory the run can check what
//! it reads. A lock that the derivative made itself has a twin, and must not get to another thread.

use autodiff_ir::{Effect, Op, Role, Value};
use cranelift_entity::EntitySet;

use crate::activity::Activity;
use crate::memory::{Object, Origin};
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Source, Touch, touch};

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

/// Whether the run must check that no other thread has changed active foreign memory.
pub fn may_share_pages(points_to: &PointsTo, activity: &Activity) -> bool {
    let is_foreign = |site: Site| {
        // A relaxed load, as of a log level, says nothing about other memory.
        let is_relaxed = matches!(points_to.instances.instruction(site).op, Op::Load(access) if access.is_relaxed());
        (!is_relaxed || activity.needs(site))
            && synchronised(points_to, site, false).any(|it| it == Object::FOREIGN)
    };
    // A replay puts foreign memory back, which would look like such a change.
    activity.twinned.contains(Object::FOREIGN)
        && points_to.replays.is_empty()
        && points_to.instances.sites().any(is_foreign)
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

/// The pointers through which an instruction reads and writes shadows in foreign memory.
pub fn shared_accesses(
    points_to: &PointsTo,
    activity: &Activity,
    site: Site,
) -> [Option<Value>; 2] {
    let function = points_to.instances.function(site);
    let is_needed = activity.effects.contains(&site) || activity.needs(site);
    let pointers = match touch(function, site.value).filter(|_| is_needed) {
        _ if function[site.value].op.marker().is_some() => [None, None],
        Some(Touch::Read { pointer, .. }) => [Some(pointer), None],
        Some(Touch::Write { pointer, source: Source::Memory(from), .. }) => {
            [Some(from), Some(pointer)]
        }
        Some(Touch::Write { pointer, also_reads, .. }) => {
            [also_reads.then_some(pointer), Some(pointer)]
        }
        None => [None, None],
    };
    let is_foreign = |it: &Value| points_to.may_be_foreign(site.with(*it));
    pointers.map(|pointer| pointer.filter(is_foreign))
}
