//! Finds where a varied float decides something that has no slope, for `check_gradient` to watch.

use autodiff_ir::{Cast, Effect, Math, Op};

use crate::Analysis;
use crate::instance::Site;

impl Analysis {
    /// Whether the derivative notes its decisions, and where a derivative stops being finite.
    pub fn is_traced(&self) -> bool {
        self.spread.is_traced
    }

    /// Whether a traced derivative notes the value, or for `min`, `max` and `abs` the side taken.
    pub fn is_decision(&self, site: Site) -> bool {
        let mut instruction = self.spread.instances.instruction(site);
        if let Op::Result(_) = instruction.op {
            instruction = self.spread.instances.instruction(site.with(instruction.args[0]));
        }
        let is_discrete = matches!(
            instruction.op,
            Op::FloatCompare(_)
                | Op::IntCompare(_)
                | Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned, _)
                | Op::Math(Math::Round | Math::Min | Math::Max | Math::Abs | Math::CopySign, ..)
                | Op::Opaque { effect: Effect::Discrete, .. }
        );
        self.is_traced()
            && is_discrete
            && self.spread.instances.instruction(site).ty.bits() > 0
            && instruction.args.iter().any(|&arg| !self.floats(site.with(arg)).is_none())
    }
}
