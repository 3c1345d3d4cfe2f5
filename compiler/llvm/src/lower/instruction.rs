//! Lowers constants, and the instructions that are neither calls nor float arithmetic.

use autodiff_ir::{Access, Cast, Constant, Op, Scalar, Type, Value};

use super::Lowerer;
use crate::api::{Node, Opcode, Place};
use crate::spelling::{self, with_flags};
use crate::{alias_tags, structs};

impl Lowerer<'_> {
    pub(super) fn constant(&mut self, constant: &Constant, ty: Type) -> Node {
        let address = match constant {
            Constant::Bits(bits) if ty.lanes.is_none() => return self.scalar(*bits, ty),
            Constant::Bits(bits) => {
                return Node::constant_vector(&vec![
                    self.scalar(*bits, ty.lane());
                    ty.lane_count() as usize
                ]);
            }
            Constant::Lanes(lanes) => {
                let lanes = lanes.iter().map(|&bits| self.scalar(bits, ty.lane()));
                return Node::constant_vector(&lanes.collect::<Vec<_>>());
            }
            Constant::Opaque(template) => {
                return self.host.templates[*template].constant_bits_as(self.ty(ty));
            }
            Constant::Address(symbol, offset) => {
                self.host.symbols[*symbol].constant_offset(*offset)
            }
            Constant::Function(function) => self.family.functions[*function],
            Constant::Text(text) => self.host.derived.text(text, || {
                let bytes = self.context.bytes(text.as_bytes());
                let variable = self.host.module.add_variable(bytes.ty());
                variable.set_name("autodiff:text");
                variable.set_initializer(bytes);
                variable.set_read_only(true);
                variable.make_internal();
                variable
            }),
        };
        if ty.is_pointer() { address } else { address.constant_to_int(self.ty(ty)) }
    }

    fn scalar(&self, bits: u128, ty: Type) -> Node {
        let integer = self.ty(ty.as_int()).constant(bits);
        match ty.scalar {
            Scalar::Pointer => integer.constant_to_pointer(self.ty(ty)),
            _ => integer.constant_bits_as(self.ty(ty)),
        }
    }

    /// Emits an instruction, and gives its value if it has one.
    pub(super) fn instruction(&mut self, value: Value) -> Option<Node> {
        let instruction = &self.source[value];
        let ty = self.ty(instruction.ty);
        let args = match instruction.op {
            Op::Phi(_) => return Some(self.cursor.phi(ty)),
            Op::Result(index) => return Some(self.results[&instruction.args[0]][index as usize]),
            _ => self.all_values(&instruction.args),
        };
        let (cursor, module) = (&self.cursor, self.host.module);
        Some(match &instruction.op {
            Op::Constant(_) | Op::Parameter(_) | Op::Phi(_) | Op::Result(_) => {
                unreachable!("these take no place among the instructions")
            }
            Op::Get(variable) => {
                let slot = self.variable(*variable);
                self.cursor.load(ty, slot)
            }
            Op::Set(variable) => {
                let slot = self.variable(*variable);
                self.cursor.store(args[0], slot)
            }
            Op::Int(op, flags) => {
                with_flags(cursor.binary(spelling::lower_int_op(*op), args[0], args[1]), *flags)
            }
            Op::Math(math, flags, template) => self.math(*math, *flags, *template, &args, ty),
            Op::IntCompare(predicate) => {
                cursor.compare(spelling::lower_int_predicate(*predicate), args[0], args[1])
            }
            Op::FloatCompare(predicate) => {
                cursor.compare_floats(spelling::lower_float_predicate(*predicate), args[0], args[1])
            }
            Op::Select => cursor.select(args[0], args[1], args[2]),
            Op::Cast(..) if args[0].ty() == ty => args[0],
            Op::Cast(cast, flags) => {
                with_flags(cursor.cast(cast_opcode(*cast), args[0], ty), *flags)
            }
            Op::Freeze => cursor.freeze(args[0]),
            Op::ByteSwap => cursor.call(module.intrinsic("llvm.bswap", &[ty]), &args, None),
            Op::ExtractLane => cursor.extract_lane(args[0], args[1]),
            Op::InsertLane => cursor.insert_lane(args[0], args[1], args[2]),
            Op::Shuffle(mask) => {
                let mask = mask.iter().map(|&lane| self.context.int(32).constant(lane.into()));
                cursor.shuffle(args[0], args[1], Node::constant_vector(&mask.collect::<Vec<_>>()))
            }
            Op::Offset(flags) => with_flags(cursor.offset(args[0], args[1]), *flags),
            Op::Stack { bytes, align } => {
                let slot = self.slots.stack(self.context.int(8).array(*bytes));
                slot.set_align((*align).max(1) as u32);
                slot
            }
            Op::Load(access) => self.accessing(cursor.load(ty, args[0]), access),
            Op::Store(access) => self.accessing(cursor.store(args[1], args[0]), access),
            Op::Copy { access, may_overlap } => self.bulk_memory(
                if *may_overlap { "llvm.memmove" } else { "llvm.memcpy" },
                &args,
                access,
            ),
            Op::Fill(access) => self.bulk_memory("llvm.memset", &args, access),
            Op::ThreadLocal(symbol) => {
                let address = module.intrinsic("llvm.threadlocal.address", &[ty]);
                cursor.call(address, &[self.host.symbols[*symbol]], None)
            }
            Op::Call(call) => {
                let results = self.call(call, &args);
                self.results.insert(value, results);
                return None;
            }
            Op::Opaque { template, effect, results } => {
                let results = self.opaque(self.host.templates[*template], *effect, &args, results);
                self.results.insert(value, results);
                return None;
            }
        })
    }

    fn accessing(&self, instruction: Node, access: &Access) -> Node {
        instruction.set_align(access.align.max(1) as u32);
        instruction.set_volatile(access.volatile);
        instruction.set_ordering(spelling::lower_ordering(access.ordering));
        self.classify(instruction, access)
    }

    fn bulk_memory(&self, name: &str, args: &[Node], access: &Access) -> Node {
        let is_overloaded = |&(index, arg): &(u32, &Node)| index != 1 || arg.ty().is_pointer();
        let overloads: Vec<_> = (0..).zip(args).filter(is_overloaded).map(|it| it.1.ty()).collect();
        let volatile = self.context.int(1).constant(access.volatile.into());
        let function = self.host.module.intrinsic(name, &overloads);
        let call = self.cursor.call(function, &[args[0], args[1], args[2], volatile], None);
        for index in (0..2).filter(|&index| args[index as usize].ty().is_pointer()) {
            call.add_attribute(
                Place::Parameter(index),
                self.context.attribute("align", access.align.max(1)),
            );
        }
        self.classify(call, access)
    }

    fn classify(&self, instruction: Node, access: &Access) -> Node {
        if let Some(class) = access.class {
            alias_tags::set_class(instruction, self.family.classes, class);
        }
        alias_tags::set_owner(instruction, access.owner);
        // An enclosing derivative needs it too.
        access.layout.into_iter().for_each(|it| structs::set_layout(instruction, it));
        instruction
    }
}

fn cast_opcode(cast: Cast) -> Opcode {
    match cast {
        Cast::Bits => Opcode::LLVMBitCast,
        Cast::Truncate => Opcode::LLVMTrunc,
        Cast::ZeroExtend => Opcode::LLVMZExt,
        Cast::SignExtend => Opcode::LLVMSExt,
        Cast::PointerToInt => Opcode::LLVMPtrToInt,
        Cast::IntToPointer => Opcode::LLVMIntToPtr,
        Cast::SignedToFloat => Opcode::LLVMSIToFP,
        Cast::UnsignedToFloat => Opcode::LLVMUIToFP,
        Cast::FloatToSigned => Opcode::LLVMFPToSI,
        Cast::FloatToUnsigned => Opcode::LLVMFPToUI,
    }
}
