//! Finds what the user's report says: what is taped, what is reversed eagerly, and what takes a slow path.

use autodiff_analysis::{Analysis, Instance};
use autodiff_ir::flow::{Graph, Loops, closure};
use autodiff_ir::{Block, Callee, Finding, Function, Helper, Location, Op, Remark, Value};
use rustc_hash::FxHashSet;

use crate::plan::Plan;

pub struct Remarks<'a> {
    analysis: &'a Analysis,
    /// The instances that are called from within a loop, or from themselves.
    repeated: FxHashSet<Instance>,
    pub all: Vec<Remark>,
}

/// Where a value stands, or else the block that it belongs to.
pub fn locate(function: &Function, value: Value, block: Block) -> Option<Location> {
    let nearby = function[block].body.iter().rev().copied();
    [value].into_iter().chain(nearby).find_map(|value| function[value].location)
}

impl<'a> Remarks<'a> {
    pub fn new(analysis: &'a Analysis, plan: &Plan) -> Self {
        let mut pending = Vec::new();
        for instance in plan.rewritten.iter() {
            let source = analysis.instance(instance);
            for (&call, &callee) in &source.callees {
                let is_in_loop = source.depth(call) > 0;
                let is_repeated = is_in_loop || callee <= instance || analysis.is_replayed(callee);
                pending.extend(is_repeated.then_some(callee));
            }
        }
        let repeated = closure(pending, |it| analysis.instance(it).callees.values().copied());
        let mut remarks = Remarks { analysis, repeated, all: Vec::new() };
        remarks.add_eager(plan);
        remarks
    }

    pub fn add(&mut self, instance: Instance, location: Option<Location>, finding: Finding) {
        self.all.push(Remark { finding, trace: self.analysis.trace(instance, location) });
    }

    fn add_eager(&mut self, plan: &Plan) {
        let root = self.analysis.instance(Instance::ROOT);
        for id in plan.eager.iter().filter_map(|it| root.loops.headed_by(it.header)) {
            let latch = root.frame(id).latch;
            let test = root.function()[latch].end.args().first();
            let location = test.and_then(|&test| locate(root.function(), test, latch));
            self.add(Instance::ROOT, location, Finding::Fused);
        }
    }

    pub fn add_slow_paths(&mut self, instance: Instance, function: &Function) {
        use Helper::*;
        let graph = Graph::returning(function);
        let (loops, is_repeated) = (Loops::new(&graph), self.repeated.contains(&instance));
        for &block in graph.order.iter().filter(|&&block| is_repeated || loops.depth(block) > 0) {
            for &value in &function[block].body {
                let Op::Call(call) = &function[value].op else { continue };
                let is_any = |helpers: &[Helper]| {
                    helpers.iter().any(|it| Callee::Runtime(*it) == call.callee)
                };
                let finding = match () {
                    () if is_any(&[Redeem, LookUp, IssueRun, RedeemRun, LookUpRun]) => {
                        Finding::Tickets
                    }
                    () if is_any(&[CopyShadow]) => Finding::Pages,
                    () if is_any(&[Edit]) => Finding::Bits,
                    () => continue,
                };
                self.add(instance, locate(function, value, block), finding);
            }
        }
    }
}
