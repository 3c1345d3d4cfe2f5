//! Applies linear steps as they come, which is forward mode for a batch.
//!
//! A batch has no room for its tangents in shadow bytes. So it keeps them as reverse mode keeps
//! adjoints: in vectors and wider twins where the floats are whole, and elsewhere in the slots of
//! tickets.

use autodiff_ir::{Block, Helper, Math, Op, Type, Value, Width};
use rustc_hash::FxHashMap;

use super::Sweep;
use crate::linear::{Linear, Target};
use crate::rules::Partial;
use crate::runtime::width_argument;

#[derive(Default)]
pub(super) struct Tangents {
    /// A tangent that is absent is zero.
    of: FxHashMap<Value, Value>,
    /// Idle instructions that mark where each value's tangent is ready.
    marks: FxHashMap<Value, Value>,
}

impl Sweep<'_> {
    /// The tangent of an operand, as a `ty`.
    fn tangent(&mut self, target: Option<Target>, ty: Type) -> Option<Value> {
        let (batch, context) = (self.job.batch, self.out.context);
        match target? {
            Target::Adjoint(value) => {
                let tangent = *self.tangents.of.get(&value)?;
                Some(self.builder().reinterpret(tangent, ty))
            }
            Target::Tickets(bytes) => {
                let builder = &mut self.builder();
                let tickets = builder.reinterpret(bytes, batch.tickets_type(ty));
                let width = width_argument(builder, ty.width().expect("tangents are floats"));
                Some(builder.by_lane(ty, |builder, lane| {
                    let [ticket, direction] = batch.ticket(builder, tickets, lane);
                    let tangent = builder.ask(Helper::LookUp, &[context, width, ticket, direction]);
                    builder.convert(tangent, ty.lane())
                }))
            }
        }
    }

    fn tangent_or_zero(&mut self, target: Option<Target>, ty: Type) -> Value {
        self.tangent(target, ty).unwrap_or_else(|| self.out.function.zero(ty))
    }

    fn tangent_of(&mut self, value: Value, ty: Type) -> Value {
        let target = ty.width().and_then(|width| self.target(value, width));
        self.tangent_or_zero(target, ty)
    }

    fn set_tangent(&mut self, value: Value, tangent: Option<Value>) {
        self.tangents.of.extend(tangent.map(|tangent| (value, tangent)));
        self.mark_tangent(value);
    }

    pub(super) fn mark_tangent(&mut self, value: Value) {
        if let Some(&tangent) = self.tangents.of.get(&value) {
            let ty = self.ty(tangent);
            let mark = self.builder().push(Op::Freeze, &[tangent], ty);
            self.tangents.marks.insert(mark, value);
        }
    }

    pub(super) fn advance(&mut self, linear: Linear) {
        let batch = self.job.batch;
        let result = linear.results().first().map(|&result| (result, self.out.adjoints[&result]));
        let tangent = match (linear, result) {
            (Linear::Sum { terms, .. }, Some((_, ty))) => self.add_up(&terms, ty),
            (Linear::ExtractLane { vector, index, ty, .. }, _) => {
                let vector = self.tangent(Some(vector), ty);
                vector.map(|vector| batch.extract(&mut self.builder(), vector, index))
            }
            (Linear::InsertLane { vector, lane, index, .. }, Some((_, ty))) => {
                let vector = self.tangent_or_zero(vector, ty);
                let lane = self.tangent_or_zero(lane, batch.widen(ty.lane()));
                Some(batch.insert(&mut self.builder(), vector, lane, index))
            }
            (Linear::Shuffle { sides, mask, ty, .. }, Some((_, result))) => {
                let sides = sides.map(|side| self.tangent_or_zero(side, ty));
                Some(self.builder().push(Op::Shuffle(mask), &sides, result))
            }
            (Linear::Load { from, ty, .. }, _) => {
                let zeros = from.is_constant.map(|_| self.scratch(ty.bytes()));
                let address = zeros.map_or(from.twin, |anything| self.twin_or(from, anything));
                let builder = &mut self.builder();
                let (loaded, zero) = (builder.load(from.access, address, ty), builder.zero(ty));
                Some(from.is_constant.map_or(loaded, |it| builder.select(it, zero, loaded)))
            }
            (Linear::Store { to, value, ty }, _) => {
                let tangent = self.tangent_or_zero(value, ty);
                let nowhere = to.is_constant.map(|_| self.scratch(ty.bytes()));
                let address = nowhere.map_or(to.twin, |nowhere| self.twin_or(to, nowhere));
                return self.builder().store(to.access, address, tangent);
            }
            (linear, _) => unreachable!("forward mode notes no {linear:?}"),
        };
        result.into_iter().for_each(|(result, _)| self.set_tangent(result, tangent));
    }

    fn add_up(&mut self, terms: &[(Target, Partial, Type)], ty: Type) -> Option<Value> {
        let mut sum = None;
        for &(target, partial, operand_type) in terms {
            let Some(tangent) = self.tangent(Some(target), operand_type) else { continue };
            let builder = &mut self.builder();
            let term = partial.apply(builder, tangent, ty);
            sum = Some(sum.map_or(term, |sum| builder.relaxed(Math::Add, &[sum, term])));
        }
        sum
    }

    pub(super) fn open_tangent_phi(&mut self, phi: Value, width: Width) {
        let ty = self.declare_adjoint(phi, width);
        self.tangents.of.insert(phi, self.out.function.add_phi(self.block, ty, []));
    }

    pub(super) fn close_tangent_phi(&mut self, phi: Value, edges: &[(Block, Value)]) {
        let (tangent, ty) = (self.tangents.of[&phi], self.out.adjoints[&phi]);
        let mut tangents = Vec::new();
        for &(predecessor, value) in edges {
            self.block = predecessor;
            tangents.push((predecessor, self.tangent_of(value, ty)));
        }
        self.out.function.set_incoming(tangent, tangents);
    }

    pub(super) fn pass_tangent(&mut self, value: Value, ty: Type) -> Vec<Value> {
        let (batch, tangent) = (self.job.batch, self.tangent_of(value, ty));
        batch.pass(&mut self.builder(), tangent)
    }

    pub(super) fn receive_tangent(
        &mut self,
        value: Option<Value>,
        passed: &mut dyn Iterator<Item = Value>,
        ty: Type,
    ) {
        let batch = self.job.batch;
        let tangent = batch.receive(&mut self.builder(), passed, ty);
        value.into_iter().for_each(|value| self.set_tangent(value, Some(tangent)));
    }

    /// Puts each tangent that has tickets in their slots, now that it is known which have.
    pub(super) fn fill_tickets(&mut self) {
        let (batch, context) = (self.job.batch, self.out.context);
        let marks = std::mem::take(&mut self.tangents.marks);
        for &block in self.source.graph.order.iter().filter(|_| !marks.is_empty()) {
            self.block = block;
            for instruction in std::mem::take(&mut self.out.function[block].body) {
                let Some(value) = marks.get(&instruction) else {
                    self.builder().place(instruction);
                    continue;
                };
                let Some(&tickets) = self.out.tickets.get(value) else { continue };
                let tangent = self.tangents.of[value];
                crate::runtime::redeem(&mut self.builder(), batch, context, tickets, tangent);
            }
        }
    }
}
