//! Starts the threads of a derivative, and has them take turns.

use autodiff_analysis::{Instance, Turn, turn};
use autodiff_ir::{Constant, Helper, Op, Type, Value};
use autodiff_refusals::Hazard;

use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::Linear;

impl Sweep<'_> {
    fn takes_turns(&self) -> bool {
        self.job.analysis.takes_turns() && !self.source.is_probe
    }

    /// Has `write` place an instruction, and lets other threads run there if it may wait for them.
    pub(super) fn in_turn(&mut self, value: Value, write: impl FnOnce(&mut Self, Value)) {
        let (analysis, plan) = (self.job.analysis, self.job.plan);
        let is_derived = |callee| plan.rewritten.contains(callee);
        let found =
            self.takes_turns().then(|| turn(&analysis.points_to, self.site(value), is_derived));
        match found.flatten() {
            None => write(self, value),
            Some(Turn::Offer) => {
                self.run_helper(Helper::OfferTurn, &[]);
                self.mirror_turn(Helper::RetraceTurn);
                write(self, value);
            }
            Some(Turn::Leave) => {
                let seat = self.ask_helper(Helper::LeaveTurn, &[]);
                write(self, value);
                self.run_helper(Helper::AwaitTurn, &[seat]);
                self.mirror_turn(Helper::RetraceTurn);
            }
        }
        // std aborts if a panic gets this far, and the refusal of one that it has caught does.
        if analysis.threads.contains(self.instance)
            && let Op::Call(call) = &mut self.function()[value].op
        {
            call.unwind = None;
        }
    }

    fn mirror_turn(&mut self, helper: Helper) {
        if self.job.mode == Mode::Reverse {
            self.note(Linear::Runtime { helper, args: vec![self.context()] });
        }
    }

    /// Places a block that cannot return. Its clean-up may wait for others, so it gives up its turn.
    pub(super) fn keep_doomed(&mut self, body: &[Value]) {
        let mut has_turn = self.takes_turns();
        for &value in body {
            let op = &self.source.function()[value].op;
            let may_wait = matches!(op, Op::Call(_)) || op.reads_atomically();
            if may_wait && std::mem::take(&mut has_turn) {
                self.run_helper(Helper::AbandonTurn, &[]);
            }
            self.keep_primal(value);
        }
    }

    pub(super) fn spawn(&mut self, call: Value, start: Instance) {
        let [argument, thread, attributes, _] = self.source.function()[call].args[..] else {
            unreachable!("the start of a thread takes four arguments");
        };
        let signature = self.job.signatures.get(&start);
        let Some((signature, adapter)) = signature.and_then(|it| Some((it, it.adapter?))) else {
            self.function()[call].args.rotate_left(1);
            self.keep_primal(call);
            return drop(self.take_results(call));
        };
        let [forward, reverse] = [Some(adapter), signature.reverse].map(|part| match part {
            Some(id) => self.function().constant(Type::POINTER, Constant::Function(id)),
            None => self.function().zero(Type::POINTER),
        });
        let (shadow, [text, length]) =
            (self.bytes(argument), self.message(call, Hazard::Outliving));
        let args = [thread, attributes, forward, reverse, argument, shadow, text, length];
        let error = self.ask_helper(Helper::Spawn, &args);
        for (_, result) in self.source.code.results_of(call) {
            let ty = self.ty(result);
            let error = self.builder().resize(error, ty);
            (self.function()[result].op, self.function()[result].args) =
                (Op::Freeze, [error][..].into());
            self.builder().place(result);
        }
    }

    /// At the end of the thunk, waits for the threads that are about to end.
    pub(super) fn settle_threads(&mut self) {
        if self.takes_turns() && self.instance == Instance::ROOT {
            self.run_helper(Helper::SettleTurns, &[]);
            self.mirror_turn(Helper::RewindTurns);
        }
    }
}
