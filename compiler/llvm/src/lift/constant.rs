//! Lifts constants.

use autodiff_ir::{Constant, Type};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::{Node, Opcode};
use crate::layout::lift_type;

impl Lifter<'_> {
    pub(super) fn constant(&mut self, node: Node) -> Lifted {
        if let Some(members) = node.ty().members() {
            let mut parts = Parts::new();
            for index in 0..members.len() as u32 {
                parts.extend(
                    self.parts(node.member(index).ok_or("it uses a computed aggregate constant")?)?,
                );
            }
            return Ok(parts);
        }
        let ty = lift_type(node.ty())?;
        let constant = match ty.lanes {
            None => bits(node).map(Constant::Bits).or_else(|| self.address(node)),
            Some(lanes) => vector(node, lanes),
        };
        let constant =
            constant.unwrap_or_else(|| Constant::Opaque(self.host.templates.number(node)));
        Ok(smallvec![self.function.constant(ty, constant)])
    }

    fn address(&mut self, node: Node) -> Option<Constant> {
        let is_cast =
            is_expression(node, Opcode::LLVMPtrToInt) && lift_type(node.ty()) == Ok(Type::word());
        let (base, offset) =
            self.host.module.strip_offsets(if is_cast { node.operand(0) } else { node });
        if base.is_global() {
            Some(Constant::Address(self.host.symbol(base), offset))
        } else if base != node {
            let address = bits(base)?.wrapping_add_signed(offset.into());
            Some(Constant::Bits(address % (1 << Type::word().bits())))
        } else if is_expression(node, Opcode::LLVMAdd) {
            let Constant::Address(symbol, offset) = self.address(node.operand(0))? else {
                return None;
            };
            let spare = 64 - Type::word().bits();
            let added = (node.operand(1).bits()? as i64) << spare >> spare;
            Some(Constant::Address(symbol, offset.wrapping_add(added)))
        } else {
            None
        }
    }
}

fn is_expression(node: Node, opcode: Opcode) -> bool {
    node.is_expression() && node.expression_opcode() == opcode
}

fn bits(node: Node) -> Option<u128> {
    if node.is_undefined() || node.is_zero() {
        Some(0)
    } else if is_expression(node, Opcode::LLVMIntToPtr) {
        node.operand(0).bits()
    } else {
        node.bits()
    }
}

fn vector(node: Node, lanes: u16) -> Option<Constant> {
    let lanes: Vec<u128> =
        (0..lanes).map(|lane| bits(node.member(lane.into())?)).collect::<Option<_>>()?;
    let is_uniform = lanes.iter().all(|&lane| lane == lanes[0]);
    Some(if is_uniform { Constant::Bits(lanes[0]) } else { Constant::Lanes(lanes) })
}
