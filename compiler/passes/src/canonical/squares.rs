//! Gives the square of a root the derivatives of what is under the root.
//!
//! The chain rule would take them through the root, whose slope at zero is infinite, and lose them.

use autodiff_ir::flow::Graph;
use autodiff_ir::{Builder, Function, Math, Op, Value};
use rustc_hash::FxHashMap;

use super::surrogates;

/// How many products and quotients may lie between a root and its square.
const DEEPEST: u32 = 4;

/// A root, and the way to it from a multiple of it: each instruction, with the operand to follow.
#[derive(Clone)]
struct Multiple {
    root: Value,
    way: Vec<(Value, usize)>,
}

enum Square {
    Product([Multiple; 2]),
    /// With half of its exponent.
    Power(Multiple, i64),
}

pub fn cancel_roots(function: &mut Function) {
    let blocks = Graph::returning(function).order;
    let values = blocks.iter().flat_map(|&block| &function[block].body);
    let squares: FxHashMap<_, _> =
        values.filter_map(|&value| Some((value, as_square(function, value)?))).collect();
    let source = (!squares.is_empty()).then(|| function.clone());
    let Some(source) = source else { return };
    surrogates::add(function, squares, |builder, _, square| match square {
        Square::Product(sides) => product(builder, &source, &sides),
        Square::Power(base, half) => {
            let square = product(builder, &source, &[base.clone(), base]);
            let exponent = builder.integer(autodiff_ir::Type::I32, half);
            if half == 1 { square } else { builder.math(Math::PowI, &[square, exponent]) }
        }
    });
}

fn as_square(function: &Function, value: Value) -> Option<Square> {
    let (Op::Math(math, ..), &[left, right]) = function.parts(value) else {
        return None;
    };
    let exponent = match math {
        Math::Mul => {
            let others = multiples(function, right, DEEPEST);
            return multiples(function, left, DEEPEST).into_iter().find_map(|left| {
                let right = others.iter().find(|right| right.root == left.root)?.clone();
                Some(Square::Product([left, right]))
            });
        }
        Math::PowI => function.signed_of(right)? as f64,
        Math::Pow => function.float_of(right)?,
        _ => return None,
    };
    let is_even = (2.0..1e6).contains(&exponent) && exponent % 2.0 == 0.0;
    let base = multiples(function, left, DEEPEST).into_iter().next().filter(|_| is_even)?;
    Some(Square::Power(base, exponent as i64 / 2))
}

/// The roots that a value is a multiple of, and not of their squares.
fn multiples(function: &Function, value: Value, depth: u32) -> Vec<Multiple> {
    let (Op::Math(math, ..), args) = (&function[value].op, &function[value].args) else {
        return Vec::new();
    };
    let is_root = matches!(math, Math::Sqrt | Math::Hypot | Math::Abs)
        || *math == Math::Pow && function.float_of(args[1]) == Some(0.5);
    let followed = match math {
        _ if is_root => return vec![Multiple { root: value, way: Vec::new() }],
        Math::Mul if depth > 0 => 0..2,
        Math::Div | Math::Neg | Math::Convert if depth > 0 => 0..1,
        _ => 0..0,
    };
    let mut found: Vec<Multiple> = Vec::new();
    for operand in followed {
        for mut multiple in multiples(function, args[operand], depth - 1) {
            multiple.way.push((value, operand));
            match found.iter().position(|other| other.root == multiple.root) {
                Some(twin) => drop(found.remove(twin)),
                None => found.push(multiple),
            }
        }
    }
    found
}

/// The product of two multiples of one root, with the radicand for the one root and 1 for the other.
fn product(builder: &mut Builder, source: &Function, sides: &[Multiple; 2]) -> Value {
    let root = &source[sides[0].root];
    let mut square = |index: usize| builder.math(Math::Mul, &[root.args[index]; 2]);
    let radicand = match root.op {
        Op::Math(Math::Abs, ..) => square(0),
        Op::Math(Math::Hypot, ..) => {
            let squares = [0, 1].map(square);
            builder.math(Math::Add, &squares)
        }
        _ => root.args[0],
    };
    let one = builder.float(root.ty, 1.0);
    let mut rebuild = |side: &Multiple, start: Value| {
        side.way.iter().fold(start, |inner, &(outer, operand)| {
            let mut copy = source[outer].clone();
            copy.args[operand] = inner;
            builder.push(copy.op, &copy.args, copy.ty)
        })
    };
    let factors = [rebuild(&sides[0], radicand), rebuild(&sides[1], one)];
    if sides[1].way.is_empty() { factors[0] } else { builder.math(Math::Mul, &factors) }
}
