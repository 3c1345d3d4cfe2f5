//! Finds where pointers may point and which bytes may hold a varied float.
//!
//! Every value and every cell of memory has a `Content`, which only grows. An instruction is
//! looked at again when something that it reads has grown, and callees are lifted as calls are
//! found. The analysis ignores order and LLVM's types: bytes are floats because float arithmetic
//! or the boundary made them, and pointers because an allocation did.
//!
//! When in doubt a set is larger: that costs time, never correctness.

mod calls;
mod cloner;
mod guards;
mod holdings;
mod instructions;
mod pairs;
mod probes;
mod registers;
mod result;
mod solver;
mod threads;
mod waits;

use autodiff_ir::{Program, Symbol, Value};
use autodiff_passes::{Options, Pipeline};

use self::cloner::Cloner;
pub(crate) use self::holdings::{Holding, Usage};
pub use self::result::{Obstacle, PointsTo};
use self::solver::Solver;
pub(crate) use self::waits::waits;
use crate::memory::Content;
use crate::site::Site;

/// What an analysis may do about foreign memory, once an earlier one has shown the need.
#[derive(Clone, Copy, Default)]
pub(crate) struct Foreign<'a> {
    /// The paths of the allocations that give more of it.
    pub joined: &'a [Vec<Value>],
    /// If the buffers that the thunk's arguments own are taken out of it: what is known of them.
    pub divided: Option<&'a [Usage]>,
}

/// Fails only if the thunk itself cannot be lifted. The `declined` functions are never chosen.
pub(crate) fn run(
    program: &mut dyn Program,
    thunk: Symbol,
    options: Options,
    declined: &[Symbol],
    foreign: Foreign,
    pipeline: &Pipeline,
) -> Result<PointsTo, String> {
    let mut solver = Solver::new(Cloner::new(program, pipeline, options, declined));
    (solver.joined, solver.cloner.usages) = (foreign.joined, foreign.divided);
    let root = solver.cloner.resolve(&mut solver.found.instances, thunk, None)?;
    solver.found.holdings = std::mem::take(&mut solver.cloner.holdings);
    solver.index(root);
    for value in solver.found.instances.all[root].function().parameters.clone() {
        solver.grow(Site { instance: root, value }, &Content::foreign());
    }
    // Whether a probe is needed shows only once all else has settled.
    loop {
        while let Some(site) = solver.next() {
            solver.visit(site);
            solver.limit_targets(site);
        }
        if !solver.settle_runs() && !solver.start_probes() && !solver.admit_answers() {
            break;
        }
    }
    solver.join_pairs();
    let found = &solver.found;
    let held = found
        .holdings
        .iter()
        .filter(|_| foreign.divided.is_some())
        .flat_map(|it| found.held_by(it));
    solver.found.held = held.collect();
    let (instances, objects) = (&solver.found.instances, solver.found.memory.objects.len());
    tracing::info!(
        instances = instances.all.len(),
        instructions = instances.sites().count(),
        objects
    );
    Ok(solver.found)
}
