//! Follows the fields that `Differentiable` skips, of which the library makes constant clones.

use autodiff_ir::{Marker, Role, Symbol};

use crate::memory::{Content, Extent, Object};
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Touch, run};

/// The calls of a marker that takes `(memory, bytes)`, each with that pointer and extent.
pub fn fields(
    points_to: &PointsTo,
    marker: Marker,
) -> impl Iterator<Item = (Site, &Content, Extent)> {
    let instances = &points_to.instances;
    let is_call = move |&site: &Site| {
        instances.instruction(site).op.marker() == Some(marker) && !instances.is_inactive(site)
    };
    instances.sites().filter(is_call).map(|site| {
        let function = instances.function(site);
        let args = &function[site.value].args;
        (site, points_to.content(site.with(args[0])), run(function, args[1], 1, 1))
    })
}

/// The innermost function around `site` that was chosen by mode.
pub fn chosen_around(points_to: &PointsTo, site: Site) -> Option<Symbol> {
    let instances = &points_to.instances;
    let is_chosen =
        |call: &Site| instances.all[call.instance].code.chosen.contains_key(&call.value);
    let call = instances.chain(site).skip(1).find(is_chosen)?;
    instances.all[instances.callee(call)?].symbol
}

/// The `conceal` markers whose clones would lose a derivative.
///
/// Foreign memory counts only for a checkpoint. To decline a rule is to look into its function,
/// which may be refused, and that is too much for a doubt about all of foreign memory.
pub fn active(points_to: &PointsTo) -> impl Iterator<Item = Site> {
    let memory = &points_to.memory;
    let is_active = |&(site, pointer, extent): &(Site, &Content, Extent)| {
        let chosen = chosen_around(points_to, site);
        let is_state = points_to.replays.iter().any(|&it| chosen_around(points_to, it) == chosen);
        let held = memory.read(pointer, extent);
        let roots = held.objects().filter(|&it| is_state || it != Object::FOREIGN);
        let counts = |&it: &Object| is_state || it != Object::FOREIGN;
        !held.floats.is_none()
            || memory.reach(roots).into_iter().filter(counts).any(|it| memory.holds_floats(it))
    };
    fields(points_to, Marker::Conceal).filter(is_active).map(|field| field.0)
}

/// What the user may change or free between the two sweeps of a split derivative.
pub fn left_to_user(points_to: &PointsTo) -> Vec<Object> {
    let mut roots = vec![Object::FOREIGN];
    for (site, pointer, extent) in fields(points_to, Marker::Conceal) {
        if chosen_around(points_to, site).is_none() {
            roots.extend(points_to.memory.read(pointer, extent).objects());
        }
    }
    // A function with a rule may keep its constants in a static.
    let instances = &points_to.instances;
    let is_foreign = |site| matches!(instances.touch(site), Some(Touch::Write { pointer, .. }) if points_to.may_be_foreign(site.with(pointer)));
    let writes_foreign =
        |probe| instances.below(probe).iter().flat_map(|it| instances.sites_of(it)).any(is_foreign);
    for (call, open) in &points_to.exposed {
        let is_outside = points_to.instances.role(*call) == Some(Role::Outside);
        if is_outside && points_to.probes.get(call).is_none_or(|&probe| writes_foreign(probe)) {
            roots.extend(open);
        }
    }
    roots.sort_unstable();
    points_to.memory.reach(roots)
}
