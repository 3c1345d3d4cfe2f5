//! Recognises a loop that can be reversed before the adjoint of its sum is known.
//!
//! If derivatives leave a loop through one sum only, all that its reverse adds anywhere is
//! proportional to the adjoint of that sum. So each iteration is reversed as if that were one, and what
//! comes of it is kept apart. When the reverse sweep gets to the loop, it adds the true multiple.
//! The sum may then go through any function, into memory, or be dropped by an early return.
//!
//! What is kept apart are adjoints in registers, and whole twins that the loop only reads.

use autodiff_analysis::{
    Floats, Form, Instance, Object, Origin, ShadowMemory, Site, moved_operands,
};
use autodiff_ir::flow::closure;
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Op, Role, Terminator, Value};
use rustc_hash::FxHashSet;

use super::iteration::Iteration;
use super::survey::Survey;
use crate::plan::result::ScaledSum;

impl Survey<'_> {
    /// `phi` is the only derivative that goes round the loop, and `leaving` are those used after it.
    pub(super) fn scaled_sum(
        &self,
        frame: Frame,
        phi: Value,
        leaving: &[Value],
    ) -> Option<ScaledSum> {
        let (function, options) = (self.function, self.analysis.options);
        let is_plain = options.directions == 1 && !options.is_nested;
        if !is_plain || self.loops.depth(frame.header) != 1 || function[phi].ty.width().is_none() {
            return None;
        }
        let ways = self.ways(frame);
        let members = self.members(frame, phi, ways.is_some())?;
        let total = function.incoming_from(phi, frame.latch)?;
        let mut sum = ScaledSum { phi, ends: Vec::new(), leaving: Vec::new(), objects: Vec::new() };
        let Some(ways) = ways else {
            (sum.ends, sum.leaving) = (vec![(frame.latch, total)], vec![(total, Vec::new())]);
            return (members.contains(&total) && leaving == [total]).then_some(sum);
        };
        let is_merged = |value: Value| self.homes[value] == Some(frame.latch);
        if !is_merged(total) || !leaving.iter().all(|&it| is_merged(it)) {
            return None;
        }
        sum.leaving = leaving.iter().map(|&it| (it, Vec::new())).collect();
        for (way, goes_round) in ways {
            let after = self.graph.reach([self.destination(frame, way)]);
            let mut end = function.incoming_from(total, way).filter(|_| goes_round);
            for (value, holds) in sum.leaving.iter_mut().filter(|_| !goes_round) {
                let source = function.incoming_from(*value, way)?;
                let is_used = |&user: &Value| {
                    let arrives =
                        |(from, it)| it == *value && (from == frame.exit || after.contains(from));
                    self.homes[user].is_some_and(|home| after.contains(home))
                        && (!matches!(function[user].op, Op::Phi(_))
                            || function.incoming(user).any(arrives))
                };
                if self.has_adjoint(source) && self.users[*value].iter().any(is_used) {
                    holds.push(way);
                    if end.replace(source).is_some_and(|other| other != source) {
                        return None;
                    }
                }
            }
            if end.is_some_and(|it| !members.contains(&it)) {
                return None;
            }
            sum.ends.extend(end.map(|it| (way, it)));
        }
        sum.leaving.retain(|it| !it.1.is_empty());
        Some(sum).filter(|sum| !sum.leaving.is_empty())
    }

    /// If the latch only merges the ways in which an iteration ends: each, and whether it goes round.
    fn ways(&self, frame: Frame) -> Option<Vec<(Block, bool)>> {
        let (function, latch) = (self.function, frame.latch);
        let Terminator::Branch(again, then, _) = function[latch].end else { return None };
        let way = |(from, it): (Block, Value)| {
            let is_own = self.graph.successors[from].len() == 1;
            Some((from, (function.bits_of(it)? == 1) == (then == frame.header))).filter(|_| is_own)
        };
        let only_merges = latch != frame.header
            && self.homes[again] == Some(latch)
            && function.phis(latch).count() == function[latch].body.len();
        only_merges.then(|| function.incoming(again).map(way).collect())?
    }

    /// Where the function is sure to go, once the loop has been left through `way`.
    fn destination(&self, frame: Frame, way: Block) -> Block {
        let function = self.function;
        match &function[frame.exit].end {
            Terminator::Switch(which, cases, otherwise)
                if function[frame.exit].body.is_empty()
                    && self.homes[*which] == Some(frame.latch)
                    && let Some(number) =
                        function.incoming_from(*which, way).and_then(|it| function.bits_of(it)) =>
            {
                cases.iter().find(|case| case.0 == number).map_or(*otherwise, |case| case.1)
            }
            _ => frame.exit,
        }
    }

    /// The values of the loop that depend on `phi`, if each is `phi` plus something that does not.
    fn members(&self, frame: Frame, phi: Value, spares_latch: bool) -> Option<FxHashSet<Value>> {
        let function = self.function;
        let users = |value: Value| {
            self.users[value].iter().copied().filter(move |&user| {
                self.is_inside(frame.id, user)
                    && self.passes(value, user)
                    && !(spares_latch && self.homes[user] == Some(frame.latch))
            })
        };
        let members = closure([phi], users);
        let is_member = |value: &Value| members.contains(value);
        let keeps_it_once = |value: Value| match function[value].op {
            Op::Phi(_) => value == phi || function[value].args.iter().all(is_member),
            Op::Select => function[value].args[1..].iter().all(is_member),
            _ => function[value].args.iter().filter(|arg| is_member(arg)).count() == 1,
        };
        let is_fit = |&value: &Value| {
            self.has_adjoint(value)
                && function[value].ty.lanes.is_none()
                && keeps_it_once(value)
                && users(value).all(|user| self.factor(frame, value, user) == Some(None))
        };
        members.iter().all(is_fit).then_some(members)
    }

    /// Whether all that the loop adds to can be kept apart, at less cost than a tape. It touches `objects`.
    pub(super) fn suits_scaling(
        &self,
        frame: Frame,
        iteration: &Iteration,
        objects: &[Object],
    ) -> bool {
        let points_to = &self.analysis.points_to;
        let instances = &points_to.instances;
        let has_whole_twins = |&object: &Object| {
            let origin = points_to.memory.objects[object].origin;
            matches!(
                origin,
                Origin::Lent(_) | Origin::Adopted(_) | Origin::Heap(_) | Origin::Stack(_)
            ) && !self.analysis.layout.has_replica(object)
                && !self.writers[object].iter().any(|&it| self.runs_in(frame, iteration, it))
        };
        let is_aimed =
            |site: Site| points_to.objects(instances.arg(site, 0)).any(|it| objects.contains(&it));
        let frees =
            |site: Site| matches!(instances.role(site), Some(Role::Free { .. })) && is_aimed(site);
        let reads_again = |&site: &Site| {
            matches!(instances.instruction(site).op, Op::Load(_))
                && self.analysis.has_adjoint(site)
                && is_aimed(site)
                && (site.instance != Instance::ROOT || !self.streams(frame, site.value))
        };
        objects.iter().all(has_whole_twins)
            && !iteration.sites.iter().any(|&it| frees(it) || self.may_redeem_tickets(it))
            && (objects.is_empty() || iteration.sites.iter().any(reads_again))
    }

    /// What goes to a ticket's slot cannot be kept apart.
    fn may_redeem_tickets(&self, site: Site) -> bool {
        let analysis = self.analysis;
        let function = analysis.instance(site.instance).function();
        let has_tickets =
            |site| analysis.form(site) == Some(Form::Bytes) && !analysis.floats(site).is_none();
        let has_other_form = |&operand: &Value| {
            let form = analysis.form(site.with(operand));
            let is_math = matches!(function[site.value].op, Op::Math(..));
            is_math && form.is_some() && form != function[operand].ty.width().map(Form::Derivatives)
        };
        let copies_tickets =
            |(from, floats): (ShadowMemory, Floats)| from.form == Form::Bytes && !floats.is_none();
        has_tickets(site)
            || function[site.value].args.iter().any(|&arg| has_tickets(site.with(arg)))
            || moved_operands(function, site.value).iter().any(has_other_form)
            || analysis.has_effect(site) && analysis.source(site).is_some_and(copies_tickets)
    }

    /// Whether a load moves on to new memory with each iteration. A loop that only does so gains nothing,
    /// since a copy of the twin would be as large as its tape.
    fn streams(&self, frame: Frame, load: Value) -> bool {
        let (function, scan) = (self.function, self.scan(frame));
        // An inner loop that always runs to the same end goes over old ground, wherever it starts.
        let has_fixed_end = |phi: Value| {
            let Some(id) = self.homes[phi].and_then(|it| self.loops.headed_by(it)) else {
                return false;
            };
            let inner = Frame::new(self.graph, self.loops, id);
            let tested = function[inner.latch].end.args().iter().flat_map(|&it| &function[it].args);
            let (fixed, moving): (Vec<Value>, _) = tested.partition(|&&it| scan.is_invariant(it));
            id != frame.id
                && !fixed.is_empty()
                && moving.iter().any(|&it| self.scan(inner).peel(function, it).0 == phi)
        };
        let sources = closure([function[load].args[0]], |it| match function[it].op {
            _ if scan.is_invariant(it) || has_fixed_end(it) => Vec::new(),
            Op::Load(_) => Vec::new(),
            _ => function[it].args.to_vec(),
        });
        function.phis(frame.header).any(|phi| sources.contains(&phi))
    }
}
