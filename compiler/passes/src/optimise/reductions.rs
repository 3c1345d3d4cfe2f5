//! Adds up products without guards, and adds them up again with guards if the sum is NaN.

use autodiff_ir::flow::closure;
use autodiff_ir::induction::Scan;
use autodiff_ir::{
    Block, Builder, Flags, FloatPredicate, Function, IntOp, Math, Op, Terminator, Type, Value,
};
use rustc_hash::FxHashSet;

use super::guards::is_guarded;
use super::loop_copy::Version;
use super::overlaps::Overlaps;

#[derive(Default)]
pub struct Reductions {
    /// The sums as they are at the end of an iteration.
    totals: Vec<Value>,
    /// The products that go into nothing else.
    pub products: Vec<Value>,
}

/// The instructions of the loop that `roots` depend on.
fn slice(function: &Function, scan: &Scan, roots: impl Iterator<Item = Value>) -> FxHashSet<Value> {
    let is_inside = |value: &Value| !scan.is_invariant(*value);
    closure(roots.filter(is_inside), |it| function[it].args.iter().copied().filter(is_inside))
}

/// Primal arithmetic is strict, and may have other uses after the loop.
fn is_relaxed(op: &Op) -> bool {
    matches!(op, Op::Math(_, flags, _) if flags.has(Flags::RELAXED))
}

impl Reductions {
    /// Also notes that the loop must leave alone what the sums load.
    /// `leaving` has the values of the loop that are used after it.
    pub fn find(
        function: &Function,
        scan: &Scan,
        leaving: &[Value],
        overlaps: &mut Overlaps,
    ) -> Reductions {
        let (header, block) = (scan.frame.header, &function[scan.frame.header]);
        let is_carried_float = |&it: &Value| {
            matches!(function[it].op, Op::Phi(_)) && function[it].ty.width().is_some()
        };
        let mut totals = Vec::new();
        for phi in function.phis(header).filter(is_carried_float) {
            let Some(total) = function.incoming_from(phi, header) else { continue };
            let users = |of: Value| {
                block.body.iter().filter(|&&it| function[it].args.contains(&of)).count()
            };
            let (Op::Math(Math::Add, ..), true) =
                (&function[total].op, is_relaxed(&function[total].op))
            else {
                continue;
            };
            if !function[total].args.contains(&phi) || users(phi) != 1 || users(total) != 1 {
                continue;
            }
            let parts = slice(function, scan, [total].into_iter());
            let is_store = |it: Value| matches!(function[it].op, Op::Store(_));
            let mut can_repeat = |&part: &Value| match function[part].op {
                Op::Load(_) => overlaps.require_apart(function, scan, part, is_store).is_some(),
                Op::Get(_) => false,
                _ => true,
            };
            if block.body.iter().any(|it| parts.contains(it) && is_guarded(function, *it))
                && block.body.iter().filter(|it| parts.contains(it)).all(&mut can_repeat)
            {
                totals.push(total);
            }
        }
        let carried = function.phis(header).filter(|&phi| {
            function.incoming_from(phi, header).is_none_or(|next| !totals.contains(&next))
        });
        let effects = block.body.iter().copied().filter(|&it| function[it].op.has_effect());
        let others = effects.chain(carried).chain(block.end.args().iter().copied());
        let shared = slice(
            function,
            scan,
            others.chain(leaving.iter().copied().filter(|it| !totals.contains(it))),
        );
        // Only sums and products are sure to pass a NaN on.
        let (mut products, mut seen, mut pending) =
            (Vec::new(), FxHashSet::default(), totals.clone());
        while let Some(value) = pending.pop() {
            let spreads = matches!(
                function[value].op,
                Op::Math(Math::Add | Math::Neg | Math::Mul | Math::ChainMul, ..)
            );
            let is_own = !scan.is_invariant(value) && !shared.contains(&value);
            if spreads && is_own && is_relaxed(&function[value].op) && seen.insert(value) {
                products.extend(is_guarded(function, value).then_some(value));
                pending.extend(&function[value].args);
            }
        }
        if products.is_empty() { Reductions::default() } else { Reductions { totals, products } }
    }

    /// Puts the second try between the end of `fast` and its finish. `original` is still the loop.
    /// Returns what stands for each total from there on.
    pub fn add_retry(
        &self,
        function: &mut Function,
        original: Block,
        fast: &Version,
        preheader: Block,
    ) -> Vec<(Value, Value)> {
        if self.totals.is_empty() {
            return Vec::new();
        }
        let retry = Version::new(function, original);
        function.blocks[retry.body].body.retain(|&it| !function.values[it].op.has_effect());
        function[retry.finish].end = Terminator::Jump(fast.finish);

        let (test, again) = (function.add_block(), function.add_block());
        function[fast.body]
            .end
            .map_successors(|next| if next == fast.finish { test } else { next });
        function.rename_predecessor(retry.body, preheader, again);
        function[again].is_cold = true;
        function[again].end = Terminator::Jump(retry.body);
        let builder = &mut Builder::new(function, test);
        let (mut failed, mut results) = (builder.zero(Type::BOOL), Vec::new());
        for &total in &self.totals {
            let tries = [(test, fast.copies.get(total)), (retry.finish, retry.copies.get(total))];
            let first = builder.push(Op::Freeze, &[tries[0].1], builder.ty(total));
            let is_nan = builder.any_lane(FloatPredicate::UNORDERED, first);
            failed = builder.int(IntOp::Or, failed, is_nan);
            results.push((total, builder.function.add_phi(fast.finish, builder.ty(total), tries)));
        }
        builder.end(Terminator::Branch(failed, again, fast.finish));
        results
    }
}
