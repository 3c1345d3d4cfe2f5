//! Writes the reverse sweep of one function, and joins it to the forward sweep or parts the two.

mod adjoints;
pub mod control;
mod shortcuts;

use autodiff_analysis::Instance;
use autodiff_ir::flow::{Graph, homes};
use autodiff_ir::induction::Scan;
use autodiff_ir::{Access, Block, Builder, Function, Op, Terminator, Type, Value, Variable};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use self::adjoints::{Adjoints, Transpose};
use self::control::Mirror;
use self::shortcuts::Shortcuts;
use crate::clean::{
    hoist_invariants, remove_dead, repeated_math, resolve, substitute, trivial_phis,
};
use crate::linear::{self, Target};
use crate::sweep::{Job, Swept};
use crate::tape;

/// A function's sweeps. One that runs both in one frame has no separate reverse part.
pub struct Parts {
    pub forward: Function,
    pub reverse: Option<Function>,
    pub plan: tape::Contents,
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
        let types = [Type::POINTER; 2].into_iter();
        let types = types.chain(
            signature.results.derivatives.iter().flat_map(|it| job.batch.passed_types(it.1)),
        );
        given.extend((0..).zip(types).map(|(at, ty)| function.create(Op::Parameter(at), &[], ty)));
    }
    let context = given.first().copied().unwrap_or(swept.context);
    let forward_blocks = Graph::whole(function).order;
    let start = function.add_block();
    let mut plan = tape::Contents::default();
    if graph.contains(exit) {
        let mut mirror = Mirror::new(function, graph, job.fused(instance));
        let mut same = trivial_phis(function, &forward_blocks);
        same.extend(repeated_math(function, &graph.order));
        swept
            .steps
            .values_mut()
            .flatten()
            .for_each(|it| it.linear.map_addresses(|at| resolve(&same, at)));
        let variables = transpose(job, instance, &mut swept, &mirror, context, &given);
        let function = &mut swept.function;
        function[start].end = Terminator::Jump(mirror.image(exit));
        let images = graph.order.iter().map(|&block| mirror.image(block));
        let both: Vec<Block> = forward_blocks.iter().copied().chain(images).collect();
        substitute(function, &both, &same);
        hoist_invariants(function, &mirror);
        let mut transposed = SecondaryMap::new();
        graph.order.iter().for_each(|&it| transposed[it] = function[mirror.image(it)].body.clone());

        let homes = homes(function, &graph.order);
        for (id, &frame) in mirror.frames.iter() {
            mirror.repeats[id] =
                Scan { loops: &mirror.loops, homes: &homes, frame }.repeats(function);
        }
        let mut works = EntitySet::new();
        let busy = graph.order.iter().filter(|&&block| !swept.steps[block].is_empty());
        busy.for_each(|&block| _ = works.insert(block));
        mirror.connect(function, &works);

        let reverse_graph = Graph::whole_from(function, mirror.image(exit));
        let both = [&forward_blocks[..], &reverse_graph.order].concat();
        let counted = mirror.repeats.values().flatten().copied();
        let counters = mirror.counters.values().flatten().map(|counters| counters.forward);
        remove_dead(function, &both, &counted.chain(counters).collect::<Vec<_>>());
        let sweeps = tape::Sweeps {
            mirror: &mirror,
            forward_blocks: &forward_blocks,
            reverse: &reverse_graph,
            shares_frame,
            forward_context: swept.context,
            reverse_parameters: &given,
            top: swept.tape,
            undoable: if instance == Instance::ROOT && !job.is_nested {
                &job.analysis.undoable
            } else {
                &[]
            },
            uses_alias_classes: job.uses_alias_classes,
        };
        let site = |value| autodiff_analysis::Site { instance, value };
        plan = tape::carry(function, &sweeps, &|load| job.analysis.is_reloadable(site(load)));
        let uses = linear::uses(&swept.steps, &graph.order);
        let carried =
            mirror.frames.values().flat_map(|it| source.function().phis(it.header)).collect();
        let (steps, tickets, tape) = (&swept.steps, &swept.tickets, swept.tape);
        let (mirror, variables, transposed) = (&mirror, &variables, &transposed);
        let flags = job.is_nested.then(Default::default);
        let shortcuts =
            Shortcuts { mirror, steps, tickets, variables, transposed, tape, carried, uses, flags };
        shortcuts.improve_loops(function, &homes);
        mirror.fuse(function);
        shortcuts.skip_blocks(function);
        shortcuts.keep_flags(function);
        plan.text.extend(
            job.fused(instance)
                .iter()
                .map(|it| format!("    the loop at {} is fused\n", it.header)),
        );
    }

    let Swept { mut function, tape, .. } = swept;
    if shares_frame {
        // The context starts with the bottom of the tape.
        let entry = function.entry;
        let rest = std::mem::take(&mut function[entry].body);
        let builder = &mut Builder::new(&mut function, entry);
        let bottom = builder.load(Access::aligned(8), context, Type::POINTER);
        builder.set(tape, bottom);
        function[entry].body.extend(rest);
        function[exit].end = Terminator::Jump(start);
        return Parts { forward: function, reverse: None, plan };
    }
    let mut reverse = function.clone();
    reverse.name = format!("{}::reverse", function.name);
    reverse.entry = start;
    Builder::new(&mut reverse, start).set(tape, given[1]);
    reverse.parameters = given;
    let adjoints =
        signature.parameters.derivatives.iter().flat_map(|it| job.batch.passed_types(it.1));
    reverse.results = [Type::POINTER].into_iter().chain(adjoints).collect();

    let top = Builder::new(&mut function, exit).get(tape);
    function.results.push(Type::POINTER);
    if let Terminator::Return(values) = &mut function[exit].end {
        values.push(top);
    }
    Parts { forward: function, reverse: Some(reverse), plan }
}

/// Fills the mirror of each block with the transposes of its steps. Returns the variables of the
/// adjoints that cross blocks.
fn transpose(
    job: &Job,
    instance: Instance,
    swept: &mut Swept,
    mirror: &Mirror,
    context: Value,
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
    let (types, tickets) = (&swept.adjoints, &swept.tickets);
    let shared =
        Adjoints { batch: job.batch, context, tape: swept.tape, types, tickets, variables };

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
