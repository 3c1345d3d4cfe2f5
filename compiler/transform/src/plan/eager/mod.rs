//! Eager reversal: finds the loops whose iterations can each be reversed as soon as they have run.
//!
//! That needs no tape beyond one iteration's. It is right if derivatives leave an iteration only
//! through sums whose adjoint is known before the loop starts, and enter it only from values and
//! memory that stay the same from then on. Scratch memory is fine if each iteration overwrites it
//! before reading it.
//!
//! Only the thunk's own loops qualify, and an inner one only if the loop around it does.

mod scratch;
mod sums;
mod survey;

use autodiff_analysis::{
    Analysis, Form, Instance, Object, Origin, Site, Source, Touch, moved_operands, touch,
};
use autodiff_ir::flow::{Loop, closure};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Marker, Op, Value};
use autodiff_passes::{Pass, Pipeline};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use self::survey::{Survey, site};
use super::result::{EagerLoop, Plan, Sum};

/// Each loop that is tried costs a pass over the thunk, so only this many are.
const MOST_TRIED: usize = 64;

pub fn find(analysis: &Analysis, plan: &Plan, pipeline: &Pipeline) -> Vec<EagerLoop> {
    let survey = Survey::new(analysis, plan);
    let Survey { function, graph, .. } = survey;
    let (mut found, mut eager, mut tried) = (Vec::new(), EntitySet::<Loop>::new(), 0);
    for (id, data) in survey.loops.all.iter() {
        let has_sum = || function.phis(data.header).any(|phi| survey.has_adjoint(phi));
        if tried < MOST_TRIED && data.parent.is_none_or(|it| eager.contains(it)) && has_sum() {
            tried += 1;
            if let Some(sums) = survey.try_loop(Frame::new(graph, survey.loops, id))
                && pipeline.fires(Pass::EagerReversal)
            {
                eager.insert(id);
                found.push(EagerLoop { header: data.header, sums });
            }
        }
    }
    found
}

impl Survey<'_> {
    fn try_loop(&self, frame: Frame) -> Option<Vec<Sum>> {
        let blocks = &self.loops.all[frame.id].blocks;
        let values = || self.function.instructions(blocks);
        let after = self.graph.reach([frame.exit]);
        let phis = self.function.phis(frame.header).filter(|&phi| self.has_adjoint(phi));
        let sums: Vec<Sum> = phis.map(|phi| self.sum(frame, phi)).collect::<Option<_>>()?;
        for value in values().filter(|&value| self.has_adjoint(value)) {
            let leaves =
                |&user: &Value| !self.is_inside(frame.id, user) && self.passes(value, user);
            if self.users[value].iter().any(leaves) && sums.iter().all(|sum| sum.total != value) {
                return None;
            }
        }

        let instances = &self.analysis.points_to.instances;
        let callee = |site| instances.callee(site).filter(|&it| self.plan.reversed.contains(it));
        let callees = closure(values().map(site).filter_map(callee), |it| {
            instances.sites_of(it).filter_map(callee)
        });
        let sites = values().map(site).chain(callees.iter().flat_map(|&it| instances.sites_of(it)));
        let mut touched = FxHashSet::default();
        for site in sites {
            if self.may_issue_tickets(frame.id, site) {
                return None;
            }
            let (read, written) = self.adjoint_traffic(site);
            touched.extend(read.into_iter().chain(written));
        }
        let objects = &self.analysis.points_to.memory.objects;
        let is_harmless = |&object: &Object| match objects[object].origin {
            Origin::Stack(site) if callees.contains(&site.instance) => true,
            _ => self.is_settled(frame, &after, object) || self.is_scratch(frame, &after, object),
        };
        touched.iter().all(is_harmless).then_some(sums)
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
