//! Applies linear steps as they come, which is forward mode for a batch.
//!
//! A batch has no room for its tangents in shadow bytes. So it keeps them as reverse mode keeps
//! adjoints: in vectors and wider twins where the floats are whole, and elsewhere in the slots of
//! tickets.

use autodiff_ir::{Block, Helper, Math, Op, Type, Value};

use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::{Linear, Target};
use crate::rules::Partial;

impl Sweep<'_> {
    /// The tangent of an operand, as a `ty`.
    pub(super) fn tangent(&mut self, target: Option<Target>, ty: Type) -> Option<Value> {
        let (batch, context) = (self.job.batch, self.context());
        match target? {
            Target::Adjoint(value) => {
                let tangent = self.known_tangent(value)?;
                Some(self.builder().reinterpret(tangent, ty))
            }
            Target::Tickets(bytes) if !self.job.uses_tickets => {
                Some(self.builder().reinterpret(bytes, ty))
            }
            Target::Tickets(bytes) => {
                let key = (self.block, bytes, ty);
                let tangent = self.looked_up.get(&key).copied().unwrap_or_else(|| {
                    let outlines = self.job.outlines_lanes;
                    batch.read(&mut self.builder(), Helper::LookUp, [context, bytes], ty, outlines)
                });
                self.looked_up.insert(key, tangent);
                Some(tangent)
            }
        }
    }

    fn tangent_or_zero(&mut self, target: Option<Target>, ty: Type) -> Value {
        self.tangent(target, ty).unwrap_or_else(|| self.function().zero(ty))
    }

    fn tangent_of(&mut self, value: Value, ty: Type) -> Value {
        let target = ty.width().and_then(|width| self.target(value, width));
        self.tangent_or_zero(target, ty)
    }

    /// Notes a step for the reverse sweep or, in forward mode, takes it.
    pub(super) fn note(&mut self, linear: Linear) {
        if self.job.mode == Mode::Forward { self.advance(linear) } else { self.add_step(linear) }
    }

    fn advance(&mut self, linear: Linear) {
        let batch = self.job.batch;
        let result = linear.results().first().map(|&result| (result, self.adjoint_type(result)));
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
            (Linear::Load { from, ty, .. }, _) => Some(self.load_shadow(from, ty)),
            (Linear::Store { to, value, ty }, _) => {
                let tangent = self.tangent_or_zero(value, ty);
                return self.store_shadow(to, tangent);
            }
            (linear, _) => unreachable!("forward mode notes no {linear:?}"),
        };
        result.zip(tangent).into_iter().for_each(|(it, tangent)| self.set_tangent(it.0, tangent));
    }

    pub(super) fn add_up(&mut self, terms: &[(Target, Partial, Type)], ty: Type) -> Option<Value> {
        let mut sum = None;
        for &(target, partial, operand_type) in terms {
            let Some(tangent) = self.tangent(Some(target), operand_type) else { continue };
            let builder = &mut self.builder();
            let term = partial.apply(builder, tangent, ty);
            sum = Some(sum.map_or(term, |sum| builder.relaxed(Math::Add, &[sum, term])));
        }
        sum
    }

    pub(super) fn close_tangent_phi(&mut self, phi: Value, edges: &[(Block, Value)]) {
        let (tangent, ty) = (self.known_tangent(phi).expect("it is open"), self.adjoint_type(phi));
        let mut tangents = Vec::new();
        for &(predecessor, value) in edges {
            self.block = predecessor;
            tangents.push((predecessor, self.tangent_of(value, ty)));
        }
        self.function().set_incoming(tangent, tangents);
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
        value.into_iter().for_each(|value| self.set_tangent(value, tangent));
    }
}
