//! What cannot be differentiated, in a user's words.
//!
//! The only refusals are for active data that passes where the engine cannot follow. Nothing here
//! changes a fact, or knows how a diagnostic is printed.

#![forbid(unsafe_code)]

mod advice;
mod unseen;
mod warnings;
mod words;

use autodiff_analysis::{
    Analysis, Form, Origin, PointsTo, Site, is_intruding, returned_by_threads, shared_lock,
    unclear_owners,
};
use autodiff_ir::{Program, Refusal, RefusalKind};
use rustc_hash::FxHashMap;

pub use crate::warnings::warnings;
pub use crate::words::{Hazard, explain, for_thunk};

/// The refusals in code that only may run. They become panics.
pub type Deferred = FxHashMap<Site, Refusal>;

/// Collects what stops a derivative. Fails if any of it is sure to.
pub fn find(program: &dyn Program, analysis: &Analysis) -> Result<Deferred, Vec<Refusal>> {
    let Analysis { points_to, activity, layout, replays, .. } = analysis;
    let instances = &points_to.instances;
    let probed = instances.sites().take_while(|_| !points_to.probes.is_empty());
    let intrudes = |&site: &Site| is_intruding(analysis, site);
    // In Rust this is a warning, since a logger and a table in one C library look just the same.
    let recalling = program.is_c().then(|| unseen::recalling(program, analysis));
    let hazards = [
        (Hazard::Obstacle, activity.blocked.clone()),
        (Hazard::Jump, unseen::jump_targets(program, points_to)),
        (Hazard::Recall, recalling.unwrap_or_default()),
        (Hazard::UnclearOwner, unclear_owners(analysis)),
        (Hazard::SharedLock, Vec::from_iter(shared_lock(points_to, activity))),
        (Hazard::ThreadValue, returned_by_threads(points_to)),
        (Hazard::StrayWrite, replays.strays.clone()),
        (Hazard::Intrusion, probed.filter(intrudes).collect()),
    ];
    let (mut errors, mut deferred) = (Vec::<Refusal>::new(), Deferred::default());
    for (hazard, site) in
        hazards.into_iter().flat_map(|(it, sites)| sites.into_iter().map(move |site| (it, site)))
    {
        let refusal = explain(program, points_to, site, hazard);
        // A probe is never run, so the call that it stands for must panic.
        let site = instances.chain(site).find(|&it| !instances.is_probe(it)).unwrap_or(site);
        // Starting, waking and joining a thread are one mistake, as are the stores of one `push`.
        let is_one_of_a_kind = matches!(
            refusal.kind,
            RefusalKind::Threads | RefusalKind::StrayWrite | RefusalKind::Intrusion
        );
        let says_the_same =
            |it: &Refusal| *it == refusal || is_one_of_a_kind && it.kind == refusal.kind;
        if only_may_run(points_to, site) {
            deferred.entry(site).or_insert(refusal);
        } else if !errors.iter().any(says_the_same) {
            errors.push(refusal);
        }
    }
    for object in activity.twinned.iter().filter(|_| analysis.options.reverse) {
        if let Origin::LentRaw(site) = points_to.memory.objects[object].origin
            && layout.of_object(object) == Form::Bytes
        {
            errors.push(explain(program, points_to, site, Hazard::RawPointer));
        }
    }
    if errors.is_empty() { Ok(deferred) } else { Err(errors) }
}

/// Whether the way to `site` passes an indirect call that has other targets.
fn only_may_run(points_to: &PointsTo, site: Site) -> bool {
    points_to.instances.chain(site).any(|site| {
        let dispatch = points_to.instances.all[site.instance].dispatch.as_ref();
        dispatch.is_some_and(|dispatch| dispatch.is_exhaustive || dispatch.targets.len() > 1)
    })
}
