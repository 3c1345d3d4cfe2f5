//! Writes the forward sweep: the original instructions, with their shadows moving beside them.
//!
//! In forward mode that is the whole derivative. In reverse mode only addresses and tickets move
//! forward, and what happens to adjoints is noted as linear steps for the reverse sweep. A forward
//! batch notes the same steps, and applies each at once.
//!
//! Values and blocks keep their numbers, so the analysis still speaks of the copy.

mod allocation;
mod calls;
mod copies;
mod edges;
mod integers;
mod intrusions;
mod issues;
mod lanes;
mod markers;
mod masks;
mod memory;
mod operations;
mod quotients;
mod registers;
mod replays;
mod replicas;
mod scaling;
mod structure;
mod sums;
mod sweep;
mod tangents;
mod threads;
mod traces;
mod watches;

use autodiff_analysis::{Instance, may_write_pages};
use autodiff_ir::{Callee, Helper, Op, Type, Value};
use autodiff_passes::Pass;
use autodiff_refusals::Hazard;

use self::sweep::Sweep;
use crate::job::{Job, Mode};
use crate::linear::Swept;
use crate::plan::growth_blocks;

pub fn sweep(job: &Job, instance: Instance) -> Swept {
    let mut sweep = Sweep::new(job, instance);
    for block in growth_blocks(sweep.source) {
        sweep.function()[block].is_cold |= job.pipeline.fires(Pass::ColdGrowth);
    }
    sweep.run();
    sweep.finish()
}

impl Sweep<'_> {
    fn run(&mut self) {
        let source = self.source;
        let original = source.function();
        // A block that can only panic has no derivative.
        for (block, data) in original.blocks.iter().filter(|it| !source.graph.contains(it.0)) {
            self.block = block;
            self.keep_doomed(&data.body);
        }
        self.refuse_catches();
        self.block = original.entry;
        self.open();
        if self.job.analysis.may_wait(self.instance) {
            self.run_helper(Helper::ExpectAnswer, &[]);
        }
        for &block in &source.graph.order {
            self.block = block;
            let phis: Vec<Value> = original.phis(block).collect();
            self.open_phis(&phis);
            for &value in &original[block].body[phis.len()..] {
                self.location = original[value].location;
                self.in_turn(value, Self::visit);
                if self.job.analysis.points_to.is_traced {
                    self.trace(value);
                }
            }
        }
        // Only now does every value that a phi can take have its shadow.
        for &block in &source.graph.order {
            original.phis(block).for_each(|phi| self.close_phi(phi, block));
        }
        if self.job.mode == Mode::Reverse {
            self.seed_sums();
        }
        self.block = source.code.exit;
        self.settle_threads();
        self.clear_lanes();
        self.close();
    }

    fn visit(&mut self, value: Value) {
        let (analysis, site) = (self.job.analysis, self.site(value));
        let instruction = &self.source.function()[value];
        if let Some(refusal) = self.job.plan.deferred.get(&site) {
            self.refuse(refusal, instruction.op.unwind());
            self.keep_primal(value);
            return drop(self.take_results(value));
        }
        if may_write_pages(analysis, site) {
            self.check_write(value);
        }
        self.watch(value);
        self.announce_visit(value);
        self.verify_shared(value);
        if analysis.is_guarded(site) {
            self.preserve(value);
        }
        if let Op::Call(call) = &instruction.op {
            self.check_call_on_replica(value);
            return self.call(value, call);
        }
        self.keep_primal(value);
        match instruction.op {
            _ if self.access_replica(value) => {}
            Op::Stack { bytes, align } => self.stack(value, bytes, align),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::Copy { .. } | Op::Fill(_) => self.copy_or_fill(value),
            Op::Opaque { effect, .. } => self.opaque(value, effect),
            Op::Result(_) => {}
            _ => self.register(value),
        }
        self.witness_shared(value);
    }

    /// Notes which panic was caught, and says so where the function would have returned.
    fn refuse_catches(&mut self) {
        let catches = &self.source.code.catches;
        if catches.handled.is_empty() {
            return;
        }
        let message = [Type::POINTER, Type::word()].map(|ty| self.function().variables.push(ty));
        for &(block, landing) in &catches.handled {
            self.block = block;
            let text = self.message(landing, Hazard::CaughtPanic);
            message.into_iter().zip(text).for_each(|(to, part)| self.builder().set(to, part));
        }
        for &block in &catches.stops {
            self.block = block;
            let text = message.map(|variable| self.builder().get(variable));
            self.builder().call(Callee::Runtime(Helper::Refuse), &text, &[], None);
        }
    }
}
