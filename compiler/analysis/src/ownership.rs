//! Works out what `#[inactive]` must make constant in a value whose type does not list its floats.
//!
//! The value's own floats lose their shadows. So do the pointers that own their target, since there
//! is no other way to it. The value's destructor tells which those are: it frees their targets,
//! and writes none of them, as it would a reference count.

use std::ops::Range;

use autodiff_ir::codes::borrows::{HIDDEN, KEPT};
use autodiff_ir::{Marker, Role};
use cranelift_entity::EntitySet;

use crate::facts::Analysis;
use crate::memory::Object;
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Touch, touch};

/// The bytes of the value that keep their shadows, in order, if that can be told.
pub fn borrows_kept(analysis: &Analysis, marker: Site) -> Option<Vec<Range<u64>>> {
    let Analysis { points_to, activity, .. } = analysis;
    let function = points_to.instances.function(marker);
    let (args, extent) = (&function[marker.value].args, touch(function, marker.value)?.extent());
    let borrows = function.bits_of(args[2])? as u8;
    let owned = owned(points_to, marker);
    let is_shadowed =
        |object: &Object| *object != Object::FOREIGN && activity.twinned.contains(*object);
    let (mut kept, mut cleared) = (Vec::new(), Vec::new());
    for &target in &points_to.content(marker.with(args[0])).targets {
        for cell in points_to.memory.cells_at(target, extent.bytes) {
            let reach =
                points_to.memory.reach(cell.content.objects().filter(|&it| it != Object::FOREIGN));
            let shadowed: Vec<Object> = reach.into_iter().filter(is_shadowed).collect();
            let offsets = cell.offsets.minus(target.1);
            if borrows == HIDDEN || shadowed.iter().all(|&it| owned.contains(it)) {
                cleared.extend(activity.carries(&cell.content).then_some((offsets, cell.bytes)));
            } else if borrows == KEPT
                && cell.content.floats.is_none()
                && !shadowed.iter().any(|&it| owned.contains(it))
            {
                kept.push((offsets, cell.bytes));
            } else {
                return None;
            }
        }
    }
    if cleared.is_empty() && !kept.is_empty() {
        return Some(std::iter::once(0..u64::MAX).collect());
    }
    let mut ranges = Vec::new();
    for (offsets, bytes) in kept {
        let start = u64::try_from(offsets.only()?).ok()?;
        if cleared.iter().any(|other| other.0.overlaps(other.1, offsets, Some(bytes))) {
            return None;
        }
        ranges.push(start..start + bytes);
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = earlier.end.max(if touches { later.end } else { 0 });
        touches
    });
    Some(ranges)
}

/// The objects that the marker's function frees without writing them.
fn owned(points_to: &PointsTo, marker: Site) -> EntitySet<Object> {
    let (mut freed, mut written) = (EntitySet::new(), Vec::new());
    let (instances, below) = (&points_to.instances, points_to.instances.below(marker.instance));
    for site in below.iter().flat_map(|it| instances.sites_of(it)).filter(|&it| it != marker) {
        let behind = || points_to.objects(instances.arg(site, 0));
        match (instances.touch(site), instances.role(site)) {
            (Some(Touch::Write { .. }), _) => written.extend(behind()),
            (_, Some(Role::Free { .. })) => freed.extend(behind()),
            _ => {}
        }
    }
    written.into_iter().for_each(|object| _ = freed.remove(object));
    freed
}

/// The markers for which that cannot be told.
pub fn unclear_owners(analysis: &Analysis) -> Vec<Site> {
    let Analysis { points_to, activity, .. } = analysis;
    let is_unclear = |&site: &Site| {
        points_to.instances.instruction(site).op.marker() == Some(Marker::DetachBytes)
            && activity.effects.contains(&site)
            && borrows_kept(analysis, site).is_none()
    };
    points_to.instances.sites().filter(is_unclear).collect()
}
