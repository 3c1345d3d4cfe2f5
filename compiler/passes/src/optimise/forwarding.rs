//! Simplifies the reverse of `a[i] += b`, which takes an adjoint only to add it straight back.

use autodiff_ir::{Affine, Block, Function, Math, Op, Value, class};
use rustc_hash::FxHashSet;

/// The last store to each class of shadow, if it left a zero behind a load.
struct Taken {
    class: u32,
    address: Affine,
    adjoint: Value,
    clearing: Value,
}

pub fn run(function: &mut Function, block: Block) -> bool {
    let body = function[block].body.clone();
    let (mut taken, mut needless) = (Vec::<Taken>::new(), Vec::new());
    for (position, &value) in body.iter().enumerate() {
        let instruction = &function[value];
        let (Op::Load(access) | Op::Store(access)) = instruction.op else {
            if instruction.op.has_effect() && !matches!(instruction.op, Op::Set(_)) {
                taken.clear();
            }
            continue;
        };
        let Some(class) = access.class.filter(|&it| class::is_shadow(it)) else {
            taken.retain(|_| access.class.is_some());
            continue;
        };
        let earlier = taken.iter().position(|it| it.class == class).map(|at| taken.swap_remove(at));
        let address = Affine::of(function, instruction.args[0]);
        let is_store_here = |it: Value, of: &dyn Fn(Value) -> bool| {
            function[it].op == Op::Store(access)
                && function[it].args[0] == instruction.args[0]
                && of(function[it].args[1])
        };
        match (&instruction.op, earlier, &body[position + 1..]) {
            (Op::Load(_), Some(earlier), &[sum, store, ..])
                if earlier.address == address
                    && matches!(function[sum].op, Op::Math(Math::Add, ..))
                    && function[sum].args[..] == [value, earlier.adjoint]
                    && is_store_here(store, &|stored| stored == sum) =>
            {
                needless.extend([earlier.clearing, store]);
            }
            (Op::Store(_), ..)
                if position > 0 && function.bits_of(instruction.args[1]) == Some(0) =>
            {
                let load = body[position - 1];
                let is_take = function[load].op == Op::Load(access)
                    && function[load].args[0] == instruction.args[0]
                    && function[load].ty == function[instruction.args[1]].ty;
                taken.extend(is_take.then_some(Taken {
                    class,
                    address,
                    adjoint: load,
                    clearing: value,
                }));
            }
            _ => {}
        }
    }
    let needless = FxHashSet::from_iter(needless);
    function[block].body.retain(|value| !needless.contains(value));
    !needless.is_empty()
}
