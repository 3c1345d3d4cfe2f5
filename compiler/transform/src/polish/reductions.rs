//! Adds up products without guards, and adds them up again with guards if the sum is NaN.

use autodiff_ir::induction::Scan;
use autodiff_ir::{
    Block, Builder, Flags, FloatPredicate, Function, IntOp, Math, Op, Terminator, Type, Value,
    Variable,
};
use rustc_hash::FxHashSet;

use super::any_lane;
use super::guards::is_guarded;
use super::overlaps::Overlaps;
use super::versions::Version;

#[derive(Default)]
pub struct Reductions {
    /// The instructions that set the sums.
    sets: Vec<(Variable, Value)>,
    /// The products that go into nothing else.
    pub products: Vec<Value>,
}

/// The instructions of the loop that `roots` depend on.
fn slice(function: &Function, scan: &Scan, roots: impl Iterator<Item = Value>) -> FxHashSet<Value> {
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(roots));
    while let Some(value) = pending.pop() {
        if !scan.is_invariant(value) && found.insert(value) {
            pending.extend(&function[value].args);
        }
    }
    found
}

/// Primal arithmetic is strict, and may have other uses after the loop.
fn is_relaxed(op: &Op) -> bool {
    matches!(op, Op::Math(_, flags, _) if flags.has(Flags::RELAXED))
}

impl Reductions {
    /// Also notes that the loop must leave alone what the sums load.
    pub fn find(function: &Function, scan: &Scan, overlaps: &mut Overlaps) -> Reductions {
        let block = &function[scan.frame.header];
        let mut sets = Vec::new();
        for &set in &block.body {
            let Op::Set(variable) = function[set].op else { continue };
            let sum = &function[function[set].args[0]];
            let (Op::Math(Math::Add, ..), &[before, amount]) = (&sum.op, &sum.args[..]) else {
                continue;
            };
            let touches =
                |it: &&Value| [Op::Get(variable), Op::Set(variable)].contains(&function[**it].op);
            let parts = slice(function, scan, [amount].into_iter());
            let is_store = |it: Value| matches!(function[it].op, Op::Store(_));
            let mut can_repeat = |&part: &Value| match function[part].op {
                Op::Load(_) => overlaps.require_apart(function, scan, part, is_store).is_some(),
                Op::Get(_) => false,
                _ => true,
            };
            if function[before].op == Op::Get(variable)
                && block.body.iter().filter(touches).count() == 2
                && block.body.iter().any(|it| parts.contains(it) && is_guarded(function, *it))
                && block.body.iter().filter(|it| parts.contains(it)).all(&mut can_repeat)
            {
                sets.push((variable, set));
            }
        }
        let is_sum = |value: &Value| sets.iter().any(|set| set.1 == *value);
        let others =
            block.body.iter().copied().filter(|it| function[*it].op.has_effect() && !is_sum(it));
        let shared = slice(function, scan, others.chain(block.end.args().iter().copied()));
        // Only sums and products are sure to pass a NaN on.
        let (mut products, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<Value> = sets.iter().map(|set| function[set.1].args[0]).collect();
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
        if products.is_empty() { Reductions::default() } else { Reductions { sets, products } }
    }

    /// Puts the second try between the end of `fast` and its finish. `original` is still the loop.
    pub fn add_retry(
        &self,
        function: &mut Function,
        original: Block,
        fast: &Version,
        preheader: Block,
    ) {
        if self.sets.is_empty() {
            return;
        }
        let retry = Version::new(function, original);
        let is_sum = |value: &Value| self.sets.iter().any(|set| retry.copies[&set.1] == *value);
        let stays = |value: &Value| is_sum(value) || !function.values[*value].op.has_effect();
        function.blocks[retry.body].body.retain(stays);
        function[retry.finish].end = Terminator::Jump(fast.finish);

        let (test, reset) = (function.add_block(), function.add_block());
        function[fast.body]
            .end
            .map_successors(|next| if next == fast.finish { test } else { next });
        function.rename_predecessor(retry.body, preheader, reset);
        function[reset].is_cold = true;
        function[reset].end = Terminator::Jump(retry.body);
        let builder = &mut Builder::new(function, test);
        let mut failed = builder.zero(Type::BOOL);
        for &(variable, _) in &self.sets {
            let before = Builder::new(builder.function, preheader).get(variable);
            Builder::new(builder.function, reset).set(variable, before);
            let sum = builder.get(variable);
            let is_nan = any_lane(builder, FloatPredicate::UNORDERED, sum);
            failed = builder.int(IntOp::Or, failed, is_nan);
        }
        builder.end(Terminator::Branch(failed, reset, fast.finish));
    }
}
