//! Recognises a sum whose adjoint is known before its loop starts.
//!
//! It follows the sum forwards to the result. Every value on the way must be the sum times the same
//! factors, whichever path ran, plus things that do not depend on the sum.

use autodiff_analysis::{Instance, Origin};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Callee, IntOp, Marker, Math, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::survey::{Survey, site};
use crate::plan::result::{Factor, Sum};

/// How deep the arithmetic behind a factor may be.
const DEEPEST_FACTOR: u32 = 6;

impl Survey<'_> {
    pub(super) fn sum(&self, frame: Frame, phi: Value) -> Option<Sum> {
        let function = self.function;
        let mut chains: FxHashMap<Value, Vec<Factor>> = FxHashMap::default();
        let (mut members, mut output) = (vec![phi], None);
        chains.insert(phi, Vec::new());
        let mut next = 0;
        while let Some(&value) = members.get(next) {
            next += 1;
            for &user in self.users[value].iter().filter(|&&user| self.passes(value, user)) {
                if let Op::Store(_) = function[user].op {
                    if output.replace((value, self.seed_of(frame, user)?)).is_some() {
                        return None;
                    }
                    continue;
                }
                let mut chain = chains[&value].clone();
                match (self.factor(frame, value, user)?, chain.last()) {
                    (Some(Factor::Negate), Some(Factor::Negate)) => _ = chain.pop(),
                    (factor, _) => chain.extend(factor),
                }
                match chains.get(&user) {
                    Some(known) if *known == chain => {}
                    Some(_) => return None,
                    None => {
                        members.push(user);
                        chains.insert(user, chain);
                    }
                }
            }
        }

        let since = self.graph.reach([frame.header]);
        let is_member = |value: &Value| chains.contains_key(value);
        let keeps_it_once = |&value: &Value| match function[value].op {
            Op::Phi(_) => {
                function.incoming(value).all(|(from, it)| !since.contains(from) || is_member(&it))
            }
            Op::Select => function[value].args[1..].iter().all(is_member),
            _ => function[value].args.iter().filter(|arg| is_member(arg)).count() == 1,
        };
        let total = function.incoming_from(phi, frame.latch)?;
        let (result, seed) = output?;
        let is_plain =
            self.is_inside(frame.id, total) && total != phi && function[phi].ty.lanes.is_none();
        (is_plain
            && members.iter().all(keeps_it_once)
            && members.iter().all(|&it| self.has_adjoint(it)))
        .then(|| Sum { phi, total, factors: chains[&result].clone(), seed })
    }

    /// What `user` multiplies `value` by, if it is linear in it.
    pub(super) fn factor(&self, frame: Frame, value: Value, user: Value) -> Option<Option<Factor>> {
        let args = &self.function[user].args;
        let early = |other: Value| self.is_early(frame, other, DEEPEST_FACTOR).then_some(other);
        Some(match self.function[user].op {
            Op::Phi(_) | Op::Select | Op::Math(Math::Add, ..) => None,
            Op::Math(Math::Sub, ..) if args[0] == value => None,
            Op::Math(Math::MulAdd, ..) if args[2] == value => None,
            Op::Math(Math::Sub | Math::Neg, ..) => Some(Factor::Negate),
            Op::Math(Math::Convert, ..) => Some(Factor::From(self.function[value].ty)),
            Op::Math(Math::Mul | Math::ChainMul, ..) => {
                Some(Factor::Times(early(args[usize::from(args[0] == value)])?))
            }
            Op::Math(Math::Div, ..) if args[0] == value => Some(Factor::Over(early(args[1])?)),
            _ => return None,
        })
    }

    /// Whether a value is there before the loop, or can safely be computed there.
    fn is_early(&self, frame: Frame, value: Value, depth: u32) -> bool {
        let outermost = self.loops.around(frame.header).last().map(|id| self.loops.all[id].header);
        let is_before = |home| {
            Some(home) != outermost && outermost.is_some_and(|it| self.graph.dominates(home, it))
        };
        let instruction = &self.function[value];
        let is_safe = match instruction.op {
            Op::Int(op, _) => {
                matches!(op, IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::ShiftRight)
            }
            Op::Math(..) | Op::Cast(..) | Op::Offset(_) => true,
            _ => false,
        };
        self.homes[value].is_none_or(is_before)
            || is_safe
                && depth > 0
                && instruction.args.iter().all(|&arg| self.is_early(frame, arg, depth - 1))
    }

    /// Where the seed is, if `store` always runs and does nothing but make its value the result.
    fn seed_of(&self, frame: Frame, store: Value) -> Option<(Value, Type)> {
        let (points_to, function) = (&self.analysis.points_to, self.function);
        let [slot, value] = function[store].args[..] else { return None };
        let object = *points_to.allocated.get(&site(slot))?;
        let (&[reader], &[writer]) = (&self.readers[object][..], &self.writers[object][..]) else {
            return None;
        };
        let harvest = points_to.instances.instruction(reader);
        let Op::Call(call) = &harvest.op else { return None };
        let Callee::Marker(Marker::Harvest(width)) = call.callee else { return None };
        let exit = self.analysis.instance(Instance::ROOT).code.exit;
        let (first, second) = (self.homes[store]?, self.homes[reader.value]?);
        let is_output = matches!(points_to.memory.objects[object].origin, Origin::Stack(_))
            && (writer, reader.instance) == (site(store), Instance::ROOT)
            && (harvest.args[0], function.bits_of(harvest.args[2])) == (slot, Some(1))
            && function[value].ty == Type::float(width)
            && self.graph.dominates(first, second)
            && self.graph.dominates(second, exit)
            && self.loops.depth(first) + self.loops.depth(second) == 0
            && self.is_early(frame, harvest.args[1], DEEPEST_FACTOR);
        is_output.then(|| (harvest.args[1], function[value].ty))
    }
}
