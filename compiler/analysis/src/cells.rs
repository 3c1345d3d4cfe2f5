//! Finds the accesses that may reach a cell of a differentiated argument by two paths.
//!
//! A shared argument can be written only in its skipped fields. The pointer that was adopted keeps
//! their shadows in its twin, but a `Const` argument, a capture or a second argument may have the
//! same address and keep them elsewhere. Only the run can tell, so it is shown these accesses.

use autodiff_ir::codes::CellUse;
use autodiff_ir::{Marker, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::activity::Activity;
use crate::memory::{Extent, Object};
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::skipped;
use crate::touch::{Source, Touch, touch, touches_primal};

/// What tells one pointer to a cell from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// The distance to its twin.
    Distance,
    /// It has no twin.
    Foreign,
    /// It leads into an argument whose cells need no shadow.
    Other,
}

pub type CellUses = FxHashMap<Site, Vec<(Value, CellUse, Path)>>;

struct Access {
    site: Site,
    pointer: Value,
    kind: CellUse,
    /// Whether it may go through a differentiated argument, rather than only foreign memory.
    is_in_field: bool,
}

pub fn find(points_to: &PointsTo, activity: &Activity) -> CellUses {
    let mut uses = CellUses::default();
    let fields: Vec<_> = skipped::fields(points_to, Marker::Share).collect();
    if fields.is_empty() {
        return uses;
    }
    let mut accesses = Vec::new();
    for site in points_to.instances.sites().filter(|&it| !points_to.instances.is_probe(it)) {
        for (pointer, extent, kind) in uses_of(points_to, activity, site) {
            let content = points_to.content(site.with(pointer));
            let is_in_field =
                fields.iter().any(|field| content.overlaps(extent.bytes, field.1, field.2.bytes));
            if is_in_field || content.objects().any(|it| it == Object::FOREIGN) {
                accesses.push(Access { site, pointer, kind, is_in_field });
            }
        }
    }
    let behind = |access: &Access| points_to.objects(access.site.with(access.pointer));
    let active = || accesses.iter().filter(|it| it.kind == CellUse::WriteActive);
    let mut written = EntitySet::new();
    written.extend(active().filter(|it| it.is_in_field).flat_map(behind));
    let is_read = accesses.iter().any(|it| it.is_in_field && it.kind == CellUse::Read);
    if written.is_empty() && !(is_read && active().next().is_some()) {
        return uses;
    }
    for access @ &Access { site, pointer, kind, is_in_field } in &accesses {
        let path = match is_in_field {
            false if written.is_empty() && kind != CellUse::WriteActive => continue,
            false => Path::Foreign,
            true if activity.needs(site.with(pointer)) => Path::Distance,
            // Nothing needs the derivative that this pointer itself would find.
            true if kind == CellUse::Read && behind(access).any(|it| written.contains(it)) => {
                continue;
            }
            true => Path::Other,
        };
        uses.entry(site).or_default().push((pointer, kind, path));
    }
    for (site, ..) in fields {
        let pointer = points_to.instances.instruction(site).args[0];
        uses.insert(site, vec![(pointer, CellUse::Declare, Path::Other)]);
    }
    uses
}

/// What an instruction reads, and then what it writes.
fn uses_of(points_to: &PointsTo, activity: &Activity, site: Site) -> Vec<(Value, Extent, CellUse)> {
    let function = points_to.instances.function(site);
    let is_access = touches_primal(&function[site.value].op);
    let (pointer, extent, source) = match touch(function, site.value).filter(|_| is_access) {
        None => return Vec::new(),
        Some(Touch::Read { pointer, extent }) => return vec![(pointer, extent, CellUse::Read)],
        Some(Touch::Write { pointer, extent, source, .. }) => (pointer, extent, source),
    };
    let (mut uses, content) = match source {
        Source::Value(value) => (Vec::new(), points_to.content(site.with(value)).clone()),
        Source::Memory(from) => {
            (vec![(from, extent, CellUse::Read)], points_to.read(site.with(from), extent))
        }
        Source::Inputs(_) | Source::Constants => Default::default(),
    };
    // Once foreign memory holds anything active, all that is loaded from it seems to be: even a
    // borrow flag on its way back.
    let is_moved_back = [&content, points_to.content(site.with(pointer))]
        .iter()
        .all(|it| it.objects().any(|object| object == Object::FOREIGN));
    let is_active = activity.carries(&content) && !is_moved_back;
    uses.push((
        pointer,
        extent,
        if is_active { CellUse::WriteActive } else { CellUse::WriteConstant },
    ));
    uses
}
