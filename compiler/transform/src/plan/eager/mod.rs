//! Eager reversal: finds the loops whose iterations can each be reversed as soon as they have run.
//!
//! That needs no tape beyond one iteration's. It is right if derivatives leave an iteration only
//! through sums whose adjoint is known before the loop starts, and enter it only from values and
//! memory that stay the same from then on. Scratch memory is fine if each iteration overwrites it
//! before reading it, and so is memory that is the iteration's own. [`scaling`] does without the
//! adjoint, for a loop with one sum.
//!
//! Only the thunk's own loops qualify, and an inner one only if the loop around it does.

mod iteration;
mod refills;
mod rewrites;
mod scaling;
mod scratch;
mod sums;
mod survey;

use std::collections::BTreeSet;

use autodiff_analysis::{
    Analysis, Form, Instance, Object, Site, Source, Touch, moved_operands, touch,
};
use autodiff_ir::flow::Loop;
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Marker, Op, Value};
use autodiff_passes::{Pass, Pipeline};
use cranelift_entity::EntitySet;

use self::survey::Survey;
use super::result::{EagerLoop, Plan, ScaledSum, Sum};

/// Each loop that is tried costs a pass over the thunk, so only this many are.
const MOST_TRIED: usize = 64;

pub fn find(analysis: &Analysis, plan: &Plan, pipeline: &Pipeline) -> Vec<EagerLoop> {
    // A rule that is given a replica may overwrite any of it.
    if !analysis.points_to.replicas.reveals.is_empty() {
        return Vec::new();
    }
    let survey = Survey::new(analysis, plan);
    let Survey { function, graph, .. } = survey;
    let (mut found, mut seeded, mut tried) = (Vec::<EagerLoop>::new(), EntitySet::<Loop>::new(), 0);
    for (id, data) in survey.loops.all.iter().filter(|_| pipeline.is_on(Pass::EagerReversal)) {
        let has_sum = || function.phis(data.header).any(|phi| survey.has_adjoint(phi));
        if tried < MOST_TRIED && data.parent.is_none_or(|it| seeded.contains(it)) && has_sum() {
            tried += 1;
            if let Some(eager) = survey.try_loop(Frame::new(graph, survey.loops, id), pipeline) {
                seeded.extend(eager.scaled.is_none().then_some(id));
                pipeline.note(Pass::EagerReversal, true);
                pipeline.note(Pass::ScaleSums, eager.scaled.is_some());
                found.push(eager);
            }
        }
    }
    // The runtime goes back to each twin that a scaled loop could add to.
    let scaled =
        Vec::from_iter(found.iter().flat_map(|it| &it.scaled).flat_map(|it| it.objects.clone()));
    for eager in &mut found {
        let id = survey.loops.headed_by(eager.header).expect("it is a loop");
        let iteration = survey.iteration(Frame::new(graph, survey.loops, id));
        eager.rewinds =
            survey.can_rewind(&iteration, &scaled) && pipeline.fires(Pass::RewindMemory);
    }
    found
}

impl Survey<'_> {
    fn try_loop(&self, frame: Frame, pipeline: &Pipeline) -> Option<EagerLoop> {
        let phis = self.function.phis(frame.header).filter(|&phi| self.has_adjoint(phi));
        let (phis, leaving) = (Vec::from_iter(phis), self.leaving(frame));
        let sums: Option<Vec<Sum>> = phis.iter().map(|&phi| self.sum(frame, phi)).collect();
        let sums =
            sums.filter(|sums| leaving.iter().all(|&it| sums.iter().any(|sum| sum.total == it)));
        let scaled = match phis[..] {
            [phi] if pipeline.is_on(Pass::ScaleSums) => self.scaled_sum(frame, phi, &leaving),
            _ => None,
        };
        if sums.is_none() && scaled.is_none() {
            return None;
        }

        let iteration = self.iteration(frame);
        let mut touched = BTreeSet::new();
        for &site in iteration.sites.iter().filter(|it| self.plan.reversed.contains(it.instance)) {
            if self.may_issue_tickets(frame.id, site) {
                return None;
            }
            let (read, written) = self.adjoint_traffic(site);
            touched.extend(read.into_iter().chain(written));
        }
        let after = self.graph.reach([frame.exit]);
        touched
            .retain(|&it| !iteration.owns(it) && !self.is_scratch(frame, &iteration, &after, it));
        let is_settled = |&object: &Object| self.is_settled(frame, &after, object);
        let (sums, scaled) = match sums.filter(|_| touched.iter().all(is_settled)) {
            Some(sums) => (sums, None),
            None => {
                let objects = Vec::from_iter(touched);
                let suits = self.suits_scaling(frame, &iteration, &objects);
                (Vec::new(), Some(ScaledSum { objects, ..scaled.filter(|_| suits)? }))
            }
        };
        Some(EagerLoop { header: frame.header, sums, scaled, rewinds: false })
    }

    /// The values of a loop whose derivatives are used after it.
    fn leaving(&self, frame: Frame) -> Vec<Value> {
        let leaves = |&value: &Value| {
            let is_later =
                |&user: &Value| !self.is_inside(frame.id, user) && self.passes(value, user);
            self.has_adjoint(value) && self.users[value].iter().any(is_later)
        };
        self.function.instructions(&self.loops.all[frame.id].blocks).filter(leaves).collect()
    }

    /// A ticket could carry a derivative to a later iteration unseen.
    fn may_issue_tickets(&self, id: Loop, site: Site) -> bool {
        let analysis = self.analysis;
        let function = analysis.instance(site.instance).function();
        let is_local_adjoint = |&value: &Value| {
            analysis.has_adjoint(site.with(value))
                && (site.instance != Instance::ROOT || self.is_inside(id, value))
        };
        let instruction = &function[site.value];
        match touch(function, site.value) {
            Some(Touch::Write { pointer, source, .. }) if analysis.has_effect(site) => {
                analysis.keeps_adjoints(site.with(pointer)) == Some(false)
                    && match source {
                        Source::Value(value) => is_local_adjoint(&value),
                        Source::Memory(_) => {
                            analysis.source(site).is_some_and(|from| from.0.form != Form::Bytes)
                        }
                        Source::Inputs(_) => true,
                        Source::Constants => false,
                    }
            }
            _ if analysis.loads_tickets(site) => true,
            // Inputs and outputs must keep their order.
            _ if let Some(marker) = instruction.op.marker() => {
                !matches!(marker, Marker::Overwritten | Marker::Stop(_))
            }
            _ => match (analysis.points_to.instances.callee(site), &instruction.op) {
                (Some(instance), _) => {
                    let parameters = analysis.instance(instance).function().parameters.iter();
                    let takes_bytes =
                        |&value| analysis.form(Site { instance, value }) == Some(Form::Bytes);
                    parameters
                        .zip(&instruction.args)
                        .any(|(it, arg)| takes_bytes(it) && is_local_adjoint(arg))
                }
                (_, Op::Opaque { .. }) => instruction.args.iter().any(is_local_adjoint),
                (_, Op::Call(_)) => false,
                _ => {
                    analysis.form(site) == Some(Form::Bytes)
                        && moved_operands(function, site.value).iter().any(is_local_adjoint)
                }
            },
        }
    }

    /// Whether nothing overwrites an object's floats once the loop has started. Then the order in
    /// which their adjoints are added to does not matter.
    fn is_settled(&self, frame: Frame, after: &EntitySet<Block>, object: Object) -> bool {
        !self.writers[object].iter().any(|&writer| self.may_follow(frame, after, writer))
    }
}
