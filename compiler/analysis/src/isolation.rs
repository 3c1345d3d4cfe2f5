//! Checks that the buffers which a destructor has shown are reached only through their owner.
//!
//! A pointer that no destructor accounts for is foreign, and may lead into one of them: an array of
//! ndarray has such a second pointer, and two shared references may be the same.

use autodiff_ir::flow::closure;
use autodiff_ir::{Cast, Marker, Op, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::{Fixed, PointsTo};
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

pub fn is_isolated(points_to: &PointsTo) -> bool {
    let instances = &points_to.instances;
    let (mut read, mut written) = (EntitySet::new(), EntitySet::new());
    written.extend(points_to.exposed.values().flatten().copied());
    for instance in instances.all.keys() {
        let mut foreign = Vec::new();
        for site in instances.sites_of(instance) {
            written.extend(
                self::written(points_to, site).into_iter().flat_map(|it| points_to.objects(it.0)),
            );
            let Some((pointer, _)) = instances.read(site) else { continue };
            read.extend(points_to.objects(pointer));
            if points_to.may_be_foreign(pointer) && !is_in_pack(points_to, pointer) {
                foreign.push(site.value);
            }
        }
        if !only_steer(points_to, instance, foreign) {
            return false;
        }
    }
    let shared = || points_to.holdings.iter().filter(|it| it.is_shared);
    let count = |sets: &[&EntitySet<Object>]| {
        shared()
            .filter(|it| points_to.held_by(it).any(|at| sets.iter().any(|set| set.contains(at))))
            .count()
    };
    is_undisturbed(points_to)
        && !written.contains(Object::FOREIGN)
        && (count(&[&written]) == 0 || count(&[&read, &written]) == 1)
}

/// The fields of isolated arguments that the thunk loads in a loop, and that nothing writes.
pub fn fixed_fields(points_to: &PointsTo) -> Vec<Fixed> {
    let (instances, mut fixed) = (&points_to.instances, Vec::new());
    let root = &instances.all[Instance::ROOT];
    // What follows a caught panic may find what was written on its way.
    let holdings = points_to.holdings.iter().take_while(|_| root.code.catches.handled.is_empty());
    for (number, holding) in holdings.enumerate() {
        let argument = points_to.held_by(holding).next();
        let is_aimed = |pointer: Site| points_to.objects(pointer).any(|it| Some(it) == argument);
        let writes = Vec::from_iter(
            instances.sites().filter_map(|it| written(points_to, it)).filter(|it| is_aimed(it.0)),
        );
        let size = holding
            .calls
            .first()
            .and_then(|&it| root.function().bits_of(root.function()[it].args[1]));
        let is_exposed = points_to.exposed.values().flatten().any(|&it| Some(it) == argument);
        for site in
            instances.sites_of(Instance::ROOT).filter(|it| !is_exposed && root.depth(it.value) > 0)
        {
            let instruction = instances.instruction(site);
            if let (Op::Load(_), ty) = (&instruction.op, instruction.ty)
                && let pointer = instances.arg(site, 0)
                && let [(_, offsets)] = points_to.content(pointer).targets[..]
                && let Some(offset) = offsets.only().filter(|&it| is_aimed(pointer) && it >= 0)
                && size.is_some_and(|it| offset as u128 + u128::from(ty.bytes()) <= it)
                && !fixed.contains(&(number, offset, ty))
                && !writes.iter().any(|&it| points_to.may_change((pointer, ty.bytes()), it))
            {
                fixed.push((number, offset, ty));
            }
        }
    }
    fixed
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
