//! Works out what `#[inactive]` must make constant in a value whose type does not list its floats.
//!
//! The value's own floats lose their shadows. So do the pointers that own their target, since there
//! is no other way to it. The value's destructor tells which those are: it frees their targets,
//! and writes none of them, as it would a reference count.

use std::ops::Range;

use autodiff_ir::codes::borrows::{HIDDEN, KEPT};
use autodiff_ir::{Marker, Program, Refusal, RefusalKind, Role};
use cranelift_entity::EntitySet;

use crate::Analysis;
use crate::demand::Demand;
use crate::instance::Site;
use crate::memory::Object;
use crate::spread::Spread;
use crate::touch::{Touch, role_of, touch};

/// The bytes of the value that keep their shadows, in order, if that can be told.
fn kept(
    program: &dyn Program,
    spread: &Spread,
    demand: &Demand,
    marker: Site,
) -> Option<Vec<Range<u64>>> {
    let function = spread.instances.all[marker.instance].function();
    let (args, extent) = (&function[marker.value].args, touch(function, marker.value)?.extent());
    let borrows = function.bits_of(args[2])? as u8;
    let owned = owned(program, spread, marker);
    let is_shadowed =
        |object: &Object| *object != Object::FOREIGN && demand.twinned.contains(*object);
    let (mut kept, mut cleared) = (Vec::new(), Vec::new());
    for &target in &spread.content(marker.with(args[0])).targets {
        for cell in spread.memory.cells_at(target, extent.bytes) {
            let reach =
                spread.memory.reach(cell.content.objects().filter(|&it| it != Object::FOREIGN));
            let shadowed: Vec<Object> = reach.into_iter().filter(is_shadowed).collect();
            let offsets = cell.offsets.minus(target.1);
            if borrows == HIDDEN || shadowed.iter().all(|&it| owned.contains(it)) {
                cleared.extend(demand.carries(&cell.content).then_some((offsets, cell.bytes)));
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
fn owned(program: &dyn Program, spread: &Spread, marker: Site) -> EntitySet<Object> {
    let (mut freed, mut written) = (EntitySet::new(), Vec::new());
    for instance in spread.instances.below(marker.instance).iter() {
        let data = &spread.instances.all[instance];
        for site in data.values().map(|value| Site { instance, value }).filter(|&it| it != marker) {
            let instruction = &data.function()[site.value];
            let behind = || spread.content(site.with(instruction.args[0])).objects();
            match (touch(data.function(), site.value), role_of(program, &instruction.op)) {
                (Some(Touch::Write { .. }), _) => written.extend(behind()),
                (_, Some(Role::Free { .. })) => freed.extend(behind()),
                _ => {}
            }
        }
    }
    written.into_iter().for_each(|object| _ = freed.remove(object));
    freed
}

pub fn refusals(program: &dyn Program, spread: &Spread, demand: &Demand) -> Vec<(Site, Refusal)> {
    let is_unclear = |&site: &Site| {
        spread.instances.instruction(site).op.marker() == Some(Marker::DetachBytes)
            && demand.effects.contains(&site)
            && kept(program, spread, demand, site).is_none()
    };
    let refusal = |site| {
        Refusal {
kind: RefusalKind::Other, subject: "an `#[inactive]` function that borrows or shares active data".to_owned(),
        cause: "its result or a `&mut` argument leads to active floats that it cannot make constant".to_owned(),
        help: "return an index or a copy, pass the data as `&`, or derive `Differentiable` for the type".to_owned(),
        trace: spread.instances.trace(site),
    }
    };
    spread.instances.sites().filter(is_unclear).map(|site| (site, refusal(site))).collect()
}

impl Analysis {
    /// The bytes that a `detach_bytes` marker leaves as they are, in order.
    pub fn borrows_kept(&self, program: &dyn Program, marker: Site) -> Vec<Range<u64>> {
        kept(program, &self.spread, &self.demand, marker).unwrap_or_default()
    }
}
