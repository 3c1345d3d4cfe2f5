//! Writes the reverse sweep of one function, and joins it to the forward sweep or parts the two.

mod adjoints;
mod factoring;
mod shortcuts;
mod steady;

use std::fmt;

use autodiff_analysis::Instance;
use autodiff_ir::flow::{Graph, homes};
use autodiff_ir::induction::Scan;
use autodiff_ir::{Access, Block, Builder, Function, Op, Terminator, Type, Value, Variable};
use autodiff_passes::Pass;
use autodiff_passes::cleanup::{
    hoist_invariants, remove_dead, repeated_math, resolve, substitute, trivial_phis,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use self::adjoints::{Adjoints, Transpose};
use self::shortcuts::Shortcuts;
use crate::job::Job;
use crate::lanes;
use crate::linear::{self, Swept, Target};
use crate::mirror::Mirror;
use crate::tape::{self, Sweeps};

/// A function's sweeps. One that runs both in one frame has no separate reverse part.
pub struct Parts {
    pub forward: Function,
    pub reverse: Option<Function>,
    pub saved: tape::Saved,
}

pub fn reverse(job: &Job, instance: Instance, mut swept: Swept) -> Parts {
    let source = job.analysis.instance(instance);
    let (graph, exit) = (&source.graph, source.code.exit);
    let shares_frame = job.analysis.shares_frame(instance);
    let signature = &job.signatures[&instance];
    let function = &mut swept.function;

    // The reverse part has parameters of its own, even while it shares the forward part's blocks.
    let mut given = Vec::new();
    if !shares_frame {
        let types = [Type::POINTER; 2].into_iter().chain(signature.results.passed_types(job.batch));
        given.extend((0..).zip(types).map(|(at, ty)| function.create(Op::Parameter(at), &[], ty)));
    }
    let (start, mut saved) = (function.add_block(), Vec::new());
    if graph.contains(exit) {
        saved = add_reverse_sweep(job, instance, &mut swept, start, &given);
    }
    if !swept.shifted.is_empty() {
        let blocks = Graph::whole_from(&swept.function, start).order;
        lanes::hoist_shifts(&mut swept.function, &blocks);
    }

    let Swept { mut function, tape, context, .. } = swept;
    if shares_frame {
        // The context starts with the bottom of the tape.
        let entry = function.entry;
        let rest = std::mem::take(&mut function[entry].body);
        let builder = &mut Builder::new(&mut function, entry);
        let bottom = builder.load(Access::aligned(Type::POINTER.bytes()), context, Type::POINTER);
        builder.set(tape, bottom);
        function[entry].body.extend(rest);
        function[exit].end = Terminator::Jump(start);
        job.pipeline.show_all(Pass::Recompute..=Pass::SkipBlocks, &function);
        return Parts { forward: function, reverse: None, saved };
    }
    let mut reverse = function.clone();
    reverse.name = format!("{}::reverse", function.name);
    reverse.entry = start;
    Builder::new(&mut reverse, start).set(tape, given[1]);
    reverse.parameters = given;
    let adjoints = signature.parameters.passed_types(job.batch);
    reverse.results = [Type::POINTER].into_iter().chain(adjoints).collect();

    let top = Builder::new(&mut function, exit).get(tape);
    function.results.push(Type::POINTER);
    if let Terminator::Return(values) = &mut function[exit].end {
        values.push(top);
    }
    job.pipeline
        .show_all(Pass::Recompute..=Pass::SkipBlocks, format_args!("{function}\n{reverse}"));
    Parts { forward: function, reverse: Some(reverse), saved }
}

/// Adds the reverse sweep to the function, beginning at `start`. Its parameters are `given`.
fn add_reverse_sweep(
    job: &Job,
    instance: Instance,
    swept: &mut Swept,
    start: Block,
    given: &[Value],
) -> tape::Saved {
    let (source, pipeline) = (job.analysis.instance(instance), job.pipeline);
    let (graph, exit, eager) = (&source.graph, source.code.exit, job.plan.eager_in(instance));
    factoring::run(swept, source, eager, pipeline);
    pipeline.show(Pass::FactorSums, &swept);

    let forward_blocks = Graph::whole(&swept.function).order;
    let mut mirror = Mirror::new(&mut swept.function, source, eager);
    let mut same = trivial_phis(&swept.function, &forward_blocks);
    let repeated = repeated_math(&swept.function, &graph.order);
    same.extend(repeated.into_iter().filter(|_| pipeline.fires(Pass::ShareMath)));
    for step in swept.steps.values_mut().flatten() {
        step.linear.map_addresses(|at| resolve(&same, at));
    }
    steady::add_once(swept, job, instance, &mirror);
    let variables = &transpose(job, instance, swept, &mirror, given);
    let Swept { function, steps, tickets, .. } = swept;
    function[start].end = Terminator::Jump(mirror.image(exit));
    let images = graph.order.iter().map(|&block| mirror.image(block));
    let both: Vec<Block> = forward_blocks.iter().copied().chain(images).collect();
    // What is shared or hoisted before the tape is planned is saved once, or not at all.
    substitute(function, &both, &same);
    let is_on = pipeline.is_on(Pass::HoistInvariants);
    pipeline.note(Pass::HoistInvariants, is_on && hoist_invariants(function, graph, mirror.loops));
    steady::save_once(function, job, instance, &mirror);
    let mut transposed = SecondaryMap::new();
    graph.order.iter().for_each(|&it| transposed[it] = function[mirror.image(it)].body.clone());

    let homes = homes(function, &graph.order);
    for (id, &frame) in mirror.frames.iter() {
        mirror.repeats[id] = Scan { loops: mirror.loops, homes: &homes, frame }.repeats(function);
    }
    let mut works = EntitySet::new();
    works.extend(graph.order.iter().copied().filter(|&block| !steps[block].is_empty()));
    mirror.connect(function, &works);

    // The tape must not keep what only dead code reads.
    let (mirror, reverse) = (&mirror, &Graph::whole_from(function, mirror.image(exit)));
    let counted = mirror.repeats.values().flatten().copied();
    let counters = mirror.counters.values().flatten().map(|counters| counters.forward);
    let both = [&forward_blocks[..], &reverse.order].concat();
    remove_dead(function, &both, &Vec::from_iter(counted.chain(counters)));
    let joined = fmt::from_fn(|f| {
        let mut joined = function.clone();
        joined[exit].end = Terminator::Jump(start);
        write!(f, "{joined}")
    });
    pipeline.show_all(Pass::Transpose..=Pass::SaveOnce, joined);

    let (tape, context, forward_blocks) = (swept.tape, swept.context, &forward_blocks[..]);
    let sweeps =
        Sweeps { job, instance, mirror, forward_blocks, reverse, context, given, top: tape };
    let saved = tape::carry(function, &sweeps);

    let uses = linear::uses(steps, &graph.order);
    let carried = mirror.frames.values().flat_map(|it| source.function().phis(it.header)).collect();
    let (transposed, flags) = (&transposed, job.is_nested.then(Default::default));
    let shortcuts = Shortcuts {
        pipeline,
        mirror,
        steps,
        tickets,
        variables,
        transposed,
        tape,
        carried,
        uses,
        flags,
    };
    shortcuts.improve_loops(function, &homes);
    mirror.reverse_eagerly(function);
    shortcuts.skip_blocks(function);
    shortcuts.keep_flags(function);
    saved
}

/// Fills the mirror of each block with the transposes of its steps. Returns the variables of the
/// adjoints that cross blocks.
fn transpose(
    job: &Job,
    instance: Instance,
    swept: &mut Swept,
    mirror: &Mirror,
    given: &[Value],
) -> FxHashMap<Value, Variable> {
    let (source, signature) = (job.analysis.instance(instance), &job.signatures[&instance]);
    let (entry, exit) = (swept.function.entry, source.code.exit);
    let parameters = &source.function().parameters;
    let parameters = signature.parameters.derivatives.iter().map(|&(at, _)| parameters[at]);

    let mut first_seen: FxHashMap<Value, Block> =
        parameters.clone().map(|it| (it, entry)).collect();
    let mut variables = FxHashMap::default();
    for &block in &mirror.graph.order {
        for linear in swept.steps[block].iter().map(|step| &step.linear) {
            for value in [linear.operands(), linear.results()].concat() {
                // A name that its own block reads before setting is carried round a loop.
                let is_new = !first_seen.contains_key(&value);
                let is_carried = is_new && !linear.results().contains(&value);
                if *first_seen.entry(value).or_insert(block) != block || is_carried {
                    let ty = swept.adjoints[&value];
                    variables.entry(value).or_insert_with(|| swept.function.variables.push(ty));
                }
            }
        }
    }
    let context = given.first().copied().unwrap_or(swept.context);
    let (types, tickets, shifted) = (&swept.adjoints, &swept.tickets, &swept.shifted);
    let shared = Adjoints {
        outlines_lanes: job.outlines_lanes,
        batch: job.batch,
        context,
        tape: swept.tape,
        types,
        tickets,
        shifted,
        variables,
    };

    for &block in &mirror.graph.order {
        let builder = Builder::new(&mut swept.function, mirror.image(block));
        let mut transpose = Transpose::new(builder, &shared);
        if block == exit {
            let mut passed = given.iter().copied().skip(2);
            for &(position, ty) in &signature.results.derivatives {
                let seed = job.batch.receive(&mut transpose.builder, &mut passed, ty);
                transpose.add(Target::Adjoint(source.code.returned()[position]), seed);
            }
        }
        swept.steps[block].iter().rev().for_each(|step| transpose.step(step));
        if block == entry {
            let mut results = Vec::new();
            for parameter in parameters.clone() {
                let adjoint = transpose.take(parameter);
                let adjoint = adjoint.unwrap_or_else(|| transpose.builder.zero(types[&parameter]));
                results.extend(job.batch.pass(&mut transpose.builder, adjoint));
            }
            if !job.analysis.shares_frame(instance) {
                results.insert(0, transpose.builder.get(swept.tape));
            }
            transpose.builder.end(Terminator::Return(results));
        }
        transpose.finish();
    }
    shared.variables
}
