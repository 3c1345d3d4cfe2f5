//! Carries forward values to the reverse sweep, which until now names them as if it could see them.
//!
//! A value is fetched once, in the mirror of a block where the forward sweep had it, and outside
//! every loop that does not change it.

mod choice;
mod fetch;
mod flow_network;
mod layout;
mod sweeps;
mod undo;

use autodiff_analysis::{Instance, Site};
use autodiff_checker::{Carried, check_values};
use autodiff_ir::flow::{Homes, homes};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Function, Op, Value};
use autodiff_passes::cleanup::live_values;
use rustc_hash::FxHashMap;

use self::choice::Planner;
use self::fetch::Fetch;
pub use self::fetch::{Saved, locate};
pub use self::sweeps::Sweeps;
use self::undo::Undo;

pub fn carry(function: &mut Function, sweeps: &Sweeps) -> Saved {
    let Sweeps { job, instance, mirror, .. } = *sweeps;
    let before = job.pipeline.checks_plan.then(|| function.clone());
    let mut homes = homes(function, &mirror.graph.order);
    close_loops(function, sweeps, &mut homes);
    let is_forward = |function: &Function, value: Value| match function[value].op {
        Op::Parameter(_) => !sweeps.given.contains(&value),
        _ => homes[value].is_some(),
    };
    let mut needed = Vec::new();
    for &block in &sweeps.reverse.order {
        function.map_operands(block, |function, operand, _| {
            needed.extend(is_forward(function, operand).then_some(operand));
            operand
        });
    }
    let live = &live_values(function, sweeps.forward_blocks, &[]);
    let is_reloadable = &|value| job.plan.reloadable.contains(&Site { instance, value });
    let planner = Planner { function, sweeps, homes: &homes, is_reloadable, live };
    let can_undo = instance == Instance::ROOT && !job.is_nested;
    let (sources, undo) =
        Undo::choose(planner, if can_undo { &job.plan.undoable } else { &[] }, needed);

    let mut fetch = Fetch::new(function, sweeps, &homes, sources, &undo);
    for &block in &sweeps.reverse.order {
        function.map_operands(block, |function, operand, at| match is_forward(function, operand) {
            true => fetch.get(function, operand, mirror.image(at)),
            false => operand,
        });
    }
    let (saved, reloads) = fetch.finish(function);
    let revisited = reloads.values().copied().chain(undo.stores());
    job.revisited.borrow_mut().extend(revisited.map(|value| Site { instance, value }));
    if let Some(before) = &before {
        let counters = mirror.counters.values().flatten().map(|it| (it.reverse, it.forward));
        let carried = Carried {
            instance,
            before,
            after: function,
            reloads,
            mirrors: Vec::from_iter(sweeps.reverse.order.iter().map(|&it| (it, mirror.image(it)))),
            reverse_parameters: sweeps.given,
            counters: counters.collect(),
            eager: &mirror.eager,
            top: sweeps.top,
        };
        let verdict = check_values(job.analysis, &carried, &mut job.reloaded.borrow_mut());
        verdict.unwrap_or_else(|why| panic!("the plan of `{}` is wrong: {why}", function.name));
    }
    saved
}

/// Makes every use of a value after its loop go through a phi at the loop's exit, so that the
/// value of the last iteration is a value of its own.
fn close_loops(function: &mut Function, sweeps: &Sweeps, homes: &mut Homes) {
    let mirror = sweeps.mirror;
    let mut closed = FxHashMap::default();
    let forward = mirror.graph.order.iter().map(|&block| (block, false));
    for (block, is_mirror) in forward.chain(sweeps.reverse.order.iter().map(|&it| (it, true))) {
        function.map_operands(block, |function, mut value, at| {
            let at = if is_mirror { mirror.image(at) } else { at };
            while let Some(id) = homes[value].and_then(|home| mirror.loops.innermost(home))
                && !mirror.loops.contains(id, at)
            {
                let Frame { latch, exit, .. } = mirror.frames[id];
                let last = |_: &Value| function.add_phi(exit, function[value].ty, [(latch, value)]);
                value = *closed.entry(value).or_insert_with_key(last);
                homes[value] = Some(exit);
            }
            value
        });
    }
}
