//! Guards many products with one test, in code that will not be vectorised.
//!
//! A product differs from its guarded form only by being NaN, and NaN spreads through sums and
//! products. So a whole expression is computed plainly, and again with guards only if one of its
//! results is NaN. Whatever uses those results, or must stay behind something that does, waits for
//! the test.

use std::collections::VecDeque;

use autodiff_ir::{
    Block, Builder, FloatPredicate, Function, IntOp, Math, Op, Remap, Terminator, Type, Value,
    Variable,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::guards::{is_guarded, unguard};

/// More instructions than this never wait for one test, so that their values stay in registers.
const MOST_WAITING: usize = 96;

pub fn speculate(function: &mut Function, blocks: &[Block]) -> bool {
    let (mut uses, mut stored) = (SecondaryMap::<Value, u32>::new(), EntitySet::new());
    for block in autodiff_ir::flow::Graph::whole(function).order {
        function.operands(block).for_each(|operand| uses[operand] += 1);
        for instruction in function[block].body.iter().map(|&value| &function[value]) {
            if let Op::Store(_) | Op::Set(_) = instruction.op {
                stored.extend(instruction.args.last().copied());
            }
        }
    }
    let has_guard =
        |block: &Block| function[*block].body.iter().any(|&it| is_guarded(function, it));
    let guarded: Vec<Block> = blocks.iter().copied().filter(has_guard).collect();
    for &block in &guarded {
        let old = std::mem::take(&mut function[block]);
        let (builder, pending) = (Builder::new(function, block), Pending::default());
        let mut schedule = Schedule { builder, uses: &uses, stored: &stored, pending };
        old.body.into_iter().for_each(|value| schedule.add(value));
        schedule.test();
        let last = schedule.builder.block;
        function.hand_over(old.end, block, last);
    }
    !guarded.is_empty()
}

/// What one test will cover.
#[derive(Default)]
struct Pending {
    /// The unguarded products and the arithmetic that follows from them, in order.
    expression: Vec<Value>,
    in_expression: EntitySet<Value>,
    waiting: Vec<Value>,
    is_waiting: FxHashSet<Value>,
    /// What the waiting instructions touch, and whether they write it. No class is any memory.
    memory: Vec<(Option<u32>, bool)>,
    variables: Vec<Variable>,
}

struct Schedule<'a> {
    builder: Builder<'a>,
    uses: &'a SecondaryMap<Value, u32>,
    stored: &'a EntitySet<Value>,
    pending: Pending,
}

/// The memory that an instruction touches, and whether it may write it.
fn memory_of(op: &Op) -> Option<(Option<u32>, bool)> {
    match op {
        Op::Load(access) => Some((access.class, !access.is_plain())),
        Op::Store(access) | Op::Fill(access) => Some((access.class, true)),
        Op::Set(_) => None,
        op => op.has_effect().then_some((None, true)),
    }
}

impl Schedule<'_> {
    fn add(&mut self, value: Value) {
        let (function, pending) = (&*self.builder.function, &mut self.pending);
        let instruction = &function[value];
        let follows_waiting = instruction.args.iter().any(|arg| pending.is_waiting.contains(arg));
        let is_product = is_guarded(function, value);
        let is_call = matches!(instruction.op, Op::Call(_) | Op::Opaque { .. });
        if is_product && follows_waiting
            || is_call && !pending.expression.is_empty() && instruction.op.has_effect()
            || pending.waiting.len() >= MOST_WAITING && !matches!(instruction.op, Op::Result(_))
        {
            self.test();
            return self.add(value);
        }
        let follows_expression =
            instruction.args.iter().any(|&arg| pending.in_expression.contains(arg));
        let spreads_nan = matches!(
            instruction.op,
            Op::Select
                | Op::Math(Math::Add | Math::Sub | Math::Mul | Math::Neg | Math::Convert, ..)
        );
        // A sum that is only stored can wait, and leaves less to test.
        let spreads_nan = spreads_nan && !(self.stored.contains(value) && self.uses[value] == 1);
        let touched = memory_of(&instruction.op);
        let clashes = |&(class, writes): &(Option<u32>, bool)| {
            touched.is_some_and(|(own, also)| {
                (writes || also) && class.zip(own).is_none_or(|(a, b)| a == b)
            })
        };
        let variable = match instruction.op {
            Op::Get(variable) | Op::Set(variable) => Some(variable),
            _ => None,
        };
        if is_product || follows_expression && spreads_nan && !follows_waiting {
            pending.expression.push(value);
            pending.in_expression.insert(value);
        } else if follows_waiting
            || follows_expression
            || pending.memory.iter().any(clashes)
            || variable.is_some_and(|it| pending.variables.contains(&it))
        {
            pending.memory.extend(touched);
            pending.variables.extend(variable);
            pending.is_waiting.insert(value);
            return pending.waiting.push(value);
        }
        self.builder.place(value);
    }

    fn test(&mut self) {
        let Pending { expression, waiting, .. } = std::mem::take(&mut self.pending);
        let builder = &mut self.builder;
        let mut inner_uses = FxHashMap::<Value, u32>::default();
        for &arg in expression.iter().flat_map(|&value| &builder.function[value].args) {
            *inner_uses.entry(arg).or_default() += 1;
        }
        let escapes =
            |value: &Value| self.uses[*value] > inner_uses.get(value).copied().unwrap_or(0);
        let results: Vec<Value> = expression.iter().copied().filter(escapes).collect();
        if !results.is_empty() {
            branch_on_nan(builder, &expression, &results);
        }
        waiting.into_iter().for_each(|value| builder.place(value));
    }
}

/// The products of an expression, but for those whose NaN is sure to reach a later one.
fn last_products(function: &Function, expression: &[Value]) -> Vec<Value> {
    let (mut covered, mut last) = (FxHashSet::default(), Vec::new());
    for &value in expression.iter().rev() {
        if is_guarded(function, value) && covered.insert(value) {
            last.push(value);
        }
        if covered.contains(&value) && function[value].op != Op::Select {
            covered.extend(&function[value].args);
        }
    }
    last
}

/// Gives `expression` a plain and a guarded copy, and makes each of `results` a phi of the two.
fn branch_on_nan(builder: &mut Builder, expression: &[Value], results: &[Value]) {
    let (hot, cold, join) =
        (builder.block, builder.function.add_block(), builder.function.add_block());
    let witnesses = last_products(builder.function, expression);
    let witnesses = if witnesses.len() < results.len() { &witnesses } else { results };
    let [mut plain, mut guarded] = [(); 2].map(|()| Remap::default());
    guarded.copy(builder.function, expression, cold);
    // The plain copies are made at the end of the block, and take the places of the originals.
    let mut body = std::mem::take(&mut builder.function[hot].body);
    plain.copy(builder.function, expression, hot);
    plain.apply(&mut body);
    builder.function[hot].body = body;
    expression.iter().for_each(|&value| unguard(builder.function, plain.get(value)));

    // A sum is NaN if any term is, and costs less than a comparison for each.
    // Adding in pairs keeps the test close behind its last term.
    let (mut terms, mut sums) =
        (VecDeque::from_iter(witnesses.iter().map(|it| plain.get(*it))), Vec::new());
    while let Some(term) = terms.pop_front() {
        let partner = terms.iter().position(|&other| builder.ty(other) == builder.ty(term));
        match partner.and_then(|at| terms.remove(at)) {
            Some(other) => terms.push_back(builder.math(Math::Add, &[term, other])),
            None => sums.push(term),
        }
    }
    let failed = sums.into_iter().fold(builder.zero(Type::BOOL), |failed, sum| {
        let sum = builder.push(Op::Freeze, &[sum], builder.ty(sum));
        let is_nan = builder.any_lane(FloatPredicate::UNORDERED, sum);
        builder.int(IntOp::Or, failed, is_nan)
    });
    builder.end(Terminator::Branch(failed, cold, join));
    builder.function[cold].end = Terminator::Jump(join);
    builder.function[cold].is_cold = true;
    builder.block = join;
    for &result in results {
        let edges = [(hot, plain.get(result)), (cold, guarded.get(result))];
        builder.function.set_incoming(result, edges);
        builder.place(result);
    }
}
