//! Frees memory at once after all, if the reverse sweep turns out not to go back to it.
//!
//! The plan postpones a free wherever a load *could* be repeated. Only the tape knows which are. Memory
//! that is kept for nothing has to come fresh from the system, which costs more than the tape would.

use autodiff_analysis::{Instance, Object, Site};
use autodiff_ir::flow::closure;
use autodiff_ir::{Block, Function, FunctionId, Op, Role};
use autodiff_passes::Pass;
use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::job::Job;

/// Puts those calls back as they were. Returns the frees that stay postponed.
pub fn hasten(job: &Job, functions: &mut PrimaryMap<FunctionId, Function>) -> FxHashSet<Site> {
    let (analysis, mut postponed) = (job.analysis, job.plan.postponed.clone());
    let (points_to, root) = (&analysis.points_to, analysis.instance(Instance::ROOT));
    let behind = |site| points_to.objects(points_to.instances.arg(site, 0));
    let mut revisits = FxHashMap::<Object, Vec<Site>>::default();
    for &site in job.revisited.borrow().iter().filter(|_| !postponed.is_empty()) {
        behind(site).for_each(|object| revisits.entry(object).or_default().push(site));
    }
    // The blocks of the thunk during which some instructions may run.
    let during = |sites: Vec<Site>| -> Vec<Block> {
        let calls = closure(sites, |it| analysis.instance(it.instance).callers.iter().copied());
        let in_root = calls.into_iter().filter(|it| it.instance == Instance::ROOT);
        in_root.filter_map(|it| root.homes[it.value]).collect()
    };
    let mut later = FxHashMap::<Object, EntitySet<Block>>::default();
    postponed.retain(|&free| {
        let blocks = during(vec![free]);
        let is_needed = behind(free).any(|object| {
            let reach = || root.graph.reach(during(revisits.remove(&object).unwrap_or_default()));
            let later = later.entry(object).or_insert_with(reach);
            blocks.iter().any(|&block| later.contains(block))
        });
        let (source, role) = (points_to.instances.function(free), points_to.instances.role(free));
        // Tuning may have replaced the original's operands, so only the waiting call's still hold. That
        // of a C++ `delete` has no size.
        let (original, args) = source.parts(free.value);
        let taken = if role == Some(Role::Free { rust: false }) { 1 } else { args.len() };
        let others = &args[taken..];
        if is_needed
            || others.iter().any(|&it| !matches!(source[it].op, Op::Constant(_)))
            || analysis.is_guarded(free)
            || !job.pipeline.fires(Pass::PromptFrees)
        {
            return true;
        }
        let call = &mut functions[job.signatures[&free.instance].forward][free.value];
        (call.op, call.args) = (original.clone(), [&call.args[1..=taken], others].concat().into());
        false
    });
    postponed
}
