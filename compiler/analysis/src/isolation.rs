//! Checks that the buffers which a destructor has shown are reached only through their owner.
//!
//! A pointer that no destructor accounts for is foreign, and may lead into one of them: an array of
//! ndarray has such a second pointer, and two shared references may be the same.

use autodiff_ir::flow::closure;
use autodiff_ir::{Cast, Instruction, Marker, Op, Role, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::{Holding, PointsTo, Usage};
use crate::site::{Instance, Site};

/// Whether an analysis that has not looked inside the arguments is worth doing again.
pub fn may_gain(points_to: &PointsTo, activity: &Activity) -> bool {
    activity.twinned.contains(Object::FOREIGN)
        && !points_to.holdings.is_empty()
        && is_undisturbed(points_to)
}

/// Whether no other thread, no code outside, and no cell of an active argument has a part.
fn is_undisturbed(points_to: &PointsTo) -> bool {
    let instances = &points_to.instances;
    let disturbs = |site: Site| {
        let op = &instances.instruction(site).op;
        let is_declared =
            site.instance == Instance::ROOT || points_to.operations.contains(site.instance);
        op.is_atomic()
            || op.marker() == Some(Marker::Share)
            || match instances.role(site) {
                Some(Role::Outside) => !is_declared,
                role => matches!(role, Some(Role::Threading | Role::Waiting)),
            }
    };
    !instances.sites().any(disturbs)
}

/// The objects that may be read, and those that may be written.
fn touched(points_to: &PointsTo) -> [EntitySet<Object>; 2] {
    let [mut reads, mut writes] = <[EntitySet<Object>; 2]>::default();
    writes.extend(points_to.exposed.values().flatten().copied());
    for site in points_to.instances.sites() {
        reads.extend(
            points_to.instances.read(site).into_iter().flat_map(|it| points_to.objects(it.0)),
        );
        writes.extend(written(points_to, site).into_iter().flat_map(|it| points_to.objects(it.0)));
    }
    [reads, writes]
}

pub fn is_isolated(points_to: &PointsTo) -> bool {
    let (instances, [reads, writes]) = (&points_to.instances, touched(points_to));
    let shared_in = |sets: &[&EntitySet<Object>]| {
        let is_in = |object: Object| sets.iter().any(|set| set.contains(object));
        points_to
            .holdings
            .iter()
            .filter(|it| it.is_shared && points_to.held_by(it).any(is_in))
            .count()
    };
    let reads_foreign = |&site: &Site| {
        instances
            .read(site)
            .is_some_and(|it| points_to.may_be_foreign(it.0) && !is_in_pack(points_to, it.0))
    };
    is_undisturbed(points_to)
        && !writes.contains(Object::FOREIGN)
        && (shared_in(&[&writes]) == 0 || shared_in(&[&reads, &writes]) == 1)
        && instances.all.keys().all(|instance| {
            let foreign = instances.sites_of(instance).filter(reads_foreign).map(|it| it.value);
            only_steer(points_to, instance, foreign.collect())
        })
}

pub fn usages(points_to: &PointsTo) -> Vec<Usage> {
    let touched = touched(points_to);
    let usage = |holding| {
        let buffers =
            points_to.held_by(holding).skip(1).map(|it| touched.iter().any(|set| set.contains(it)));
        Usage {
            buffers: buffers.collect(),
            fixed: fixed_fields(points_to, holding).unwrap_or_default(),
        }
    };
    points_to.holdings.iter().map(usage).collect()
}

/// The fields of an argument that the thunk loads in a loop, and that nothing writes.
fn fixed_fields(points_to: &PointsTo, holding: &Holding) -> Option<Vec<(i64, Type)>> {
    let (instances, root) = (&points_to.instances, &points_to.instances.all[Instance::ROOT]);
    let argument = points_to.held_by(holding).next()?;
    let size = root.function().signed_of(root.function()[holding.calls[0]].args[1])?;
    // What follows a caught panic may find what was written on its way.
    if !root.code.catches.handled.is_empty()
        || points_to.exposed.values().any(|it| it.contains(&argument))
    {
        return None;
    }
    let is_aimed = |write: &(Site, _)| points_to.objects(write.0).any(|it| it == argument);
    let writes =
        Vec::from_iter(instances.sites().filter_map(|it| written(points_to, it)).filter(is_aimed));
    let mut fixed = Vec::new();
    for site in instances.sites_of(Instance::ROOT).filter(|it| root.depth(it.value) > 0) {
        if let Instruction { op: Op::Load(_), ty, .. } = *instances.instruction(site)
            && let pointer = instances.arg(site, 0)
            && let [(object, offsets)] = points_to.content(pointer).targets[..]
            && let Some(offset) = offsets.only().filter(|_| object == argument)
            && (0..=size - ty.bytes() as i64).contains(&offset)
            && !fixed.contains(&(offset, ty))
            && !writes.iter().any(|&it| points_to.may_change((pointer, ty.bytes()), it))
        {
            fixed.push((offset, ty));
        }
    }
    Some(fixed)
}

/// Linking writes no primal byte.
fn written(points_to: &PointsTo, site: Site) -> Option<(Site, Option<u64>)> {
    let is_link = points_to.instances.instruction(site).op.marker() == Some(Marker::Link);
    points_to.instances.written(site).filter(|_| !is_link)
}

/// Whether a pointer leads to what the thunk is given, which is the library's own.
fn is_in_pack(points_to: &PointsTo, pointer: Site) -> bool {
    let (function, mut base) = (points_to.instances.function(pointer), pointer.value);
    while let (Op::Offset(_), &[from, by]) = function.parts(base)
        && function.bits_of(by).is_some()
    {
        base = from;
    }
    pointer.instance == Instance::ROOT && function.parameters.contains(&base)
}

/// Whether what some instructions read ends up only in addresses, tests and markers. Then it needs no
/// shadow, whatever it is.
fn only_steer(points_to: &PointsTo, instance: Instance, reads: Vec<Value>) -> bool {
    let data = &points_to.instances.all[instance];
    let (function, mut users) = (data.function(), SecondaryMap::<Value, Vec<Value>>::new());
    for user in data.values().take_while(|_| !reads.is_empty()) {
        let passed = match function.parts(user) {
            (Op::Load(_) | Op::IntCompare(_) | Op::Copy { .. }, _) => &[],
            (op, _) if op.marker().is_some() => &[],
            (Op::Store(_) | Op::Fill(_), args) => &args[1..2],
            (_, args) => args,
        };
        passed.iter().for_each(|&arg| users[arg].push(user));
    }
    closure(reads, |it| users[it].iter().copied()).into_iter().all(|value| {
        let is_plain = match function[value].op {
            Op::Load(_) | Op::Int(..) | Op::Offset(_) | Op::Phi(_) | Op::Select | Op::Freeze => {
                true
            }
            Op::Cast(cast, _) => cast != Cast::Bits,
            _ => false,
        };
        is_plain && function[value].ty.width().is_none() && !data.code.returned().contains(&value)
    })
}
