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
    Access, Affine, Block, Builder, Callee, Constant, Flags, Function, IntOp, IntPredicate, Marker,
    Op, Program, Role, Terminator, Type, Value,
};
use autodiff_passes::cleanup::substitute;
use rustc_hash::{FxHashMap, FxHashSet};

use self::destructor::{Buffer, Place, buffers};

/// An argument of the thunk that was adopted with its buffers.
pub struct Holding {
    /// Whether another argument may lead to the same memory, and change it.
    pub is_shared: bool,
    /// The calls that adopt it, and then each buffer before what that owns.
    pub calls: Vec<Value>,
}

/// What an analysis with all its buffers adopted has shown of an argument.
pub struct Usage {
    /// Whether each buffer is touched. Another thread may be changing one that is not, behind a lock.
    pub buffers: Vec<bool>,
    /// The offsets and types of fields that nothing writes. Each is then loaded only once, which LLVM could
    /// not know to be right.
    pub fixed: Vec<(i64, Type)>,
}

/// Without `usages`, only what a `&mut` leads to is adopted, and none of its buffers. An argument that they
/// do not cover has all its buffers adopted.
pub fn expand(
    program: &mut dyn Program,
    function: &mut Function,
    usages: Option<&[Usage]>,
) -> Vec<Holding> {
    let is_hold = |function: &Function, it: Value| function[it].op.marker() == Some(Marker::Hold);
    if !function.values.keys().any(|it| is_hold(function, it)) {
        return Vec::new();
    }
    let (mut holdings, mut answers) = (Vec::new(), FxHashMap::default());
    let mut loaded = FxHashMap::<(Affine, Type), Value>::default();
    // No analysis has seen what is written on the way of a panic.
    let returning = Graph::returning(function);
    for block in Graph::whole(function).order {
        let (end, mut last) = (function[block].end.clone(), block);
        Builder::rebuild(function, block, |builder, value| match builder.function.parts(value) {
            (Op::Result(_), &[call]) if let Some(&answer) = answers.get(&call) => {
                let usage = usages.and_then(|it| it.get(holdings.len() - 1));
                for &(offset, ty) in usage.into_iter().flat_map(|it| &it.fixed) {
                    let address = Affine::term(Some(value), 1).plus(&Affine::term(None, offset), 1);
                    loaded.insert((address, ty), load(builder, answer, offset, ty));
                }
                answers.insert(value, answer);
            }
            (Op::Load(access), &[address])
                if access.is_plain()
                    && returning.contains(block)
                    && let Some(&same) =
                        loaded.get(&(Affine::of(builder.function, address), builder.ty(value))) =>
            {
                answers.insert(value, same);
            }
            (_, &[memory, bytes, drop, kind]) if is_hold(builder.function, value) => {
                let kind = builder.function.bits_of(kind).map_or(SHARED, |it| it as u8);
                let mut holding = Holding { is_shared: kind == SHARED, calls: Vec::new() };
                let mut answer = memory;
                if usages.is_some() || kind == EXCLUSIVE {
                    let mut owned = usages
                        .and_then(|_| owned(program, builder.function, drop))
                        .unwrap_or_default();
                    if let Some(usage) = usages.and_then(|it| it.get(holdings.len())) {
                        keep_used(&mut owned, &mut usage.buffers.iter());
                    }
                    answer = holding.adopt(builder, memory, bytes);
                    holding.declare(builder, [memory, answer], bytes, &owned);
                }
                answers.insert(value, answer);
                holdings.push(holding);
                last = builder.block;
            }
            _ => builder.place(value),
        });
        if last != block {
            function[last].end = end;
            function
                .all_successors(last)
                .into_iter()
                .for_each(|it| function.rename_predecessor(it, block, last));
        }
    }
    let blocks = Graph::whole(function).order;
    substitute(function, &blocks, &answers);
    if !loaded.is_empty() {
        substitute(
            function,
            &blocks,
            &carriers(function, &blocks, &loaded.into_values().collect()),
        );
    }
    holdings
}

fn owned(program: &mut dyn Program, function: &Function, drop: Value) -> Option<Vec<Buffer>> {
    let Op::Constant(Constant::Address(drop, 0)) = function[drop].op else { return None };
    let body = (program.role(drop) == Role::Defined).then(|| program.body(drop))?.ok()?;
    Some(buffers(program, &body))
}

/// The phis that only hand on one of the `fixed` values, as where LLVM has carried a field round a loop.
fn carriers(
    function: &Function,
    blocks: &[Block],
    fixed: &FxHashSet<Value>,
) -> FxHashMap<Value, Value> {
    let (mut found, phis) =
        (FxHashMap::default(), Vec::from_iter(blocks.iter().flat_map(|&it| function.phis(it))));
    let source =
        |found: &FxHashMap<Value, Value>, arg: &Value| fixed.get(arg).or(found.get(arg)).copied();
    for &phi in &phis {
        let first = function[phi].args.iter().find_map(|arg| source(&found, arg));
        found.extend(first.map(|it| (phi, it)));
    }
    while let Some(phi) = phis.iter().find(|&phi| {
        found.get(phi).is_some_and(|&it| {
            function[*phi].args.iter().any(|arg| source(&found, arg) != Some(it))
        })
    }) {
        found.remove(phi);
    }
    found
}

fn keep_used(buffers: &mut Vec<Buffer>, is_used: &mut std::slice::Iter<bool>) {
    buffers.retain_mut(|buffer| {
        let keeps = is_used.next() == Some(&true);
        keep_used(&mut buffer.within, is_used);
        buffer.length = buffer.length.filter(|_| !buffer.within.is_empty());
        keeps
    });
}

/// The value may be packed.
fn load(builder: &mut Builder, value: Value, offset: i64, ty: Type) -> Value {
    let field = builder.offset_by(value, offset);
    builder.load(Access::aligned(1), field, ty)
}

impl Holding {
    fn adopt(&mut self, builder: &mut Builder, memory: Value, bytes: Value) -> Value {
        let adopted =
            builder.call(Callee::Marker(Marker::Adopt), &[memory, bytes], &[Type::POINTER], None)
                [0];
        self.calls.push(builder.function[adopted].args[0]);
        adopted
    }

    /// Declares every pointer in a value, which lies at `memory` and has been `adopted`.
    fn declare(
        &mut self,
        builder: &mut Builder,
        [memory, adopted]: [Value; 2],
        bytes: Value,
        owned: &[Buffer],
    ) {
        let declare_constant = |builder: &mut Builder, start: i64, end: Value| {
            let args = [builder.offset_by(adopted, start), builder.int_by(IntOp::Add, end, -start)];
            if !builder.is_zero(args[1]) {
                builder.call(Callee::Marker(Marker::Constant), &args, &[], None);
            }
        };
        let mut start = 0;
        for buffer in owned {
            let link = [
                builder.offset_by(adopted, buffer.place.pointer),
                self.adopt_buffer(builder, memory, buffer),
            ];
            builder.call(Callee::Marker(Marker::Link), &link, &[], None);
            let end = builder.size(buffer.place.pointer as u64);
            declare_constant(builder, start, end);
            start = buffer.place.pointer + Type::POINTER.bytes() as i64;
        }
        declare_constant(builder, start, bytes);
    }

    fn adopt_buffer(&mut self, builder: &mut Builder, owner: Value, buffer: &Buffer) -> Value {
        let Place { pointer, capacity, item_bytes } = buffer.place;
        let (memory, item) =
            (load(builder, owner, pointer, Type::POINTER), builder.size(item_bytes as u64));
        let bytes = capacity.map_or(item, |at| {
            let count = load(builder, owner, at, Type::word());
            builder.int_by(IntOp::Mul, count, item_bytes)
        });
        let adopted = self.adopt(builder, memory, bytes);
        let Some(length) = buffer.length else {
            self.declare(builder, [memory, adopted], bytes, &buffer.within);
            return adopted;
        };
        let length = load(builder, owner, length, Type::word());
        for_each(builder, length, |builder, index| {
            let offset = builder.push(
                Op::Int(IntOp::Mul, Flags::NO_UNSIGNED_WRAP),
                &[index, item],
                Type::word(),
            );
            let places = [memory, adopted].map(|it| builder.offset(it, offset));
            self.declare(builder, places, item, &buffer.within);
        });
        adopted
    }
}

/// Writes a loop over the numbers below `count`.
fn for_each(builder: &mut Builder, count: Value, body: impl FnOnce(&mut Builder, Value)) {
    let (before, [header, after]) = (builder.block, [(); 2].map(|()| builder.function.add_block()));
    let (is_empty, zero) = (builder.equals_zero(count), builder.size(0));
    builder.end(Terminator::Branch(is_empty, after, header));
    builder.block = header;
    let index = builder.function.add_phi(header, Type::word(), []);
    body(builder, index);
    let next = builder.int_by(IntOp::Add, index, 1);
    let is_done = builder.compare(IntPredicate::Equal, next, count);
    builder.end(Terminator::Branch(is_done, after, header));
    builder.function.set_incoming(index, [(before, zero), (builder.block, next)]);
    builder.block = after;
}
