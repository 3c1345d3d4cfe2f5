//! Tells apart the buffers of a `Const` argument whose type does not list them.
//!
//! Foreign memory is one object. So once a solver writes its scratch, its data seems active too, and
//! overwritten. But the argument's destructor shows which vectors and boxes it owns, and no two of those
//! overlap. The analysis then runs again with each of them adopted. That result is used only if it shows
//! that no other pointer can lead to what is written, which `isolation` checks.
//!
//! This spells out the marker `hold` with those that the library uses for a type that lists its buffers.

mod destructor;

use autodiff_ir::codes::holding::{EXCLUSIVE, SHARED};
use autodiff_ir::flow::Graph;
use autodiff_ir::{
    Access, Builder, Callee, Constant, Function, IntOp, Marker, Op, Program, Role, Type, Value,
};
use autodiff_passes::cleanup::substitute;
use rustc_hash::FxHashMap;

use self::destructor::{Buffer, buffers};

/// An argument of the thunk that was adopted with its buffers.
pub struct Holding {
    /// Whether another argument may lead to the same memory, and change it.
    pub is_shared: bool,
    /// The calls that adopt it and them.
    pub calls: Vec<Value>,
}

/// Unless it `looks_inside`, only what a `&mut` leads to is adopted, and none of its buffers.
pub fn expand(
    program: &mut dyn Program,
    function: &mut Function,
    looks_inside: bool,
) -> Vec<Holding> {
    let is_hold = |function: &Function, it: Value| function[it].op.marker() == Some(Marker::Hold);
    if !function.values.keys().any(|it| is_hold(function, it)) {
        return Vec::new();
    }
    let (mut holdings, mut answers) = (Vec::new(), FxHashMap::default());
    let blocks = Graph::whole(function).order;
    for &block in &blocks {
        Builder::rebuild(function, block, |builder, value| match builder.function.parts(value) {
            (Op::Result(_), &[call]) if let Some(&answer) = answers.get(&call) => {
                answers.insert(value, answer);
            }
            (_, &[memory, bytes, drop, kind]) if is_hold(builder.function, value) => {
                let kind = builder.function.bits_of(kind).map_or(SHARED, |it| it as u8);
                let mut holding = Holding { is_shared: kind == SHARED, calls: Vec::new() };
                let answer = if looks_inside || kind == EXCLUSIVE {
                    let owned =
                        looks_inside.then(|| owned(program, builder.function, drop)).flatten();
                    holding.adopt(builder, memory, bytes, &owned.unwrap_or_default())
                } else {
                    memory
                };
                answers.insert(value, answer);
                holdings.push(holding);
            }
            _ => builder.place(value),
        });
    }
    substitute(function, &blocks, &answers);
    holdings
}

fn owned(program: &mut dyn Program, function: &Function, drop: Value) -> Option<Vec<Buffer>> {
    let Op::Constant(Constant::Address(drop, 0)) = function[drop].op else { return None };
    let body = (program.role(drop) == Role::Defined).then(|| program.body(drop))?.ok()?;
    Some(buffers(program, &body))
}

impl Holding {
    fn adopt(
        &mut self,
        builder: &mut Builder,
        memory: Value,
        bytes: Value,
        owned: &[Buffer],
    ) -> Value {
        let adopted =
            builder.call(Callee::Marker(Marker::Adopt), &[memory, bytes], &[Type::POINTER], None)
                [0];
        self.calls.push(builder.function[adopted].args[0]);
        let declare_constant = |builder: &mut Builder, start: i64, end: Value| {
            let args = [builder.offset_by(adopted, start), builder.int_by(IntOp::Add, end, -start)];
            if !builder.is_zero(args[1]) {
                builder.call(Callee::Marker(Marker::Constant), &args, &[], None);
            }
        };
        let (word, mut start) = (Type::word(), 0);
        for buffer in owned {
            let mut read = |offset: i64, ty: Type| {
                let field = builder.offset_by(memory, offset);
                builder.load(Access::aligned(1), field, ty)
            };
            let (pointer, count) =
                (read(buffer.pointer, Type::POINTER), buffer.capacity.map(|it| read(it, word)));
            let count = count.unwrap_or_else(|| builder.size(1));
            let room = builder.int_by(IntOp::Mul, count, buffer.item_bytes);
            let link = [
                builder.offset_by(adopted, buffer.pointer),
                self.adopt(builder, pointer, room, &[]),
            ];
            builder.call(Callee::Marker(Marker::Link), &link, &[], None);
            let end = builder.size(buffer.pointer as u64);
            declare_constant(builder, start, end);
            start = buffer.pointer + word.bytes() as i64;
        }
        declare_constant(builder, start, bytes);
        adopted
    }
}
