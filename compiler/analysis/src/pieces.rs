//! Traces back the moves that must keep bytes, because what they move may not be a whole float.
//!
//! Where derivatives turn into bytes, each gets a new ticket. That is right for a whole float only.

use autodiff_ir::{Op, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::content::Floats;
use crate::demand::Demand;
use crate::instance::Site;
use crate::memory::Object;
use crate::partition::Partition;
use crate::spread::{Spread, moved_operands};
use crate::touch::{Source, Touch, touch};

/// The optimiser may take the halves of a float from two copies of it. They fit together only if
/// both copies carry one ticket, so every move on the way to a cut keeps bytes.
pub fn before_cuts(
    spread: &Spread,
    demand: &Demand,
    is_cut: &dyn Fn(Object) -> bool,
) -> FxHashSet<Site> {
    let instances = &spread.instances;
    let cuts = |&site: &Site| demand.needs(site) && spread.content(site).floats.is_split();
    let stored_to_cut =
        |site: Site| match (&instances.instruction(site).op, &instances.instruction(site).args[..])
        {
            (Op::Store(_), &[pointer, value]) if demand.effects.contains(&site) => {
                spread.content(site.with(pointer)).objects().any(is_cut).then(|| site.with(value))
            }
            _ => None,
        };
    let mut pending: Vec<Site> =
        instances.sites().filter(cuts).chain(instances.sites().filter_map(stored_to_cut)).collect();
    let mut found = FxHashSet::default();
    while let Some(site) = pending.pop() {
        if is_needed_move(spread, demand, site) && found.insert(site) {
            step_back(spread, site, &mut pending);
        }
    }
    found
}

/// The values, and the leaders of regions, on the way to arithmetic of the other width.
#[derive(Default)]
pub struct Misfits {
    pub values: FxHashSet<Site>,
    pub regions: FxHashSet<Object>,
}

/// Bytes that hold a varied float of `width` in one variant of an enum may hold a constant of the
/// other width in another. A ticket would tear that constant, so only arithmetic may issue one.
pub fn misfits(spread: &Spread, demand: &Demand, regions: &Partition, width: Width) -> Misfits {
    let instances = &spread.instances;
    let holds = |site: Site| spread.content(site).floats.has(Floats::of(width));
    let mut pending = Vec::new();
    for site in instances.sites().filter(|&site| demand.needs(site)) {
        let function = instances.all[site.instance].function();
        if matches!(function[site.value].op, Op::Math(..)) {
            let operands = moved_operands(function, site.value).iter();
            let others = operands.filter(|&&it| function[it].ty.width() != Some(width));
            pending.extend(others.map(|&it| site.with(it)).filter(|&it| holds(it)));
        }
    }
    let mut found = Misfits::default();
    if pending.is_empty() {
        return found;
    }

    let behind = |pointer: Site| {
        let twinned = spread.content(pointer).objects().filter(|&to| demand.twinned.contains(to));
        twinned.map(|object| regions.leader(object))
    };
    let mut writes = FxHashMap::<Object, Vec<(Site, Source)>>::default();
    for &site in &demand.effects {
        let function = instances.all[site.instance].function();
        if let Some(Touch::Write { pointer, source, .. }) = touch(function, site.value)
            && let Some(region) = behind(site.with(pointer)).next()
        {
            writes.entry(region).or_default().push((site, source));
        }
    }
    while let Some(site) = pending.pop() {
        if !holds(site) || !is_needed_move(spread, demand, site) || !found.values.insert(site) {
            continue;
        }
        step_back(spread, site, &mut pending);
        let function = instances.all[site.instance].function();
        let Some(Touch::Read { pointer, .. }) = touch(function, site.value) else { continue };
        let mut read: Vec<Object> = behind(site.with(pointer)).collect();
        while let Some(region) = read.pop() {
            found.regions.insert(region);
            for (write, source) in writes.remove(&region).unwrap_or_default() {
                match source {
                    Source::Value(value) => pending.push(write.with(value)),
                    Source::Memory(from) => read.extend(behind(write.with(from))),
                    Source::Inputs(_) | Source::Constants => {}
                }
            }
        }
    }
    found
}

fn is_needed_move(spread: &Spread, demand: &Demand, site: Site) -> bool {
    demand.needs(site) && !matches!(spread.instances.instruction(site).op, Op::Math(..))
}

/// Adds the values that `site` passes on, and those that must take its form.
fn step_back(spread: &Spread, site: Site, pending: &mut Vec<Site>) {
    let instances = &spread.instances;
    let data = &instances.all[site.instance];
    pending.extend(moved_operands(data.function(), site.value).iter().map(|&it| site.with(it)));
    pending.extend(instances.returned_to(site));
    for &caller in &data.callers {
        if let Op::Parameter(index) = instances.instruction(site).op {
            pending.push(caller.with(instances.instruction(caller).args[index as usize]));
        }
        // Every caller takes a result in the same form.
        let results = instances.all[caller.instance].code.results_of(caller.value);
        pending.extend(
            results
                .filter(|it| data.code.returned()[it.0] == site.value)
                .map(|it| caller.with(it.1)),
        );
    }
}
