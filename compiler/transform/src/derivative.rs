//! Takes one thunk through every pass.

use std::fmt;

use autodiff_analysis::{Analysis, Instance};
use autodiff_checker::check_memory;
use autodiff_ir::flow::{Graph, Loops};
use autodiff_ir::{Derivative, Function, FunctionId, Program, Refusal, Symbol};
use autodiff_passes::{Options, Pass, Pipeline, optimise};
use cranelift_entity::PrimaryMap;
use tracing::info_span;

use crate::job::Job;
use crate::remarks::Remarks;
use crate::{entry, forks, forward, frees, lanes, lanewise, plan, reverse};

/// Optimising a derivative with more instructions than this would take many minutes.
const MOST_OPTIMISED: usize = 300_000;
/// A larger one is not compiled a second time.
const MOST_WIDENED: usize = 40_000;

/// One derivative to write.
pub struct Request<'a> {
    pub name: &'a str,
    pub thunk: Symbol,
    pub options: Options,
    pub wants_remarks: bool,
}

pub fn differentiate(
    program: &mut dyn Program,
    request: &Request,
    pipeline: &Pipeline,
) -> Result<Derivative, Vec<Refusal>> {
    let Request { thunk, options, .. } = *request;
    let analysing = info_span!("analyse").entered();
    let analysis = Analysis::run(program, thunk, options, pipeline);
    let analysis =
        analysis.map_err(|why| vec![autodiff_refusals::for_thunk(program, thunk, why)])?;
    let deferred = autodiff_refusals::find(program, &analysis)?;
    drop(analysing);
    let plan = info_span!("plan").in_scope(|| plan::make(&analysis, deferred, pipeline));

    let _span = info_span!("emit").entered();
    let job = Job::new(program, &analysis, &plan, pipeline);
    let mut functions = PrimaryMap::<FunctionId, Function>::new();
    let (mut needs_context, mut dispatchers) = (false, Vec::new());
    let mut remarks = request.wants_remarks.then(|| Remarks::new(&analysis, &plan));
    for instance in plan.rewritten.iter() {
        let mut swept = forward::sweep(&job, instance);
        if plan.forks.inside.contains(instance) {
            lanes::announce(&mut swept);
        }
        let (context, is_thunk) = (swept.context, instance == Instance::ROOT);
        swept.function.name = match is_thunk {
            true => request.name.to_owned(),
            false => format!("{}::{}", request.name, swept.function.name),
        };
        pipeline.show_all(Pass::ForwardSweep..=Pass::ColdGrowth, &swept);
        let (mut forward, mut reverse) = if plan.reversed.contains(instance) {
            let parts = reverse::reverse(&job, instance, swept);
            if let Some(remarks) = &mut remarks {
                remarks.add_taped(instance, parts.saved);
            }
            (parts.forward, parts.reverse)
        } else {
            (swept.function, None)
        };
        needs_context |= optimise::run(&mut forward, options, is_thunk, pipeline).contains(context);
        reverse.iter_mut().for_each(|reverse| _ = optimise::run(reverse, options, false, pipeline));
        let signature = &job.signatures[&instance];
        let adapter = signature.adapter.map(|_| entry::for_thread(&forward, signature));
        let is_vague =
            analysis.instance(instance).dispatch.as_ref().is_some_and(|it| it.is_vague());
        for part in [forward].into_iter().chain(reverse).chain(adapter) {
            remarks.iter_mut().for_each(|remarks| remarks.add_slow_paths(instance, &part));
            let id = functions.push(part);
            dispatchers.extend(is_vague.then_some(id));
        }
    }
    let postponed = frees::hasten(&job, &mut functions);
    if pipeline.checks_plan {
        let eager = Vec::from_iter(plan.eager.iter().map(|it| it.header));
        let verdict = check_memory(&analysis, &job.reloaded.borrow(), &postponed, &eager);
        verdict.unwrap_or_else(|why| panic!("the plan is wrong: {why}"));
    }
    forks::add(&job, &mut functions);
    let entry = entry::add(&mut functions, options, needs_context, analysis.takes_turns());
    let size = |it: &Function| it.blocks.values().map(|block| block.body.len()).sum::<usize>();
    let size: usize = functions.values().map(size).sum();
    let is_huge = size > MOST_OPTIMISED;
    let unoptimised = functions.keys().skip(1).filter(|&id| is_huge && id != entry).collect();
    if job.outlines_lanes {
        pipeline.note(Pass::OutlineLanes, lanewise::outline(program, &mut functions));
    }
    let all =
        fmt::from_fn(|f| functions.iter().try_for_each(|(id, it)| writeln!(f, "; {id}\n{it}")));
    pipeline.show_all(Pass::PromptFrees..=Pass::Emit, all);
    let has_loops = |it: &Function| !Loops::new(&Graph::returning(it)).all.is_empty();
    let wants_wide_vectors = size <= MOST_WIDENED
        && functions.values().any(has_loops)
        && pipeline.fires(Pass::WideVectors);
    Ok(Derivative {
        unoptimised,
        dispatchers,
        functions,
        entry,
        wants_wide_vectors,
        has_alias_classes: job.uses_alias_classes,
        warnings: autodiff_refusals::warnings(program, &analysis),
        slow_memory: remarks.as_ref().map(Remarks::slow_memory).unwrap_or_default(),
        remarks: remarks.map(|remarks| remarks.all).unwrap_or_default(),
    })
}
