//! Finds where a varied float decides something that has no slope, for `check_gradient` to watch.

use autodiff_analysis::{Analysis, Site};
use autodiff_ir::{Cast, Effect, Math, Op};

/// Whether a traced derivative notes the value, or for `min`, `max` and `abs` the side taken.
pub fn is_decision(analysis: &Analysis, site: Site) -> bool {
    let instances = &analysis.points_to.instances;
    let mut instruction = instances.instruction(site);
    if let Op::Result(_) = instruction.op {
        instruction = instances.instruction(site.with(instruction.args[0]));
    }
    let is_discrete = matches!(
        instruction.op,
        Op::FloatCompare(_)
            | Op::IntCompare(_)
            | Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned, _)
            | Op::Math(Math::Round | Math::Min | Math::Max | Math::Abs | Math::CopySign, ..)
            | Op::Opaque { effect: Effect::Discrete, .. }
    );
    analysis.points_to.is_traced
        && is_discrete
        && instances.instruction(site).ty.bits() > 0
        && instruction.args.iter().any(|&arg| !analysis.floats(site.with(arg)).is_none())
}
