//! Decides what to write, before any of it is written.
//!
//! The facts say what is active. The plan says which functions get a derivative, and where the reverse
//! sweep can do without the tape. Every choice here has a plain alternative that is always right.

mod decisions;
mod eager;
mod filling;
mod forks;
mod growth;
mod reloads;
mod result;
mod undo;
mod work;

use autodiff_analysis::{Analysis, notes};
use autodiff_passes::{Pass, Pipeline};
use autodiff_refusals::Deferred;

pub use self::decisions::is_decision;
pub use self::forks::RESULTS;
pub use self::growth::growth_blocks;
pub use self::result::{EagerLoop, Factor, Fork, Plan, ScaledSum, Sum, Undoable};

pub fn make(analysis: &Analysis, deferred: Deferred, pipeline: &Pipeline) -> Plan {
    let ([rewritten, reversed], options) = (work::find(analysis, &deferred), analysis.options);
    let mut plan = Plan { deferred, rewritten, reversed, ..Plan::default() };
    plan.forks = forks::find(analysis, &plan);
    // Nothing may run beside the sweeps either.
    let is_alone =
        analysis.points_to.instances.spawns().next().is_none() && plan.forks.inside.is_empty();
    let has_one_frame = options.reverse && !options.is_split && is_alone;
    if has_one_frame {
        plan.eager = eager::find(analysis, &plan, pipeline);
    }
    if options.reverse && pipeline.is_on(Pass::Reload) {
        [plan.reloadable, plan.postponed] = reloads::find(analysis, &plan, pipeline);
    }
    if has_one_frame && pipeline.is_on(Pass::UndoStores) {
        undo::find(analysis, &mut plan);
    }
    let text = notes(&analysis.points_to, |_| None, |site| plan.note(site));
    pipeline.show_all(Pass::Reload..=Pass::UndoStores, text);
    plan
}
