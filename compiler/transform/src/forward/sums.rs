//! Seeds the sums of eager loops, whose adjoints are worked out before the loops start.
//!
//! Such a loop may also give back its memory after each iteration.

use autodiff_ir::induction::Frame;
use autodiff_ir::{Access, Helper, Math, Value};

use super::sweep::Sweep;
use crate::linear::{Linear, Target};
use crate::plan::{Factor, Sum};
use crate::rules::Partial;

impl Sweep<'_> {
    pub(super) fn seed_sums(&mut self) {
        let (eager, source) = (self.job.plan.eager_in(self.instance), self.source);
        self.location = None;
        for (header, sum) in eager.iter().flat_map(|it| it.sums.iter().map(|sum| (it.header, sum)))
        {
            let frames = Vec::from_iter(source.loops.around(header).map(|id| source.frame(id)));
            let frame = frames[0];
            self.block = frames[frames.len() - 1].preheader;
            let adjoint = self.early_adjoint(sum);
            self.block = frame.latch;
            self.note(Linear::Seed { value: sum.total, adjoint });

            // An iteration drops the adjoint of the sum before it, which is that same number.
            self.open_with(header, Linear::Sum { result: sum.phi, terms: Vec::new() });
            // What is left for the reverse sweep is that the total grows with its starting value.
            let ty = self.adjoint_type(sum.phi);
            let start = self.start_of(frame, sum.phi);
            let terms = start.map(|start| (start, Partial::One, ty)).into_iter().collect();
            self.open_with(frame.exit, Linear::Sum { result: sum.total, terms });
        }
        for (number, eager) in (0..).zip(eager) {
            let frame = source.frame(source.loops.headed_by(eager.header).expect("it is a loop"));
            eager.scaled.iter().for_each(|sum| self.seed_with_one(frame, sum, number));
            if eager.rewinds {
                self.block = frame.preheader;
                let depth = source.loops.depth(frame.preheader);
                let args = vec![self.context(), self.builder().size(depth.into())];
                self.builder().run(Helper::MarkMemory, &args);
                self.open_with(
                    frame.header,
                    Linear::Runtime { helper: Helper::RewindMemory, args },
                );
            }
        }
    }

    /// Where the adjoint of a sum's starting value goes.
    pub(super) fn start_of(&mut self, frame: Frame, phi: Value) -> Option<Target> {
        let start = self.source.function().incoming_from(phi, frame.preheader)?;
        self.target(start, self.adjoint_type(phi).width()?)
    }

    fn early_adjoint(&mut self, sum: &Sum) -> Value {
        let (seed, ty) = (self.early(sum.seed.0), sum.seed.1);
        let batch = self.job.batch;
        let mut adjoint = self.builder().load(Access::aligned(ty.bytes()), seed, batch.widen(ty));
        for &factor in sum.factors.iter().rev() {
            let ty = self.ty(adjoint);
            let (partial, ty) = match factor {
                Factor::Negate => (Partial::MinusOne, ty),
                Factor::From(from) => (Partial::One, batch.widen(from)),
                Factor::Times(by) => (Partial::Times(self.early(by)), ty),
                Factor::Over(by) => {
                    let args = [self.builder().float(ty.lane(), 1.0), self.early(by)];
                    (Partial::Times(self.builder().math(Math::Div, &args)), ty)
                }
            };
            adjoint = partial.apply(&mut self.builder(), adjoint, ty);
        }
        adjoint
    }

    /// A value, computed again in this block if it comes later.
    fn early(&mut self, value: Value) -> Value {
        if self.source.homes[value].is_none_or(|home| self.source.graph.dominates(home, self.block))
        {
            return value;
        }
        let mut copy = self.source.function()[value].clone();
        copy.args.iter_mut().for_each(|arg| *arg = self.early(*arg));
        self.builder().push(copy.op, &copy.args, copy.ty)
    }
}
