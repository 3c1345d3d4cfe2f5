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
    Analysis, Form, Instance, Object, Origin, ShadowMemory, Site, Source, Touch, moved_operands,
    touch,
};
use autodiff_ir::flow::Loop;
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Marker, Op, Program, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub use self::sums::{Factor, Sum};
use self::survey::{Survey, site};
use super::work::Work;

/// Each loop that is tried costs a pass over the thunk, so only this many are.
const MOST_TRIED: usize = 64;

pub struct EagerLoop {
    pub header: Block,
    pub sums: Vec<Sum>,
}

pub fn find(analysis: &Analysis, work: &Work) -> Vec<EagerLoop> {
    let survey = Survey::new(analysis, work);
    let Survey { function, graph, .. } = survey;
    let (mut found, mut eager, mut tried) = (Vec::new(), EntitySet::<Loop>::new(), 0);
    for (id, data) in survey.loops.all.iter() {
        let has_sum = || function.phis(data.header).any(|phi| survey.has_adjoint(phi));
        if tried < MOST_TRIED && data.parent.is_none_or(|it| eager.contains(it)) && has_sum() {
            tried += 1;
            if let Some(sums) = survey.try_loop(Frame::new(graph, survey.loops, id)) {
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
        let values = || blocks.iter().flat_map(|&block| self.function[block].body.iter().copied());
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

        let mut sites: Vec<Site> = values().map(site).collect();
        let (mut callees, mut next) = (EntitySet::new(), 0);
        while let Some(&caller) = sites.get(next) {
            let callee = self.analysis.points_to.instances.callee(caller);
            if let Some(instance) =
                callee.filter(|&it| self.work.reversed.contains(it) && callees.insert(it))
            {
                sites.extend(self.analysis.points_to.instances.sites_of(instance));
            }
            next += 1;
        }
        let mut touched = FxHashSet::default();
        for &site in &sites {
            if self.may_issue_tickets(frame.id, site) {
                return None;
            }
            let (read, written) = self.adjoint_traffic(site);
            touched.extend(read.into_iter().chain(written));
        }
        let is_harmless = |&object: &Object| match self.analysis.points_to.memory.objects[object]
            .origin
        {
            Origin::Stack(site) if callees.contains(site.instance) => true,
            _ => self.is_settled(frame, &after, object) || self.is_scratch(frame, &after, object),
        };
        touched.iter().all(is_harmless).then_some(sums)
    }

    /// A ticket could carry a derivative to a later iteration unseen.
    fn may_issue_tickets(&self, id: Loop, site: Site) -> bool {
        let analysis = self.analysis;
        let function = analysis.instance(site.instance).function();
        let is_local_adjoint = |&value: &Value| {
            matches!(analysis.form(site.with(value)), Some(Form::Derivatives(_)))
                && (site.instance != Instance::ROOT || self.is_inside(id, value))
        };
        let instruction = &function[site.value];
        match touch(function, site.value) {
            Some(Touch::Write { pointer, source, .. }) if analysis.has_effect(site) => {
                let keeps_bytes =
                    |place: Option<ShadowMemory>| place.is_some_and(|it| it.form == Form::Bytes);
                keeps_bytes(analysis.shadow_memory(site.with(pointer)))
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
            _ if instruction.op.marker().is_some_and(|it| it != Marker::Overwritten) => true,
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
