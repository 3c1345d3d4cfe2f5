//! Finds the reads that may take a float from a thread which was there before the call.
//!
//! Such a float looks like a constant, but may have been computed from an active value that the
//! function left where the thread could reach it. The run refuses it, if the function did leave one.

use autodiff_ir::{Marker, Op};
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::activity::Activity;
use crate::memory::{Content, Object, Offsets};
use crate::operands::moved_operands;
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Source, Touch};

/// The reads of `shared` memory whose bytes may reach float arithmetic, or an output.
pub fn answers(
    points_to: &PointsTo,
    activity: &Activity,
    shared: &EntitySet<Object>,
) -> FxHashSet<Site> {
    let instances = &points_to.instances;
    let is_use = |&site: &Site| match &instances.instruction(site).op {
        Op::Math(..) => activity.needs(site),
        op => matches!(op.marker(), Some(Marker::Harvest(_) | Marker::Compute(_))),
    };
    if !points_to.may_get_answer() {
        return FxHashSet::default();
    }
    let mut pending: Vec<Site> = instances.sites().filter(is_use).collect();
    let (mut writes, mut asked) =
        (writes_by_object(points_to, activity, shared), FxHashSet::default());
    let (mut seen, mut found) = (FxHashSet::default(), FxHashSet::default());
    while let Some(site) = pending.pop() {
        if !seen.insert(site) {
            continue;
        }
        let (data, instruction) = (&instances.all[site.instance], instances.instruction(site));
        let mut values: Vec<Site> =
            moved_operands(data.function(), site.value).iter().map(|&it| site.with(it)).collect();
        values.extend(instances.returned_to(site));
        match instruction.op {
            Op::Parameter(at) => {
                values.extend(data.callers.iter().map(|&call| instances.arg(call, at as usize)));
            }
            Op::Result(0) => pending.push(instances.arg(site, 0)),
            _ => {}
        }
        let read = instances.read(site).map(|(pointer, bytes)| (points_to.content(pointer), bytes));
        if let Some(Touch::Write { source: Source::Value(value), .. }) = instances.touch(site) {
            values.push(site.with(value));
        }
        pending.extend(values.into_iter().filter(|&it| !points_to.content(it).floats.is_none()));
        let Some((place, bytes)) = read else { continue };
        let may_be_answer = !points_to.waits.is_empty() || points_to.guards.reads.contains(&site);
        found.extend(
            (may_be_answer && place.objects().any(|it| shared.contains(it))).then_some(site),
        );
        for &(object, offsets) in place.targets.iter().filter(|it| asked.insert((**it, bytes))) {
            let Some(writes) = writes.get_mut(&object) else { continue };
            let read = Content::pointer(object, offsets);
            let fills = |(_, at, length): &mut (Site, Offsets, Option<u64>)| {
                Content::pointer(object, *at).overlaps(*length, &read, bytes)
            };
            pending.extend(writes.extract_if(.., fills).map(|it| it.0));
        }
    }
    found
}

/// The writes to each object that may leave a float there, with their offsets and lengths.
fn writes_by_object(
    points_to: &PointsTo,
    activity: &Activity,
    shared: &EntitySet<Object>,
) -> FxHashMap<Object, Vec<(Site, Offsets, Option<u64>)>> {
    let (instances, mut writes) = (&points_to.instances, FxHashMap::<_, Vec<_>>::default());
    for &write in &activity.effects {
        let Some((pointer, length)) = instances.written(write) else { continue };
        // Foreign memory is one object, so there only the type tells a float from the rest.
        let stores_no_float = matches!(instances.touch(write), Some(Touch::Write { source: Source::Value(it), .. })
            if instances.function(write)[it].ty.width().is_none());
        for &(object, offsets) in &points_to.content(pointer).targets {
            if !(stores_no_float && shared.contains(object)) {
                writes.entry(object).or_default().push((write, offsets, length));
            }
        }
    }
    writes
}
