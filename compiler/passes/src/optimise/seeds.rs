//! Lets the guards of a small derivative vanish where it is inlined with a constant seed.
//!
//! Given seeds of ordinary size, most products cannot be 0·∞: in `x · 2x`, one factor is zero only
//! if both are. Interval arithmetic shows that, for each stretch of one input's range in turn. The
//! guard of such a product is then waived for those seeds, which the optimiser can decide.

use autodiff_ir::{Block, Builder, FloatPredicate, Function, IntOp, Math, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::guards::{guard, is_guarded};
use super::ranges::Range;

/// A seed is ordinary between this and its reciprocal, at either sign.
const ORDINARY: f64 = 1024.0;
/// Where an input's magnitudes are cut.
const CUTS: [f64; 6] = [0.0, 1.0 / 256.0, 1.0, 64.0, 1e9, f64::INFINITY];
/// Each seed doubles the cases, by its sign.
const MOST_SEEDS: usize = 3;
const MOST_PARTS: usize = 64;

/// The arithmetic behind a product, operands first, and what it starts from.
#[derive(Default)]
struct Expression {
    steps: Vec<Value>,
    seeds: Vec<Value>,
    inputs: Vec<Value>,
}

/// Guards those of the block's products that ordinary seeds make safe.
pub fn waive_guards(function: &mut Function, block: Block) -> bool {
    let products = function[block].body.iter().copied().filter(|&it| is_guarded(function, it));
    let waived: FxHashMap<Value, Vec<Value>> = products
        .filter_map(|product| {
            let mut expression = Expression::default();
            expression.add(function, product, true, 0)?;
            expression.is_safe(function, product).then_some((product, expression.seeds))
        })
        .collect();
    Builder::rebuild(function, block, |builder, value| {
        if let Some(seeds) = waived.get(&value) {
            let always = builder.integer(Type::BOOL, 1);
            let waiver = seeds.iter().fold(always, |all, &seed| {
                let is_ordinary = is_ordinary(builder, seed);
                builder.int(IntOp::And, all, is_ordinary)
            });
            guard(builder, value, Some(waiver));
        }
        builder.place(value);
    });
    !waived.is_empty()
}

fn is_ordinary(builder: &mut Builder, seed: Value) -> Value {
    let ty = builder.ty(seed);
    let seed = builder.push(Op::Freeze, &[seed], ty);
    let size = builder.math(Math::Abs, &[seed]);
    let [least, most] = [1.0 / ORDINARY, ORDINARY].map(|bound| builder.float(ty, bound));
    let is_large = builder.compare_floats(FloatPredicate::GREATER, size, least);
    let is_small = builder.compare_floats(FloatPredicate::LESS, size, most);
    builder.int(IntOp::And, is_large, is_small)
}

impl Expression {
    /// A derivative is the first factor of a product, and both terms of a sum.
    fn add(
        &mut self,
        function: &Function,
        value: Value,
        is_derivative: bool,
        depth: usize,
    ) -> Option<()> {
        let instruction = &function[value];
        if instruction.ty.lanes.is_some() || self.steps.len() + depth > MOST_PARTS {
            return None;
        }
        let is_known =
            [&self.steps, &self.seeds, &self.inputs].iter().any(|it| it.contains(&value));
        match instruction.op {
            _ if is_known || function.float_of(value).is_some() => {}
            Op::Math(math, ..) if Range::follows(math) => {
                for (at, &arg) in instruction.args.iter().enumerate() {
                    let is_linear = at == 0 || matches!(math, Math::Add | Math::Sub);
                    self.add(function, arg, is_derivative && is_linear, depth + 1)?;
                }
                self.steps.push(value);
            }
            _ if is_derivative => self.seeds.push(value),
            _ => self.inputs.push(value),
        }
        (self.seeds.len() <= MOST_SEEDS).then_some(())
    }

    fn is_safe(&self, function: &Function, product: Value) -> bool {
        let is_safe_within = |input: Option<(Value, Range)>| {
            (0..1 << self.seeds.len()).all(|signs: u32| {
                let mut ranges = FxHashMap::from_iter(input);
                ranges.extend(self.seeds.iter().enumerate().map(|(at, &seed)| {
                    let sign = if signs >> at & 1 == 0 { 1.0 } else { -1.0 };
                    (seed, Range::between(sign / ORDINARY, sign * ORDINARY))
                }));
                let [a, b] = self.factors(function, product, ranges);
                !a.clashes_with(b)
            })
        };
        let is_safe_along = |&input: &Value| {
            let width = function[input].ty.width().expect("arithmetic takes floats");
            Range::stretches(&CUTS, width).all(|stretch| is_safe_within(Some((input, stretch))))
        };
        is_safe_within(None) || self.inputs.iter().any(is_safe_along)
    }

    /// The ranges of a product's factors, given those of some of the seeds and inputs.
    fn factors(
        &self,
        function: &Function,
        product: Value,
        mut ranges: FxHashMap<Value, Range>,
    ) -> [Range; 2] {
        let range = |ranges: &FxHashMap<Value, Range>, value: Value| {
            let constant = function.float_of(value).map(|it| Range::between(it, it));
            constant.or_else(|| ranges.get(&value).copied()).unwrap_or(Range::ANY)
        };
        for &step in &self.steps {
            let instruction = &function[step];
            if let (Op::Math(math, ..), Some(width)) = (&instruction.op, instruction.ty.width()) {
                let operands: Vec<_> =
                    instruction.args.iter().map(|&it| range(&ranges, it)).collect();
                ranges.insert(step, Range::of(*math, &operands, width));
            }
        }
        [0, 1].map(|at| range(&ranges, function[product].args[at]))
    }
}
