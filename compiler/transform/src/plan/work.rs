//! Finds the instances that get a derivative. The others run as they are.

use autodiff_analysis::{Analysis, Instance, Site, may_write_pages};
use autodiff_ir::Role;
use autodiff_ir::flow::closure;
use autodiff_refusals::Deferred;
use cranelift_entity::EntitySet;

use super::decisions::is_decision;

/// The instances to rewrite, and those of them that may have anything to do in the reverse sweep.
pub fn find(analysis: &Analysis, deferred: &Deferred) -> [EntitySet<Instance>; 2] {
    let instances = &analysis.points_to.instances.all;
    let with_callers = |test: &dyn Fn(Instance) -> bool| {
        let (roots, mut found) =
            (instances.keys().filter(|&it| it == Instance::ROOT || test(it)), EntitySet::new());
        found.extend(closure(roots, |it| instances[it].callers.iter().map(|call| call.instance)));
        found
    };
    let rewritten = with_callers(&|it| {
        analysis.threads.contains(it) || needs_rewriting(analysis, deferred, it)
    });
    // Each place where a thread may lose its turn has a mirror.
    let takes_turns =
        |it| analysis.takes_turns() && rewritten.contains(it) && !instances[it].is_probe;
    let reversed = (analysis.options.reverse)
        .then(|| with_callers(&|it| takes_turns(it) || needs_reversing(analysis, it)));
    [rewritten, reversed.unwrap_or_default()]
}

/// The parameters of an instance, and its instructions.
fn sites_of(analysis: &Analysis, instance: Instance) -> impl Iterator<Item = Site> + '_ {
    let data = analysis.instance(instance);
    let values = data.function().parameters.iter().copied().chain(data.values());
    values.map(move |value| Site { instance, value })
}

fn needs_rewriting(analysis: &Analysis, deferred: &Deferred, instance: Instance) -> bool {
    let data = analysis.instance(instance);
    let has_work = |site: Site| {
        // An enclosing derivative must not take this one's markers for its own.
        let is_spent =
            data.function()[site.value].op.marker().is_some_and(|it| !it.is_for_every_level())
                || data.role(site.value) == Some(Role::Outside);
        let is_checked = deferred.contains_key(&site)
            || analysis.replays.watches.contains_key(&site)
            || analysis.cell_uses.contains_key(&site)
            || analysis
                .points_to
                .instances
                .written(site)
                .is_some_and(|it| analysis.is_shared(it.0))
            || analysis.visit(site).is_some()
            || is_decision(analysis, site);
        is_spent
            || is_checked
            || analysis.activity.needs(site)
            || analysis.has_effect(site)
            || analysis.is_guarded(site)
    };
    let has_hazard = !data.code.catches.handled.is_empty()
        || analysis.may_wait(instance)
        || data.dispatch.as_ref().is_some_and(|dispatch| dispatch.is_exhaustive);
    match data.is_probe {
        true => sites_of(analysis, instance).any(|site| may_write_pages(analysis, site)),
        false => has_hazard || sites_of(analysis, instance).any(has_work),
    }
}

fn needs_reversing(analysis: &Analysis, instance: Instance) -> bool {
    let function = analysis.instance(instance).function();
    sites_of(analysis, instance).any(|site| {
        let keeps_adjoints = |pointer| analysis.keeps_adjoints(site.with(pointer)) == Some(true);
        let instruction = &function[site.value];
        // The user's shadows keep adjoints, whatever the twins beside them keep.
        let is_marker = instruction.op.marker().is_some();
        let mut pointers = instruction.args.iter().take(2).copied();
        analysis.has_adjoint(site)
            || analysis.loads_tickets(site)
            || analysis.has_effect(site) && (is_marker || pointers.any(keeps_adjoints))
    })
}
