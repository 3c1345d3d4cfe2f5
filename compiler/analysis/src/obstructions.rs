//! Collects what stops a derivative, and tells compile errors from those that only a run can meet.

use autodiff_ir::{Program, Refusal};
use rustc_hash::FxHashMap;

use crate::demand::Demand;
use crate::instance::Site;
use crate::memory::Origin;
use crate::replay::Replays;
use crate::spread::Spread;
use crate::storage::{Form, Storage};
use crate::{Options, ownership, refusal, threads};

/// Returns the refusals in code that only may run, or else the errors.
pub fn find(
    program: &dyn Program,
    spread: &Spread,
    demand: &Demand,
    storage: &Storage,
    replays: &Replays,
    options: Options,
) -> Result<FxHashMap<Site, Refusal>, Vec<Refusal>> {
    let instances = &spread.instances;
    let blocked =
        demand.blocked.iter().map(|&site| (site, refusal::for_obstacle(program, spread, site)));
    let strays = replays.strays.iter().map(|&site| (site, refusal::for_stray_write(spread, site)));
    let probed = instances.sites().take_while(|_| !spread.probes.is_empty());
    let intrusions =
        probed.filter(|&site| demand.is_intruding(program, spread, site)).map(|site| {
            let call = instances.chain(site).find(|it| !instances.all[it.instance].is_probe);
            (call.expect("the thunk is no probe"), refusal::for_intrusion(spread, site))
        });
    let by_inactive = [ownership::refusals, threads::refusals]
        .into_iter()
        .flat_map(|find| find(program, spread, demand));
    let (mut errors, mut deferred) = (Vec::<Refusal>::new(), FxHashMap::default());
    for (site, refusal, is_one_of_a_kind) in (blocked.map(|(site, it)| (site, it, false)))
        .chain(by_inactive.map(|(site, it)| (site, it, false)))
        .chain(strays.chain(intrusions).map(|(site, it)| (site, it, true)))
    {
        // Starting, waking and joining a thread are one mistake, as are the stores of one `push`.
        let is_one_of_a_kind = is_one_of_a_kind || refusal.subject == refusal::THREADS;
        let says_the_same =
            |it: &Refusal| *it == refusal || is_one_of_a_kind && it.subject == refusal.subject;
        if only_may_run(spread, site) {
            deferred.entry(site).or_insert(refusal);
        } else if !errors.iter().any(says_the_same) {
            errors.push(refusal);
        }
    }
    // Starting a thread takes other calls that cannot be seen into, which are no news.
    if errors.iter().any(|it| it.subject == refusal::THREADS) {
        errors.retain(|it| !it.subject.contains("`pthread_"));
    }
    for object in demand.twinned.iter().filter(|_| options.reverse) {
        if let (Origin::LentRaw(site), Form::Bytes) =
            (spread.memory.objects[object].origin, storage.of_object(object))
        {
            errors.push(refusal::for_raw_pointer(spread, site));
        }
    }
    if errors.is_empty() { Ok(deferred) } else { Err(errors) }
}

/// Whether the way to `site` passes an indirect call that has other targets.
fn only_may_run(spread: &Spread, site: Site) -> bool {
    spread.instances.chain(site).any(|site| {
        let dispatch = spread.instances.all[site.instance].dispatch.as_ref();
        dispatch.is_some_and(|dispatch| dispatch.is_exhaustive || dispatch.targets.len() > 1)
    })
}
