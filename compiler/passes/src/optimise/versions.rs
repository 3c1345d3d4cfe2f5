//! Gives a loop of one block a faster copy, and a test before it that says when the copy is right.
//!
//! The copy needs no guard on a product with a factor that the loop does not change, if that is
//! finite and not zero, nor on those that `bounds` or `reductions` takes care of. It also merges
//! the sums into neighbouring elements, as `stencils` describes, and tells the vectoriser if its
//! iterations are independent.

use autodiff_ir::flow::{Graph, Loop, Loops};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{
    Block, Builder, FloatPredicate, Function, IntOp, Math, Op, Terminator, Type, Value, class,
};
use cranelift_entity::EntitySet;

use super::bounds::Bounds;
use super::guards::{is_guarded, unguard};
use super::loop_copy::Version;
use super::overlaps::Overlaps;
use super::reductions::Reductions;
use super::stencils::Stencil;
use crate::{Pass, Pipeline};

/// How much arithmetic may lie between a factor and the values from outside the loop.
const DEEPEST_FACTOR: u32 = 4;

/// The frame of a loop that is one block, with one way in and one way out.
pub fn frame(function: &Function, graph: &Graph, loops: &Loops, id: Loop) -> Option<Frame> {
    let [body] = loops.all[id].blocks[..] else { return None };
    Frame::find(graph, loops, id).filter(|_| matches!(function[body].end, Terminator::Branch(..)))
}

/// Returns the blocks that are now the loop. `leaves` has the values that other blocks use. A loop
/// that will not be vectorised has a cheaper way to guard products whose factors both vary.
pub fn specialise(
    function: &mut Function,
    scan: Scan,
    leaves: &EntitySet<Value>,
    is_vector: bool,
    is_reverse: bool,
    pipeline: &Pipeline,
) -> Vec<Block> {
    let Frame { preheader: before, header: body, exit: after, .. } = scan.frame;
    // A call outweighs any guard, and what it gives cannot be merged from two copies.
    if function[body].body.iter().any(|&it| matches!(function[it].op, Op::Call(_))) {
        return vec![body];
    }
    let test = function.split_edge(before, body);
    let scan = Scan { frame: Frame { preheader: test, ..scan.frame }, ..scan };

    let products = function[body].body.iter().copied().filter(|&it| is_guarded(function, it));
    let products: Vec<Value> = products.collect();
    let repeats = scan.repeats(function);
    let mut overlaps = Overlaps::default();
    let counted = |pass| repeats.filter(|_| pipeline.is_on(pass));
    let stencil =
        counted(Pass::GatherStencils).and_then(|_| Stencil::find(function, &scan, &mut overlaps));

    let builder = &mut Builder::new(function, test);
    let is_invariant = |builder: &mut Builder, product: Value| {
        let factors = builder.function[product].args.clone().into_iter();
        let mut factors = factors.filter(|_| pipeline.is_on(Pass::TestFactors));
        factors.find_map(|factor| hoist(builder, &scan, factor, DEEPEST_FACTOR))
    };
    let factors: Vec<_> = products.iter().map(|&it| (it, is_invariant(builder, it))).collect();
    let varying: Vec<Value> = factors.iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
    let bounds = counted(Pass::BoundProducts)
        .filter(|_| is_vector)
        .and_then(|_| Bounds::find(builder.function, &scan, &varying))
        .filter(|bounds| bounds.require_stable(builder.function, &scan, &mut overlaps).is_some());
    let mut tamed = bounds.as_ref().map_or_else(Vec::new, |bounds| bounds.products.clone());
    let reductions = match (counted(Pass::RetrySums), &bounds) {
        (Some(_), None) if !varying.is_empty() => {
            let values = builder.function[body].body.iter().copied();
            let leaving: Vec<Value> = values.filter(|&it| leaves.contains(it)).collect();
            Reductions::find(builder.function, &scan, &leaving, &mut overlaps)
        }
        _ => Reductions::default(),
    };
    tamed.extend(&reductions.products);
    let (mut conditions, has_factors) = (Vec::new(), varying.len() < products.len());
    for (product, factor) in factors {
        conditions.extend(factor.map(|factor| is_tame(builder, factor)));
        tamed.extend(factor.map(|_| product));
    }
    // LLVM would test this too, but once for the loop outside, and fails if that runs downwards.
    let spared = stencil.as_ref().map_or_else(Vec::new, Stencil::spared);
    let independence = counted(Pass::ProveIndependence)
        .filter(|_| is_vector && is_reverse && adds_to_adjoints(builder.function, body))
        .and_then(|_| Overlaps::for_independence(builder.function, &scan, &spared));
    let is_parallel = independence.is_some();
    independence.into_iter().for_each(|it| overlaps.extend(it));
    if let Some(repeats) = repeats.filter(|_| is_parallel || stencil.is_some() || !tamed.is_empty())
    {
        conditions.push(overlaps.check(builder, repeats));
        conditions.extend(bounds.as_ref().map(|bounds| bounds.check(builder, &scan, repeats)));
    }
    // A scalar loop tests for NaN anyway, unless no guard at all is left.
    if !is_vector && stencil.is_none() && tamed.len() < products.len() {
        conditions.clear();
    }
    let Some(is_fast) = conditions.into_iter().reduce(|a, b| builder.int(IntOp::And, a, b)) else {
        return vec![body];
    };

    pipeline.note(Pass::TestFactors, has_factors);
    pipeline.note(Pass::BoundProducts, bounds.is_some());
    pipeline.note(Pass::RetrySums, !reductions.products.is_empty());
    pipeline.note(Pass::GatherStencils, stencil.is_some());
    pipeline.note(Pass::ProveIndependence, is_parallel);
    let last_test = builder.block;
    function.rename_predecessor(body, test, last_test);
    let test = last_test;

    // The loop's own block becomes the place where the two copies meet again.
    let [mut fast, slow] = [(); 2].map(|()| Version::new(function, body));
    tamed.iter().for_each(|product| unguard(function, fast.copies.get(*product)));
    let totals = reductions.add_retry(function, body, &fast, test);
    stencil.into_iter().for_each(|stencil| stencil.merge(function, &fast, test));
    fast.copies.0.extend(totals);
    function[test].end = Terminator::Branch(is_fast, fast.body, slow.body);
    // A factor of zero is common enough for the other copy to be worth vectorising too.
    function[slow.body].is_cold = !has_factors;
    function[fast.body].is_parallel = is_parallel;
    function[body].is_unrolled = false;
    function[body].end = Terminator::Jump(after);
    function.blocks[body].body.retain(|&value| function.values[value].ty != Type::VOID);
    for value in function[body].body.clone() {
        function.set_incoming(value, [&fast, &slow].map(|it| (it.finish, it.copies.get(value))));
    }
    vec![fast.body, slow.body]
}

fn adds_to_adjoints(function: &Function, block: Block) -> bool {
    let mut ops = function[block].body.iter().map(|&value| &function[value].op);
    ops.any(|op| matches!(op, Op::Store(access) if access.class.is_some_and(class::is_shadow)))
}

/// Computes before the loop a float that the loop does not change.
fn hoist(builder: &mut Builder, scan: &Scan, value: Value, depth: u32) -> Option<Value> {
    let mut copy = builder.function[value].clone();
    if scan.is_invariant(value) {
        return copy.ty.lanes.is_none().then_some(value);
    }
    match copy.op {
        Op::Math(..) if depth > 0 => {
            for arg in &mut copy.args {
                *arg = hoist(builder, scan, *arg, depth - 1)?;
            }
            Some(builder.push(copy.op, &copy.args, copy.ty))
        }
        _ => None,
    }
}

/// Whether a float is finite and not zero: doubling changes just those. LLVM spells the plain test out
/// in a dozen integer instructions, which a short loop notices.
fn is_tame(builder: &mut Builder, factor: Value) -> Value {
    let factor = builder.push(Op::Freeze, &[factor], builder.ty(factor));
    let double = builder.math(Math::Add, &[factor, factor]);
    builder.compare_floats(FloatPredicate::LESS_OR_GREATER, double, factor)
}
