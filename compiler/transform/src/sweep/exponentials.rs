//! Reverses the shift in a sum of exponentials once, not once a term.
//!
//! The slope of `Σ exp(xᵢ - m)` in `m` is minus the sum itself. Adding it up again would cost time,
//! and its rounding would not cancel the `m` that a log-sum-exp adds back.

use autodiff_ir::flow::Loops;
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Math, Op, Value};

use super::Sweep;
use crate::linear::{Linear, Step, Target, Uses, uses};
use crate::rules::Partial;

/// `total = phi + exp(argument)`, where `argument` adds or subtracts `shift`.
struct Shifted {
    total: Value,
    argument: Value,
    shift: Value,
    is_subtracted: bool,
}

impl Sweep<'_> {
    pub(super) fn factor_exponentials(&mut self) {
        let (graph, function) = (&self.source.graph, self.source.function());
        let loops = Loops::new(graph);
        if loops.all.is_empty() {
            return;
        }
        let uses = uses(&self.out.steps, &graph.order);
        for frame in loops.all.keys().map(|id| Frame::new(graph, &loops, id)) {
            for phi in function
                .phis(frame.header)
                .filter(|_| !self.is_fused(frame.header))
                .collect::<Vec<_>>()
            {
                if let Some(shifted) = self.shifted(&loops, frame, &uses, phi) {
                    self.factor(frame, &shifted);
                }
            }
        }
    }

    fn shifted(&self, loops: &Loops, frame: Frame, uses: &Uses, phi: Value) -> Option<Shifted> {
        let function = self.source.function();
        let operands = |value: Value, wanted: &[Math]| match function[value].op {
            Op::Math(math, ..)
                if wanted.contains(&math) && self.homes[value] == Some(frame.latch) =>
            {
                Some(&function[value].args)
            }
            _ => None,
        };
        let total = function.incoming_from(phi, frame.latch)?;
        let addends = operands(total, &[Math::Add]).filter(|args| args.contains(&phi))?;
        let term = addends[usize::from(addends[0] == phi)];
        let argument = operands(term, &[Math::Exp])?[0];
        let shift = operands(argument, &[Math::Add, Math::Sub])?[1];

        let uses_of = |value: Value| uses.get(&value).into_iter().flatten();
        let is_inside = |block: &&Block| loops.contains(frame.id, **block);
        let is_plain =
            |value: &Value| uses.contains_key(value) && !self.out.tickets.contains_key(value);
        let fits = function.float_of(function.incoming_from(phi, frame.preheader)?) == Some(0.0)
            && [phi, total, term, argument, shift].iter().all(is_plain)
            && [phi, term, argument].iter().all(|&value| uses_of(value).count() == 1)
            && uses_of(total).filter(is_inside).count() == 1
            && !self.homes[shift].is_some_and(|home| is_inside(&&home))
            && function[argument].args[0] != shift
            && self.out.adjoints.get(&shift) == Some(&self.job.batch.widen(function[phi].ty));
        let is_subtracted = matches!(function[argument].op, Op::Math(Math::Sub, ..));
        fits.then_some(Shifted { total, argument, shift, is_subtracted })
    }

    fn factor(
        &mut self,
        frame: Frame,
        &Shifted { total, argument, shift, is_subtracted }: &Shifted,
    ) {
        let ty = self.job.batch.widen(self.ty(total));
        let within = self.fresh_adjoint(ty);
        for step in &mut self.out.steps[frame.latch] {
            let Linear::Sum { result, terms } = &mut step.linear else { continue };
            let is =
                |target: Target, value: Value| matches!(target, Target::Adjoint(it) if it == value);
            terms.retain(|term| *result != argument || !is(term.0, shift));
            terms
                .iter_mut()
                .filter(|term| is(term.0, total))
                .for_each(|term| term.0 = Target::Adjoint(within));
            if *result == total {
                *result = within;
            }
        }
        (self.block, self.location) = (frame.exit, None);
        let slope = if is_subtracted { self.builder().math(Math::Neg, &[total]) } else { total };
        let terms = vec![
            (Target::Adjoint(within), Partial::One, ty),
            (Target::Adjoint(shift), Partial::Times(slope), ty),
        ];
        let linear = Linear::Sum { result: total, terms };
        self.out.steps[frame.exit].insert(0, Step { linear, location: None });
    }
}
