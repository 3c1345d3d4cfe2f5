//! Chooses how the shadows of foreign memory are kept.
//!
//! Spans serve in place of pages, unless something looks for the pages themselves. An address has one
//! shadow whichever pointer leads there, so nothing need be known of aliases or of owners.
//!
//! As in any region, spans keep adjoints if all that they shadow is whole floats of one width. But
//! foreign memory is one object, so every word in it seems to be such a float: a seed, a count or an
//! index too. An adjoint that is added to a constant does no harm. A ticket for it would, if integer
//! arithmetic then spoiled that.

use autodiff_ir::{Cast, Marker, Op, Role};
use autodiff_passes::Options;

use crate::activity::Activity;
use crate::memory::{Object, Origin, Partition};
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Source, Touch};

pub fn may_use_spans(points_to: &PointsTo, activity: &Activity, options: Options) -> bool {
    !options.is_nested
        && activity.twinned.contains(Object::FOREIGN)
        && points_to.probes.is_empty()
        && !points_to.instances.sites().any(|site| needs_pages(points_to, site))
}

pub fn may_keep_adjoints(points_to: &PointsTo, activity: &Activity, options: Options) -> bool {
    options.reverse && !points_to.instances.sites().any(|it| reads_bits(points_to, activity, it))
}

/// The allocations that are handed to foreign memory and reached through it, as when a caller's vector
/// gets its first room. Their twins would only keep the spans from holding plain floats.
///
/// Any allocation may be taken for foreign, since freeing foreign memory clears its shadow. C's `free`
/// cannot, for want of a length.
pub fn handed_over(points_to: &PointsTo, regions: &Partition) -> Vec<Site> {
    let instances = &points_to.instances;
    let frees_blindly = |site| {
        instances.role(site) == Some(Role::Free { rust: false })
            && points_to.may_be_foreign(instances.arg(site, 0))
    };
    let held =
        points_to.memory.objects[Object::FOREIGN].cells.iter().flat_map(|it| it.content.objects());
    let made = |object: Object| match points_to.memory.objects[object].origin {
        Origin::Heap(site) if regions.leader(object) == Object::FOREIGN => Some(site),
        _ => None,
    };
    // A replica is always a twin.
    let is_barred = points_to.replicas.paired.is_some() || instances.sites().any(frees_blindly);
    if is_barred { Vec::new() } else { held.filter_map(made).collect() }
}

fn reads_bits(points_to: &PointsTo, activity: &Activity, site: Site) -> bool {
    let floats = points_to.content(site).floats;
    let op = &points_to.instances.instruction(site).op;
    let converts = matches!(op, Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _));
    activity.needs(site) && !floats.is_none() && (converts || floats.pure().is_none())
}

fn needs_pages(points_to: &PointsTo, site: Site) -> bool {
    use Marker::*;
    let is_foreign = |pointer| points_to.may_be_foreign(site.with(pointer));
    match (points_to.instances.instruction(site).op.marker(), points_to.instances.touch(site)) {
        (None, _) => points_to.instances.role(site) == Some(Role::Threading),
        (_, Some(Touch::Write { source: Source::Memory(from), .. })) if is_foreign(from) => true,
        (_, Some(touch)) => is_foreign(touch.pointer()),
        (Some(Adopt | Lend(_) | Constant | Conceal | Share | Outermost), _) => false,
        (Some(Backward | Choose | Inactive | Stop(_) | Operate | Lasts), _) => false,
        _ => true,
    }
}
