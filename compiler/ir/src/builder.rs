//! Appends instructions to a block, and folds the trivial ones away.

use crate::{
    Access, Block, Call, Callee, Cast, Constant, Flags, FloatPredicate, Function, Helper, IntOp,
    IntPredicate, Location, Math, Op, Scalar, Terminator, Type, Value, Variable, Width,
};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: Block,
    /// Given to every new instruction.
    pub location: Option<Location>,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Builder { function, block, location: None }
    }

    /// Empties a block, and has `visit` fill it again from each instruction that it had.
    pub fn rebuild(
        function: &mut Function,
        block: Block,
        mut visit: impl FnMut(&mut Builder, Value),
    ) {
        let body = std::mem::take(&mut function[block].body);
        let builder = &mut Builder::new(function, block);
        for value in body {
            builder.location = builder.function[value].location;
            visit(builder, value);
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn push(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let value = self.function.create(op, args, ty);
        self.function[value].location = self.location;
        self.place(value);
        value
    }

    /// Appends an instruction that exists already.
    pub fn place(&mut self, value: Value) {
        self.function[self.block].body.push(value);
    }

    pub fn end(&mut self, terminator: Terminator) {
        self.function[self.block].end = terminator;
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.function.zero(ty)
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.function.bits_of(value) == Some(0)
    }

    pub fn integer(&mut self, ty: Type, number: i64) -> Value {
        self.function.bits(ty, i128::from(number) as u128)
    }

    pub fn size(&mut self, number: u64) -> Value {
        self.function.bits(Type::word(), number.into())
    }

    /// A constant that the runtime takes as 64 bits on every target.
    pub fn code(&mut self, bits: u64) -> Value {
        self.function.bits(Type::I64, bits.into())
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = match ty.width() {
            Some(Width::F32) => (number as f32).to_bits().into(),
            _ => number.to_bits().into(),
        };
        self.function.bits(ty, bits)
    }

    /// The address and length of a text.
    pub fn text(&mut self, text: &str) -> [Value; 2] {
        let address = self.function.constant(Type::POINTER, Constant::Text(text.to_owned()));
        [address, self.size(text.len() as u64)]
    }

    pub fn int(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        use IntOp::*;
        let ty = self.ty(left);
        match (op, self.function.bits_of(left), self.function.bits_of(right)) {
            (Add, Some(a), Some(b)) if ty.lane_bits() <= 64 => self.function.bits(ty, a + b),
            (Mul, Some(a), Some(b)) if ty.lane_bits() <= 64 => self.function.bits(ty, a * b),
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight, _, Some(0)) => left,
            (Mul | UnsignedDiv, _, Some(1)) | (Mul | And | ShiftLeft | ShiftRight, Some(0), _) => {
                left
            }
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => right,
            _ => self.push(Op::Int(op, Flags::NONE), &[left, right], ty),
        }
    }

    /// `op` with a constant on the right.
    pub fn int_by(&mut self, op: IntOp, left: Value, right: i64) -> Value {
        let right = self.integer(self.ty(left), right);
        self.int(op, left, right)
    }

    /// Float arithmetic that rounds as written.
    pub fn math(&mut self, math: Math, args: &[Value]) -> Value {
        self.push(Op::Math(math, Flags::NONE, None), args, self.ty(args[0]))
    }

    /// Float arithmetic that the optimiser may rearrange.
    pub fn relaxed(&mut self, math: Math, args: &[Value]) -> Value {
        self.push(Op::Math(math, Flags::RELAXED, None), args, self.ty(args[0]))
    }

    /// The same float, as a constant to every derivative.
    pub fn detach(&mut self, value: Value) -> Value {
        let zero = self.zero(self.ty(value));
        self.math(Math::StraightThrough, &[zero, value])
    }

    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        self.push(Op::Math(Math::Convert, Flags::NONE, None), &[value], ty)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.ty(left).with_scalar(Scalar::Int(1));
        self.push(Op::IntCompare(predicate), &[left, right], ty)
    }

    /// Whether an integer or a pointer is zero.
    pub fn equals_zero(&mut self, value: Value) -> Value {
        let zero = self.zero(self.ty(value));
        self.compare(IntPredicate::Equal, value, zero)
    }

    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        let ty = self.ty(left).with_scalar(Scalar::Int(1));
        self.push(Op::FloatCompare(predicate), &[left, right], ty)
    }

    /// Whether any lane of a float compares with zero as `predicate` says.
    pub fn any_lane(&mut self, predicate: FloatPredicate, floats: Value) -> Value {
        let ty = self.ty(floats);
        let zero = self.zero(ty);
        let lanes = self.compare_floats(predicate, floats, zero);
        if ty.lanes.is_none() {
            return lanes;
        }
        let mask = Type::int(ty.lane_count() as u16);
        let (lanes, none) = (self.reinterpret(lanes, mask), self.zero(mask));
        self.compare(IntPredicate::NotEqual, lanes, none)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        if then == otherwise {
            return then;
        }
        self.push(Op::Select, &[condition, then, otherwise], self.ty(then))
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            value
        } else if self.is_zero(value) {
            self.zero(ty)
        } else {
            self.push(Op::Cast(cast, Flags::NONE), &[value], ty)
        }
    }

    /// The same bytes as another type, pointers included.
    pub fn reinterpret(&mut self, mut value: Value, ty: Type) -> Value {
        let from = self.ty(value);
        if from == ty {
            return value;
        }
        if from.is_pointer() {
            value = self.cast(Cast::PointerToInt, value, from.as_int());
        }
        if ty.is_pointer() {
            let address = self.cast(Cast::Bits, value, ty.as_int());
            return self.cast(Cast::IntToPointer, address, ty);
        }
        self.cast(Cast::Bits, value, ty)
    }

    /// Truncates or zero-extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        let grows = ty.bits() > self.ty(value).bits();
        self.cast(if grows { Cast::ZeroExtend } else { Cast::Truncate }, value, ty)
    }

    /// Lane `index` of a vector. A scalar is its own only lane.
    pub fn lane(&mut self, vector: Value, index: u64) -> Value {
        let ty = self.ty(vector);
        if ty.lanes.is_none() {
            return vector;
        }
        let index = self.size(index);
        self.push(Op::ExtractLane, &[vector, index], ty.lane())
    }

    /// Builds a scalar or a vector lane by lane.
    pub fn by_lane(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u64) -> Value) -> Value {
        if ty.lanes.is_none() {
            return lane(self, 0);
        }
        (0..ty.lane_count()).fold(self.zero(ty), |vector, index| {
            let (value, index) = (lane(self, index), self.size(index));
            self.push(Op::InsertLane, &[vector, value, index], ty)
        })
    }

    pub fn offset(&mut self, pointer: Value, bytes: Value) -> Value {
        if self.is_zero(bytes) {
            return pointer;
        }
        self.push(Op::Offset(Flags::NONE), &[pointer, bytes], Type::POINTER)
    }

    pub fn offset_by(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.integer(Type::word(), bytes);
        self.offset(pointer, bytes)
    }

    /// Stack memory, which goes in the entry block.
    pub fn stack(&mut self, bytes: u64, align: u64) -> Value {
        let slot = self.function.create(Op::Stack { bytes, align }, &[], Type::POINTER);
        let entry = self.function.entry;
        self.function[entry].body.insert(0, slot);
        slot
    }

    pub fn load(&mut self, access: Access, pointer: Value, ty: Type) -> Value {
        self.push(Op::Load(access), &[pointer], ty)
    }

    pub fn store(&mut self, access: Access, pointer: Value, value: Value) {
        self.push(Op::Store(access), &[pointer, value], Type::VOID);
    }

    /// Sets `bytes` at `pointer` to zero.
    pub fn clear(&mut self, access: Access, pointer: Value, bytes: Value) {
        let zero = self.zero(Type::I8);
        self.push(Op::Fill(access), &[pointer, zero, bytes], Type::VOID);
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.push(Op::Get(variable), &[], self.function.variables[variable])
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.push(Op::Set(variable), &[value], Type::VOID);
    }

    /// Calls the runtime.
    pub fn run(&mut self, helper: Helper, args: &[Value]) -> Option<Value> {
        let result = helper.result().map(Type::from);
        self.call(Callee::Runtime(helper), args, result.as_slice(), None).pop()
    }

    /// Calls a helper that has a result.
    pub fn ask(&mut self, helper: Helper, args: &[Value]) -> Value {
        self.run(helper, args).expect("the helper has a result")
    }

    /// Makes a call and returns its results.
    pub fn call(
        &mut self,
        callee: Callee,
        args: &[Value],
        results: &[Type],
        unwind: Option<Block>,
    ) -> Vec<Value> {
        let call = Call { callee, results: results.to_vec(), unwind };
        let call = self.push(Op::Call(Box::new(call)), args, Type::VOID);
        (0..).zip(results).map(|(index, &ty)| self.push(Op::Result(index), &[call], ty)).collect()
    }
}
