//! Seeds with one the sums whose adjoints are not known yet, and keeps apart what comes of that.

use std::collections::BTreeMap;

use autodiff_analysis::{Form, Site};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Helper, Type, Value};
use rustc_hash::FxHashSet;

use super::sweep::Sweep;
use crate::linear::{Linear, Target};
use crate::plan::ScaledSum;
use crate::rules::Partial;

impl Sweep<'_> {
    /// Tells the runtime of a new twin behind `pointer`, for each such loop that may add to it.
    pub(super) fn enrol(&mut self, pointer: Site, twin: Value, bytes: Value, is_users: bool) {
        let analysis = self.job.analysis;
        for (group, eager) in (0..).zip(&self.job.plan.eager) {
            let mut objects = eager.scaled.iter().flat_map(|sum| &sum.objects);
            let found =
                objects.find(|&&object| analysis.points_to.objects(pointer).any(|it| it == object));
            if let Some(Form::Derivatives(width)) = found.map(|&it| analysis.layout.of_object(it)) {
                let [group, width, is_users] =
                    [group, width.bytes(), is_users.into()].map(|it| self.builder().size(it));
                self.run_helper(Helper::Enrol, &[group, twin, bytes, width, is_users]);
            }
        }
    }

    /// `number` is the loop's place in the plan.
    pub(super) fn seed_with_one(&mut self, frame: Frame, sum: &ScaledSum, number: u64) {
        let parts = self.rename_outer_adjoints(frame);
        let ty = self.adjoint_type(sum.phi);
        for &(block, value) in &sum.ends {
            self.block = block;
            let adjoint = self.builder().float(ty, 1.0);
            self.note(Linear::Seed { value, adjoint });
        }
        self.open_with(frame.header, Linear::Sum { result: sum.phi, terms: Vec::new() });

        let by = self.fresh_adjoint(ty);
        for (value, ways) in &sum.leaving {
            let mut partial = Partial::One;
            if !ways.is_empty() {
                let (sources, function) =
                    (&self.source.graph.predecessors[frame.latch], self.function());
                let holds = |&from| (from, function.bits(Type::BOOL, ways.contains(&from).into()));
                let edges: Vec<_> = sources.iter().map(holds).collect();
                partial = Partial::Where(function.add_phi(frame.latch, Type::BOOL, edges), true);
            }
            let terms = vec![(Target::Adjoint(by), partial, ty)];
            self.open_with(frame.exit, Linear::Sum { result: *value, terms });
        }

        let group = (!sum.objects.is_empty()).then(|| self.builder().size(number));
        for (block, is_over) in [(frame.exit, 1), (frame.preheader, 0)] {
            self.block = block;
            let is_over = self.builder().size(is_over);
            group.into_iter().for_each(|it| self.run_helper(Helper::SetAside, &[it, is_over]));
        }
        let start = self.start_of(frame, sum.phi);
        self.note(Linear::Scale { by, start, parts, group });
    }

    /// Gives the loop names of its own for the adjoints from outside it. Returns each with the old one.
    fn rename_outer_adjoints(&mut self, frame: Frame) -> Vec<(Value, Value)> {
        let blocks = &self.source.loops.all[frame.id].blocks;
        let mut steps = Vec::from_iter(blocks.iter().map(|&it| std::mem::take(self.steps(it))));
        let mut own =
            FxHashSet::from_iter(steps.iter().flatten().flat_map(|it| it.linear.results()));
        own.extend(self.source.function().instructions(blocks));
        let mut names = BTreeMap::new();
        for target in steps.iter_mut().flatten().flat_map(|step| step.linear.targets_mut()) {
            let Target::Adjoint(value) = target else {
                unreachable!("the plan scales no loop that redeems tickets");
            };
            if !own.contains(value) {
                let ty = self.adjoint_type(*value);
                *value = *names.entry(*value).or_insert_with(|| self.fresh_adjoint(ty));
            }
        }
        blocks.iter().zip(steps).for_each(|(&block, steps)| *self.steps(block) = steps);
        names.into_iter().map(|(outside, within)| (within, outside)).collect()
    }
}
