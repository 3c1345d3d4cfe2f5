//! Proves, before a loop runs, that its products need no guards.
//!
//! Sums and products of bounded numbers are finite, and then a zero factor wins by itself. One
//! quick pass over what the loop will load is cheaper than a guard on each of many products.

use std::collections::BTreeMap;

use autodiff_ir::induction::Scan;
use autodiff_ir::{
    Affine, Builder, FloatPredicate, Function, IntOp, IntPredicate, Math, Op, Terminator, Type,
    Value, Width,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::overlaps::Overlaps;

/// The pass pays if it spares this many guards for each value that it loads.
const GUARDS_PER_LOAD: usize = 2;

pub struct Bounds {
    /// The products that need no guard if the inputs are small enough.
    pub products: Vec<Value>,
    /// What the products are made of: loads, and values that the loop does not change.
    inputs: Vec<Value>,
    /// The binary exponent that no input may reach.
    limit: i32,
    ty: Type,
}

/// A value is below `2^(degree * limit + slack)`.
#[derive(Clone, Copy)]
struct Growth {
    degree: i32,
    slack: i32,
}

impl Bounds {
    pub fn find(function: &Function, scan: &Scan, guarded: &[Value]) -> Option<Bounds> {
        let ty = function[*guarded.first()?].ty;
        let mut growths = FxHashMap::<Value, Growth>::default();
        let input = Growth { degree: 1, slack: 0 };
        for &value in function[scan.frame.header].body.iter().filter(|&&it| function[it].ty == ty) {
            let args = &function[value].args;
            let of = |index: usize| match function.float_of(args[index]) {
                Some(number) => number.is_finite().then(|| Growth {
                    degree: 0,
                    slack: number.abs().max(1.0).log2().ceil() as i32,
                }),
                None if scan.is_invariant(args[index]) => Some(input),
                None => growths.get(&args[index]).copied(),
            };
            let growth = match function[value].op {
                Op::Load(_) => scan.progression(function, args[0]).map(|_| input),
                Op::Math(Math::Neg | Math::Abs, ..) => of(0),
                Op::Math(Math::Add | Math::Sub, ..) => of(0).zip(of(1)).map(|(a, b)| Growth {
                    degree: a.degree.max(b.degree),
                    slack: a.slack.max(b.slack) + 1,
                }),
                Op::Math(Math::Mul | Math::ChainMul, ..) => of(0)
                    .zip(of(1))
                    .map(|(a, b)| Growth { degree: a.degree + b.degree, slack: a.slack + b.slack }),
                _ => None,
            };
            growths.extend(
                growth.filter(|it| it.degree <= 16 && it.slack <= 48).map(|it| (value, it)),
            );
        }
        let products: Vec<Value> =
            guarded.iter().copied().filter(|it| growths.contains_key(it)).collect();
        let largest = if ty.width()? == Width::F64 { 1000 } else { 120 };
        // The pass adds up squares, which must not overflow either.
        let limits =
            products.iter().map(|it| (largest - growths[it].slack) / growths[it].degree.max(2));
        let limit = limits.min()?;

        let (mut inputs, mut seen, mut pending) =
            (Vec::new(), FxHashSet::default(), products.clone());
        while let Some(value) = pending.pop() {
            match function[value].op {
                _ if !seen.insert(value) => {}
                Op::Constant(_) => {}
                Op::Math(..) if !scan.is_invariant(value) => pending.extend(&function[value].args),
                _ => inputs.push(value),
            }
        }
        let loads = inputs.iter().filter(|&&it| !scan.is_invariant(it)).count();
        (ty.lanes.is_none() && products.len() > GUARDS_PER_LOAD * loads).then_some(Bounds {
            products,
            inputs,
            limit,
            ty,
        })
    }

    /// Notes that no store of the loop may change what a later iteration loads.
    pub fn require_stable(
        &self,
        function: &Function,
        scan: &Scan,
        overlaps: &mut Overlaps,
    ) -> Option<()> {
        for &load in self.inputs.iter().filter(|&&it| !scan.is_invariant(it)) {
            let address = function[load].args[0];
            // Taking an adjoint leaves a zero, which is small enough.
            let clears = |it: Value| {
                function[it].args[0] == address && function.bits_of(function[it].args[1]) == Some(0)
            };
            overlaps.require_apart(function, scan, load, |it| {
                matches!(function[it].op, Op::Store(_)) && !clears(it)
            })?;
        }
        Some(())
    }

    /// Writes the pass after the builder's block, and returns whether the inputs are small enough.
    pub fn check(&self, builder: &mut Builder, scan: &Scan, repeats: Value) -> Value {
        let (before, body, after) =
            (builder.block, builder.function.add_block(), builder.function.add_block());
        let (mut total, mut streams) =
            (builder.zero(self.ty), BTreeMap::<(Affine, i64), Value>::new());
        let add_square = |builder: &mut Builder, total: Value, value: Value| {
            let square = builder.relaxed(Math::Mul, &[value, value]);
            builder.relaxed(Math::Add, &[total, square])
        };
        for &input in &self.inputs {
            match scan.is_invariant(input) {
                true => total = add_square(builder, total, input),
                false => streams.extend(
                    scan.progression(builder.function, builder.function[input].args[0])
                        .map(|it| (it, input)),
                ),
            }
        }
        // Each stream is read upwards, from whichever of its ends is lower.
        let lowest = |((start, step), _): (&(Affine, i64), _)| {
            let (start, back) =
                (start.build(builder), builder.int_by(IntOp::Mul, repeats, *step.min(&0)));
            let start = builder.int(IntOp::Add, start, back);
            builder.reinterpret(start, Type::POINTER)
        };
        let starts: Vec<Value> = streams.iter().map(lowest).collect();
        builder.end(Terminator::Jump(body));

        builder.block = body;
        let [index, so_far] =
            [Type::word(), self.ty].map(|ty| builder.function.add_phi(body, ty, []));
        let mut squares = None;
        for (((_, step), &load), start) in streams.iter().zip(starts) {
            let distance = builder.int_by(IntOp::Mul, index, step.abs());
            let address = builder.offset(start, distance);
            let value = builder.push(builder.function[load].op.clone(), &[address], self.ty);
            squares = Some(match squares {
                Some(sum) => add_square(builder, sum, value),
                None => builder.relaxed(Math::Mul, &[value, value]),
            });
        }
        let sum = squares.map_or(so_far, |squares| builder.relaxed(Math::Add, &[so_far, squares]));
        let (zero, next) = (builder.size(0), builder.int_by(IntOp::Add, index, 1));
        builder.function.set_incoming(index, [(before, zero), (body, next)]);
        builder.function.set_incoming(so_far, [(before, total), (body, sum)]);
        let is_last = builder.compare(IntPredicate::Equal, index, repeats);
        builder.end(Terminator::Branch(is_last, after, body));

        builder.block = after;
        let (sum, bound) = (
            builder.push(Op::Freeze, &[sum], self.ty),
            builder.float(self.ty, 4f64.powi(self.limit)),
        );
        builder.compare_floats(FloatPredicate::LESS, sum, bound)
    }
}
