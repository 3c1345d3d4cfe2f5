//! Finds the instances that get a derivative. The others run as they are.

use autodiff_analysis::{Analysis, Form, Instance, Site, may_write_pages};
use autodiff_ir::{Program, Role};
use autodiff_refusals::Deferred;
use cranelift_entity::EntitySet;

use super::decisions::is_decision;

pub struct Work {
    /// The thunk comes first.
    pub rewritten: EntitySet<Instance>,
    /// Those that may have anything to do in the reverse sweep.
    pub reversed: EntitySet<Instance>,
}

impl Work {
    pub fn find(analysis: &Analysis, deferred: &Deferred) -> Work {
        let rewritten = with_callers(analysis, |it| needs_rewriting(analysis, deferred, it));
        let reversed = analysis
            .options
            .reverse
            .then(|| with_callers(analysis, |it| needs_reversing(analysis, it)));
        Work { rewritten, reversed: reversed.unwrap_or_default() }
    }
}

/// The parameters of an instance, and its instructions.
fn sites_of(analysis: &Analysis, instance: Instance) -> impl Iterator<Item = Site> + '_ {
    let data = analysis.instance(instance);
    let values = data.function().parameters.iter().copied().chain(data.values());
    values.map(move |value| Site { instance, value })
}

/// The thunk, the instances that pass `test`, and all that call them.
fn with_callers(analysis: &Analysis, test: impl Fn(Instance) -> bool) -> EntitySet<Instance> {
    let instances = &analysis.points_to.instances.all;
    let mut pending: Vec<_> = instances.keys().filter(|&each| test(each)).collect();
    let mut found = EntitySet::new();
    found.insert(Instance::ROOT);
    while let Some(instance) = pending.pop() {
        if found.insert(instance) {
            pending.extend(instances[instance].callers.iter().map(|caller| caller.instance));
        }
    }
    found
}

fn needs_rewriting(analysis: &Analysis, deferred: &Deferred, instance: Instance) -> bool {
    let data = analysis.instance(instance);
    let has_work = |site: Site| {
        let op = &data.function()[site.value].op;
        analysis.activity.needs(site)
                || analysis.has_effect(site)
                || is_decision(analysis, site)
|| deferred.contains_key(&site)
                || analysis.is_guarded(site)
                || analysis.replays.watches.contains_key(&site)
                || analysis.cell_uses.contains_key(&site)
                // An enclosing derivative must not take this one's markers for its own.
                || op.marker().is_some_and(|marker| !marker.is_for_every_level())
                || data.role(site.value) == Some(Role::Outside)
    };
    let has_hazard = !data.code.catches.handled.is_empty()
        || data.dispatch.as_ref().is_some_and(|dispatch| dispatch.is_exhaustive);
    match data.is_probe {
        true => sites_of(analysis, instance).any(|site| may_write_pages(analysis, site)),
        false => has_hazard || sites_of(analysis, instance).any(has_work),
    }
}

fn needs_reversing(analysis: &Analysis, instance: Instance) -> bool {
    let function = analysis.instance(instance).function();
    sites_of(analysis, instance).any(|site| {
        let keeps_adjoints = |pointer| {
            analysis
                .shadow_memory(site.with(pointer))
                .is_some_and(|place| place.form != Form::Bytes)
        };
        let instruction = &function[site.value];
        // The user's shadows keep adjoints, whatever the twins beside them keep.
        let is_marker = instruction.op.marker().is_some();
        let mut pointers = instruction.args.iter().take(2).copied();
        matches!(analysis.form(site), Some(Form::Derivatives(_)))
            || analysis.has_effect(site) && (is_marker || pointers.any(keeps_adjoints))
    })
}
