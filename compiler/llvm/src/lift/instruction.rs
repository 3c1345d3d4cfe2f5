//! Lifts the instructions that are neither calls nor control flow.

use std::ops::Range;

use autodiff_ir::{
    Access, Cast, Effect, Flags, FloatPredicate, Instruction, IntOp, Math, Op, Type, Value,
};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::alias_tags;
use crate::api::{AtomicOp, Node, Opcode};
use crate::known::{gets_hash_keys, is_bookkeeping, is_errno, is_in_float_method};
use crate::layout::{flatten, lift_type, part_offsets};
use crate::{spelling, structs};

impl Lifter<'_> {
    pub(super) fn instruction(&mut self, node: Node) -> Lifted {
        use Opcode::*;
        let op = match node.opcode() {
            LLVMCall => return self.call(node, None),
            LLVMAlloca => return self.stack(node),
            LLVMLoad if gets_hash_keys(node) => return self.opaque(node, Effect::Barrier),
            LLVMLoad => return self.load(node),
            LLVMStore | LLVMAtomicCmpXchg if is_atomic(node) && is_bookkeeping(node) => {
                return self.opaque(node, Effect::Barrier);
            }
            LLVMStore => return self.store(node),
            LLVMGetElementPtr => return Ok(smallvec![self.address_of_element(node)?]),
            LLVMExtractValue => return Ok(self.parts(node.operand(0))?[member_range(node)?].into()),
            LLVMInsertValue => {
                let mut parts = self.parts(node.operand(0))?;
                parts[member_range(node)?].copy_from_slice(&self.parts(node.operand(1))?);
                return Ok(parts);
            }
            LLVMSelect if let Some(clamped) = self.clamp(node)? => return Ok(smallvec![clamped]),
            LLVMSelect => {
                let condition = self.operand(node, 0)?;
                let pairs =
                    self.parts(node.operand(1))?.into_iter().zip(self.parts(node.operand(2))?);
                return Ok(pairs.map(|(a, b)| self.at().select(condition, a, b)).collect());
            }
            LLVMFreeze => {
                let parts = self.parts(node.operand(0))?.into_iter();
                return Ok(parts.map(|part| self.same_type(Op::Freeze, &[part])).collect());
            }
            LLVMBitCast | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr => {
                return self.reinterpret(node);
            }
            LLVMExtractElement => Op::ExtractLane,
            LLVMInsertElement => Op::InsertLane,
            LLVMShuffleVector => Op::Shuffle(shuffle_mask(node)),
            LLVMICmp => Op::IntCompare(spelling::lift_int_predicate(node.int_predicate())),
            LLVMFence => return self.opaque(node, Effect::Barrier),
            LLVMAtomicCmpXchg => return self.opaque(node, Effect::CompareSwap),
            LLVMAtomicRMW => return self.opaque(node, atomic_effect(node)),
            opcode => match arithmetic(node) {
                Some(op) => op,
                None if matches!(opcode, LLVMFCmp | LLVMFPToSI | LLVMFPToUI) => {
                    return self.opaque(node, Effect::Discrete);
                }
                None if opcode == LLVMVAArg => return self.opaque(node, Effect::Unknown),
                None => return self.opaque(node, Effect::Pure),
            },
        };
        let (args, ty) = (self.operands(node)?, lift_type(node.ty())?);
        Ok(smallvec![self.at().push(op, &args, ty)])
    }

    /// An instruction whose result has the type of its first argument.
    pub(super) fn same_type(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = self.ty(args[0]);
        self.at().push(op, args, ty)
    }

    /// One half of std's `clamp`, as the `min` or `max` that it is. Any other choice between two
    /// floats is the user's, and has the slope of the side that it takes.
    fn clamp(&mut self, select: Node) -> Lifted<Option<Value>> {
        let test = select.operand(0);
        if !select.ty().is_float()
            || !test.is(Opcode::LLVMFCmp)
            || !is_in_float_method(test, "clamp")
        {
            return Ok(None);
        }
        let [a, b] = [self.operand(test, 0)?, self.operand(test, 1)?];
        let sides = [self.operand(select, 1)?, self.operand(select, 2)?];
        if sides != [a, b] && sides != [b, a] {
            return Ok(None);
        }
        let predicate = FloatPredicate(test.float_predicate() as u8);
        let taken = |outcome| sides[usize::from(!predicate.holds_if(outcome))];
        let extremum = if taken(FloatPredicate::GREATER) == a { Math::Max } else { Math::Min };
        let order = if taken(FloatPredicate::EQUAL) == a { [a, b] } else { [b, a] };
        let mut at = self.at();
        let constant = at.detach(a);
        let holds = at.compare_floats(predicate, constant, b);
        let parts = [at.math(extremum, &order), at.select(holds, sides[0], sides[1])];
        Ok(Some(at.math(Math::StraightThrough, &parts)))
    }

    fn reinterpret(&mut self, node: Node) -> Lifted {
        let (value, ty) = (self.operand(node, 0)?, lift_type(node.ty())?);
        let from = self.ty(value);
        // A fence around an integer leaves a cast there and back.
        if let Instruction { op: Op::Cast(Cast::Bits, _), args, .. } = &self.function[value]
            && self.ty(args[0]) == ty
        {
            return Ok(smallvec![args[0]]);
        }
        let mut at = self.at();
        Ok(smallvec![match (from.is_pointer(), ty.is_pointer()) {
            (true, false) => {
                let address = at.reinterpret(value, from.as_int());
                at.resize(address, ty)
            }
            (false, true) => {
                let address = at.resize(value, ty.as_int());
                at.reinterpret(address, ty)
            }
            _ => at.reinterpret(value, ty),
        }])
    }

    fn stack(&mut self, node: Node) -> Lifted {
        let count = node.operand(0).bits().ok_or("it reserves a varying amount of stack")?;
        let bytes = self.host.module.target().size_of(node.allocated_type()) * count as u64;
        Ok(smallvec![self.at().stack(bytes, node.align().into())])
    }

    fn load(&mut self, node: Node) -> Lifted {
        let pointer = self.operand(node, 0)?;
        let offsets = part_offsets(self.host.module.target(), node.ty());
        let mut at = self.at();
        let parts = flatten(node.ty())?.into_iter().zip(offsets).map(|(ty, offset)| {
            let address = at.offset_by(pointer, offset as i64);
            at.load(access(node, offset), address, ty)
        });
        Ok(parts.collect())
    }

    fn store(&mut self, node: Node) -> Lifted {
        let (parts, pointer) = (self.parts(node.operand(0))?, self.operand(node, 1)?);
        let offsets = part_offsets(self.host.module.target(), node.operand(0).ty());
        let mut at = self.at();
        for (part, offset) in parts.into_iter().zip(offsets) {
            let address = at.offset_by(pointer, offset as i64);
            at.store(access(node, offset), address, part);
        }
        Ok(Parts::new())
    }

    fn address_of_element(&mut self, node: Node) -> Lifted<Value> {
        let (operands, ty) = (self.operands(node)?, lift_type(node.ty())?);
        if ty.lanes.is_none() {
            return Ok(self.index_into(node, &operands));
        }
        let mut lanes = Vec::new();
        for lane in 0..ty.lane_count() {
            let pick = |&operand: &Value| match self.function.bits_of(operand) {
                Some(bits) => self.function.bits(self.ty(operand).lane(), bits),
                None => self.at().lane(operand, lane),
            };
            let operands: Vec<Value> = operands.iter().map(pick).collect();
            lanes.push(self.index_into(node, &operands));
        }
        Ok(self.at().by_lane(ty, |_, lane| lanes[lane as usize]))
    }

    /// One offset for each varying index and each run of constant ones, in the order given, since
    /// that is the order in which the flags hold.
    fn index_into(&mut self, node: Node, operands: &[Value]) -> Value {
        let target = self.host.module.target();
        let flags = spelling::lift_offset_flags(node.offset_flags());
        let wrapping = Flags(flags.0 & !Flags::EXACT.0);
        let advance = |lifter: &mut Self, pointer: Value, bytes: Value| match lifter
            .function
            .bits_of(bytes)
        {
            Some(0) => pointer,
            _ => lifter.same_type(Op::Offset(flags), &[pointer, bytes]),
        };
        let (mut pointer, mut constant, mut ty) = (operands[0], 0i64, node.indexed_type());
        for (position, &index) in operands[1..].iter().enumerate() {
            let known = self.function.signed_of(index);
            if position > 0 && ty.is_struct() {
                let field = known.expect("a field is chosen by a constant") as u32;
                constant = constant.wrapping_add(target.field_offset(ty, field) as i64);
                ty = ty.field(field);
                continue;
            }
            ty = if position > 0 { ty.element() } else { ty };
            let stride = target.size_of(ty);
            if let Some(index) = known {
                constant = constant.wrapping_add(index.wrapping_mul(stride as i64));
            } else if stride != 0 {
                let before = self.at().integer(Type::word(), std::mem::take(&mut constant));
                pointer = advance(self, pointer, before);
                let is_narrow = self.ty(index).bits() < Type::word().bits();
                let cast = if is_narrow { Cast::SignExtend } else { Cast::Truncate };
                let mut bytes = self.at().cast(cast, index, Type::word());
                if stride != 1 {
                    let stride = self.at().size(stride);
                    bytes = self.same_type(Op::Int(IntOp::Mul, wrapping), &[bytes, stride]);
                }
                pointer = advance(self, pointer, bytes);
            }
        }
        let rest = self.at().integer(Type::word(), constant);
        advance(self, pointer, rest)
    }
}

/// The operation for integer arithmetic, and for that on `f32` and `f64`.
fn arithmetic(node: Node) -> Option<Op> {
    use Opcode::*;
    let opcode = node.opcode();
    if let Some(op) = spelling::lift_int_op(opcode) {
        return Some(Op::Int(op, spelling::lift_flags(node)));
    }
    let (takes_floats, gives_floats) = (node.operand(0).ty().is_float(), node.ty().is_float());
    let cast = |cast| Some(Op::Cast(cast, spelling::lift_flags(node)));
    let math = match opcode {
        LLVMTrunc => return cast(Cast::Truncate),
        LLVMZExt => return cast(Cast::ZeroExtend),
        LLVMSExt => return cast(Cast::SignExtend),
        LLVMSIToFP if gives_floats => return cast(Cast::SignedToFloat),
        LLVMUIToFP if gives_floats => return cast(Cast::UnsignedToFloat),
        LLVMFPToSI if takes_floats => return cast(Cast::FloatToSigned),
        LLVMFPToUI if takes_floats => return cast(Cast::FloatToUnsigned),
        LLVMFCmp if takes_floats => {
            return Some(Op::FloatCompare(FloatPredicate(node.float_predicate() as u8)));
        }
        LLVMFAdd => Math::Add,
        LLVMFSub => Math::Sub,
        LLVMFMul => Math::Mul,
        LLVMFDiv => Math::Div,
        LLVMFRem => Math::Rem,
        LLVMFNeg => Math::Neg,
        LLVMFPExt | LLVMFPTrunc => Math::Convert,
        _ => return None,
    };
    (takes_floats && gives_floats).then(|| Op::Math(math, spelling::lift_flags(node), None))
}

/// The parts of the aggregate that an `extractvalue` or an `insertvalue` is about.
fn member_range(node: Node) -> Lifted<Range<usize>> {
    let (mut ty, mut start) = (node.operand(0).ty(), 0);
    for index in node.indices() {
        let members = ty.members().expect("only aggregates are indexed");
        for &earlier in &members[..index as usize] {
            start += flatten(earlier)?.len();
        }
        ty = members[index as usize];
    }
    Ok(start..start + flatten(ty)?.len())
}

/// An undefined lane comes from a constant operand if there is one, so that it carries nothing.
fn shuffle_mask(node: Node) -> Vec<u32> {
    let right = node.operand(1);
    let anything = if right.is_constant() { right.ty().lane_count() } else { 0 };
    (0..node.mask_length()).map(|lane| u32::try_from(node.mask(lane)).unwrap_or(anything)).collect()
}

/// How a load or a store accesses its part at `offset`.
fn access(node: Node, offset: u64) -> Access {
    Access {
        align: 1 << (u64::from(node.align()) | offset).trailing_zeros(),
        volatile: node.is_volatile() || is_errno(node.operand(0)),
        ordering: node.ordering() as u8,
        class: None,
        owner: alias_tags::owner(node),
        layout: structs::layout(node).filter(|_| offset == 0),
    }
}

fn atomic_effect(node: Node) -> Effect {
    match node.atomic_op() {
        AtomicOp::LLVMAtomicRMWBinOpXchg => Effect::Swap,
        _ if lift_type(node.ty()).is_ok_and(Type::is_int) => Effect::Update,
        _ => Effect::Unknown,
    }
}

fn is_atomic(write: Node) -> bool {
    write.is(Opcode::LLVMAtomicCmpXchg) || access(write, 0).ordering != 0
}
