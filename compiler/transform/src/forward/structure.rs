//! The arithmetic of a structural derivative, which finds what each float depends on.
//!
//! Its tangents are no slopes. Each is the number of a node in a graph that the runtime keeps, or zero
//! for a constant. They move as any tangents do, so only arithmetic differs: it joins the nodes of its
//! operands, whatever their values are.

use autodiff_analysis::moved_operands;
use autodiff_ir::codes::Join;
use autodiff_ir::{Builder, Helper, Op, Type, Value};

use super::sweep::Sweep;
use crate::linear::Target;
use crate::rules::{Partial, curvature};

impl Sweep<'_> {
    /// Gives a computed float its node. `terms` are those that its slope would have.
    pub(super) fn define_node(&mut self, value: Value, terms: &[(Target, Partial, Type)]) {
        let (function, context) = (self.source.function(), self.context());
        let width = self.ty(value).width().expect("arithmetic gives floats");
        let ty = self.declare_adjoint(value, width);
        let (kind, operands): (_, Vec<_>) = match function[value].op {
            Op::Math(math, ..) => {
                let operands = moved_operands(function, value).iter();
                (curvature(math), operands.map(|&operand| self.node_of(operand)).collect())
            }
            _ => (Join::Sum, terms.iter().map(|it| self.tangent(Some(it.0), it.2)).collect()),
        };
        let builder = &mut self.builder();
        let mut operands = operands.into_iter();
        let first_two = [(); 2].map(|()| operands.next().flatten());
        let node = join(builder, context, kind, first_two, ty);
        let node = operands.fold(node, |sum, it| join(builder, context, Join::Sum, [sum, it], ty));
        node.into_iter().for_each(|node| self.set_tangent(value, node));
    }

    fn node_of(&mut self, operand: Value) -> Option<Value> {
        let ty = self.ty(operand);
        let target = self.target(operand, ty.width()?);
        self.tangent(target, ty)
    }

    /// Answers the marker that asks for the graph.
    pub(super) fn tell_graph(&mut self, call: Value) {
        let address = self.ask_helper(Helper::FindGraph, &self.source.function()[call].args);
        for (_, result) in self.source.code.results_of(call) {
            let instruction = &mut self.function()[result];
            (instruction.op, instruction.args) = (Op::Freeze, [address][..].into());
            self.builder().place(result);
        }
    }
}

/// The node of a `ty` that depends on two operands. A constant has none.
fn join(
    builder: &mut Builder,
    context: Value,
    kind: Join,
    operands: [Option<Value>; 2],
    ty: Type,
) -> Option<Value> {
    match (kind, operands) {
        (_, [None, None]) => None,
        (Join::Sum | Join::Product, [None, Some(only)])
        | (Join::Sum | Join::Product | Join::Quotient, [Some(only), None]) => {
            Some(builder.convert(only, ty))
        }
        _ => Some(builder.by_lane(ty, |builder, index| {
            let [left, right] = operands.map(|operand| {
                let lane = operand.map(|it| builder.lane(it, index));
                let lane = lane.unwrap_or_else(|| builder.zero(Type::F64));
                builder.convert(lane, Type::F64)
            });
            let kind = builder.size(kind as u64);
            let node = builder.ask(Helper::JoinNodes, &[context, kind, left, right]);
            builder.convert(node, ty.lane())
        })),
    }
}
