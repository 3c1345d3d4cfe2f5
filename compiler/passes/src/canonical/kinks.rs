//! Makes the kinks of one quantity take the same side.
//!
//! `z.max(0.0) + (-z.abs()).exp().ln_1p()` is smooth, but its parts are not. If each chose a slope
//! at zero by itself, the sum would be wrong. If all take zero for a small positive number, or all
//! for a small negative one, the sum is a one-sided derivative, and so the derivative.
//!
//! A test of the sign cannot be overruled, so it *leads*. Without one, the first `min` or `max`
//! does. A kink that has no leader is left to its rule.

use autodiff_ir::flow::Graph;
use autodiff_ir::{
    Block, Builder, FloatPredicate, Function, IntOp, IntPredicate, Math, Op, Scalar, Terminator,
    Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::part::Part;
use super::quantity::{Factor, Quantity};
use super::surrogates;

/// A kink follows at most this many leaders that share only some of its factors. Each factor has at
/// most as many leaders as the second number.
const MOST_FOLLOWED: usize = 3;
const MOST_CONSIDERED: usize = 32;
/// How many operations may lie between an `abs` and the value that a formula uses twice.
const LONGEST_CHAIN: usize = 8;
/// How many of the values behind one tested sign are taken apart.
const MOST_SIGNS: usize = 8;

/// The side on which a leader puts its quantity when that is zero.
#[derive(Clone, Copy)]
enum Side {
    Fixed {
        is_positive: bool,
    },
    /// That of the zero's own sign.
    OfZero,
}

#[derive(Clone)]
struct Leader {
    part: Part,
    quantity: Quantity,
    side: Side,
    is_test: bool,
}

/// The leaders of a kink, or of one of its lanes.
struct Following {
    lane: Option<u32>,
    quantity: Quantity,
    leaders: Vec<Leader>,
}

/// How a kink gets its slope at zero. Where no leader decides, an `abs` keeps its slope of zero.
#[derive(Default)]
struct Plan {
    /// Later ones overrule earlier ones.
    following: Vec<Following>,
    /// It is `copysign` of a magnitude, which counts as positive.
    is_magnitude: bool,
    /// The square of that slope of zero is one all the same, as the second derivative of
    /// `a + (-2.0 * a).exp().ln_1p()` needs.
    squares_to_one: bool,
}

struct Survey<'a> {
    function: &'a Function,
    graph: Graph,
    places: SecondaryMap<Value, Option<(Block, usize)>>,
    /// How often each value is used, other than in a comparison or on the way to a panic.
    uses: SecondaryMap<Value, u32>,
    /// The float operations that use each value.
    users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    leaders: FxHashMap<Factor, Vec<Leader>>,
}

pub fn take_sides(function: &mut Function, is_nested: bool) {
    if function.values.values().any(|it| as_kink(&it.op).is_some()) {
        let plans = Survey::new(function).plans(is_nested);
        surrogates::add(function, plans, surrogate);
    }
}

fn as_kink(op: &Op) -> Option<Math> {
    match *op {
        Op::Math(math @ (Math::Abs | Math::CopySign | Math::Min | Math::Max), ..) => Some(math),
        _ => None,
    }
}

impl<'a> Survey<'a> {
    fn new(function: &'a Function) -> Self {
        let (places, uses, users, leaders) = Default::default();
        let mut survey =
            Survey { function, graph: Graph::returning(function), places, uses, users, leaders };
        for &block in &survey.graph.order {
            for (position, &value) in function[block].body.iter().enumerate() {
                survey.places[value] = Some((block, position));
                let used = match function.parts(value) {
                    (Op::FloatCompare(_), _) => &[],
                    // A kink that follows in an inner derivative must not lead in this one.
                    (Op::Math(Math::StraightThrough, ..), args) => &args[..1],
                    (_, args) => args,
                };
                used.iter().for_each(|&arg| survey.uses[arg] += 1);
                if let Op::Math(..) = function[value].op {
                    function[value].args.iter().for_each(|&arg| survey.users[arg].push(value));
                }
            }
            // An assertion decides nothing, and dev builds have more of them.
            if survey.graph.successors[block].len() > 1
                || matches!(function[block].end, Terminator::Return(_))
            {
                function[block].end.args().iter().for_each(|&arg| survey.uses[arg] += 1);
            }
        }
        // Nor do the parts of an assertion's condition.
        for value in survey.values().into_iter().rev() {
            if survey.uses[value] == 0
                && function[value].ty.scalar == Scalar::Int(1)
                && matches!(function[value].op, Op::Int(..) | Op::Select)
            {
                function[value].args.iter().for_each(|&arg| survey.uses[arg] -= 1);
            }
        }
        let used = survey.values().into_iter().filter(|&value| survey.uses[value] > 0);
        let parts = used.flat_map(|it| Part::lanes(function, it).chain([Part::whole(it)]));
        let leaders = parts.flat_map(|part| as_leaders(function, part));
        for leader in leaders.collect::<Vec<_>>() {
            for &factor in &leader.quantity.factors {
                let known = survey.leaders.entry(factor).or_default();
                known.extend((known.len() < MOST_CONSIDERED).then(|| leader.clone()));
            }
        }
        survey
    }

    fn values(&self) -> Vec<Value> {
        self.graph.order.iter().flat_map(|&block| self.function[block].body.clone()).collect()
    }

    fn order(&self, value: Value) -> Option<(u32, usize)> {
        self.places[value].map(|(block, position)| (self.graph.rank(block), position))
    }

    /// Whether `value` has been computed on every path to `user`.
    fn precedes(&self, value: Value, user: Value) -> bool {
        self.places[value].zip(self.places[user]).is_none_or(|((home, _), (at, _))| {
            self.graph.dominates(home, at) && self.order(value) < self.order(user)
        })
    }

    /// Whether a value enters a formula twice, as it must for its kink to cancel.
    fn fans_out(&self, mut value: Value) -> bool {
        for _ in 0..LONGEST_CHAIN {
            let [only] = self.users[value][..] else { break };
            value = only;
        }
        self.users[value].len() > 1
    }

    /// The leaders of a kink, strongest first.
    fn leaders_of(&self, kink: Value, quantity: &Quantity, is_extremum: bool) -> Vec<Leader> {
        let can_lead = |leader: &&Leader| {
            let mut needed = leader.quantity.without(quantity).into_iter().flat_map(Factor::values);
            (leader.is_test || !is_extremum || self.order(leader.part.value) < self.order(kink))
                && needed.all(|value| self.precedes(value, kink))
        };
        let sharing = quantity.factors.iter().filter_map(|factor| self.leaders.get(factor));
        let mut found: Vec<Leader> = sharing.flatten().filter(can_lead).cloned().collect();
        found.sort_by_key(|it| {
            let order = self.order(it.part.value);
            // Of several tests, the last one on the way here speaks for this path.
            let on_the_way = order.filter(|_| it.is_test && self.precedes(it.part.value, kink));
            (!it.is_test, std::cmp::Reverse(on_the_way), order, it.part.lane)
        });
        found.dedup_by_key(|leader| leader.part);
        let whole = found.iter().position(|it| it.quantity.factors == quantity.factors);
        // A leader of the whole quantity always decides, so it stays however many precede it.
        let last = whole.map(|at| found.drain(at..).next().expect("it was found"));
        found.truncate(MOST_FOLLOWED);
        found.extend(last);
        found
    }

    fn following(&self, kink: Part, math: Math) -> Following {
        let function = self.function;
        let operand = |index| kink.operand(function, index);
        let is_extremum = matches!(math, Math::Min | Math::Max);
        let quantity = match is_extremum {
            true => Quantity::of_difference(function, operand(0), operand(1)),
            false => Quantity::of(function, operand(0)),
        };
        let leaders = self.leaders_of(kink.value, &quantity, is_extremum);
        Following { lane: kink.lane, quantity, leaders }
    }

    fn plans(&self, is_nested: bool) -> FxHashMap<Value, Plan> {
        let function = self.function;
        let (mut plans, mut signs) = (FxHashMap::default(), Vec::new());
        for value in self.values() {
            let Some(math) = as_kink(&function[value].op) else { continue };
            let whole = self.following(Part::whole(value), math);
            let is_alone = whole.leaders.is_empty();
            if is_alone && math == Math::CopySign && !whole.quantity.factors.is_empty() {
                signs.push(value);
            }
            // The optimiser may have moved a test from a vector to one of its lanes.
            let is_new =
                |it: &Leader| whole.leaders.iter().all(|old| old.part.value != it.part.value);
            let lanes = Part::lanes(function, value).map(|lane| self.following(lane, math));
            let lanes: Vec<_> = lanes.filter(|lane| lane.leaders.iter().any(is_new)).collect();
            let following: Vec<_> = (!is_alone).then_some(whole).into_iter().chain(lanes).collect();
            let is_lone_abs = is_alone && math == Math::Abs && is_nested;
            if is_lone_abs || !following.is_empty() {
                let squares_to_one = is_lone_abs && self.fans_out(value);
                plans.insert(value, Plan { following, is_magnitude: false, squares_to_one });
            }
        }
        let followed = plans.values().flat_map(|plan| &plan.following).flat_map(|it| &it.leaders);
        let followed: FxHashSet<Value> = followed.map(|leader| leader.part.value).collect();
        for sign in signs.into_iter().filter(|sign| followed.contains(sign)) {
            plans.entry(sign).or_default().is_magnitude = true;
        }
        plans
    }
}

/// One for each quantity on whose side `part` depends.
fn as_leaders(function: &Function, part: Part) -> Vec<Leader> {
    let (op, operand) = (&function[part.value].op, |index| part.operand(function, index));
    let difference = || Quantity::of_difference(function, operand(0), operand(1));
    let sides = match *op {
        Op::Math(math @ (Math::Min | Math::Max), ..) => {
            vec![(difference(), Side::Fixed { is_positive: math == Math::Max })]
        }
        Op::Math(Math::CopySign, ..) => vec![(Quantity::of(function, operand(1)), Side::OfZero)],
        Op::FloatCompare(predicate) => {
            use FloatPredicate as P;
            let [above, at, below] =
                [P::GREATER, P::EQUAL, P::LESS].map(|it| predicate.holds_if(it));
            let side = || (difference(), Side::Fixed { is_positive: at == above });
            Vec::from_iter((above != below).then(side))
        }
        _ => {
            let mut tested = Vec::from_iter(tested_sign(function, part));
            // LLVM folds the `xor` of several signs into the sign of an `xor`.
            for at in 0..MOST_SIGNS {
                let Some(bits) = tested.get(at).map(|it| it.source(function)) else { break };
                if let Op::Int(IntOp::Xor, _) = function[bits.value].op {
                    tested.extend([0, 1].map(|index| bits.operand(function, index)));
                }
            }
            Vec::from_iter(tested.into_iter().map(|it| (Quantity::of(function, it), Side::OfZero)))
        }
    };
    let is_test = !matches!(op, Op::Math(Math::Min | Math::Max, ..));
    sides.into_iter().map(|(quantity, side)| Leader { part, quantity, side, is_test }).collect()
}

/// The bits of which an integer instruction keeps only the sign, if they could be a float's.
fn tested_sign(function: &Function, part: Part) -> Option<Part> {
    let operand = |index| part.operand(function, index);
    let constant = || operand(1).bits(function);
    let sign_bit = || Some(8 * u128::from(operand(0).width(function)?.bytes()) - 1);
    let bits = match function[part.value].op {
        Op::IntCompare(IntPredicate::SignedLess) if constant()? == 0 => operand(0),
        Op::IntCompare(IntPredicate::SignedGreater) if constant()? == (2 << sign_bit()?) - 1 => {
            operand(0)
        }
        Op::Int(IntOp::ShiftRight | IntOp::ShiftRightSigned, _) if constant()? == sign_bit()? => {
            operand(0)
        }
        Op::Int(IntOp::And, _) => {
            // LLVM folds a product with the sign bit into a shorter shift and a mask.
            let masked = operand(0).source(function);
            let (bits, shift) = match function[masked.value].op {
                Op::Int(IntOp::ShiftRight, _) => {
                    (masked.operand(function, 0), masked.operand(function, 1).bits(function)?)
                }
                _ => (masked, 0),
            };
            let bit = sign_bit()?.checked_sub(shift)?;
            (constant()? == 1 << bit).then_some(bits)?
        }
        _ => return None,
    };
    bits.width(function).map(|_| bits)
}

/// Whether `leader` decides for `quantity`, which is zero, and whether it makes that negative.
fn verdict(builder: &mut Builder, quantity: &Quantity, leader: &Leader, yes: Value) -> [Value; 2] {
    let ty = builder.ty(yes);
    let unshared = [quantity.without(&leader.quantity), leader.quantity.without(quantity)].concat();
    let mut is_negative = quantity.is_negated;
    let mut signs = Vec::new();
    match leader.side {
        Side::Fixed { is_positive } => {
            is_negative ^= leader.quantity.is_negated == is_positive;
            signs.extend(unshared.iter().map(|it| it.test(builder, FloatPredicate::LESS)));
        }
        // Products keep the sign of a zero. A difference is `+0.0` as the leader computes it.
        Side::OfZero => {
            for factor in &quantity.factors {
                signs.push(match factor.as_value() {
                    Some(part) => {
                        let value = part.read(builder);
                        let (constant, bits) = (builder.detach(value), builder.ty(value).as_int());
                        let (bits, zero) =
                            (builder.reinterpret(constant, bits), builder.zero(bits));
                        builder.compare(IntPredicate::SignedLess, bits, zero)
                    }
                    None => factor.test(builder, FloatPredicate::LESS),
                });
            }
            let is_reversed =
                |it: &&Factor| leader.quantity.reversed.contains(it) && !unshared.contains(it);
            is_negative ^= quantity.factors.iter().filter(is_reversed).count() % 2 == 1;
        }
    }
    let start = builder.integer(ty, is_negative.into());
    let is_negative = signs.into_iter().fold(start, |sign, it| builder.int(IntOp::Xor, sign, it));
    // Otherwise it may be a factor of its own that makes one of the two zero.
    let decides = unshared.iter().fold(yes, |all, factor| {
        let is_apart = factor.test(builder, FloatPredicate::NOT_EQUAL);
        builder.int(IntOp::And, all, is_apart)
    });
    [decides, is_negative]
}

impl Following {
    /// One for each leader, weakest first, and with as many lanes as `is_tie`.
    fn verdicts(&self, builder: &mut Builder, is_tie: Value) -> Vec<[Value; 2]> {
        let yes = self.lane.map_or(is_tie, |lane| builder.lane(is_tie, lane.into()));
        let of_leader = |leader| {
            verdict(builder, &self.quantity, leader, yes).map(|flag| {
                let Some(lane) = self.lane else { return flag };
                let ty = builder.ty(is_tie);
                let (others, index) = (builder.zero(ty), builder.size(lane.into()));
                builder.push(Op::InsertLane, &[others, flag, index], ty)
            })
        };
        self.leaders.iter().rev().map(of_leader).collect()
    }
}

fn surrogate(builder: &mut Builder, kink: Value, plan: Plan) -> Value {
    let (ty, args) = (builder.ty(kink), builder.function[kink].args.clone());
    let math = as_kink(&builder.function[kink].op).expect("only kinks have plans");
    let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| builder.float(ty, number));
    let first = builder.detach(args[0]);
    let is_extremum = matches!(math, Math::Min | Math::Max);
    let is_tie = builder.compare_floats(
        FloatPredicate::EQUAL,
        first,
        if is_extremum { args[1] } else { zero },
    );
    let verdicts: Vec<_> =
        plan.following.iter().flat_map(|it| it.verdicts(builder, is_tie)).collect();
    if is_extremum {
        let usual = builder.compare_floats(FloatPredicate::EQUAL, kink, first);
        let takes_first = verdicts.into_iter().fold(usual, |otherwise, [decides, is_negative]| {
            let is_taken = builder.int_by(IntOp::Xor, is_negative, (math == Math::Max).into());
            builder.select(decides, is_taken, otherwise)
        });
        return builder.select(takes_first, args[0], args[1]);
    }
    let counts_as_positive = plan.is_magnitude || plan.squares_to_one;
    let sign = builder.math(Math::CopySign, &[one, first]);
    let usual = builder.select(is_tie, if counts_as_positive { one } else { zero }, sign);
    let mut slope = verdicts.iter().fold(usual, |otherwise, &[decides, is_negative]| {
        let side = builder.select(is_negative, minus_one, one);
        builder.select(decides, side, otherwise)
    });
    if math == Math::CopySign {
        let source = builder.detach(args[1]);
        let sign = builder.math(Math::CopySign, &[one, source]);
        slope = builder.math(Math::Mul, &[slope, sign]);
    }
    let line = builder.math(Math::Mul, &[args[0], slope]);
    if !plan.squares_to_one {
        return line;
    }
    let at_zero = builder.select(is_tie, args[0], zero);
    let at_zero =
        verdicts.iter().fold(at_zero, |it, &[decides, _]| builder.select(decides, zero, it));
    let correction = builder.math(Math::FirstOrder, &[at_zero]);
    builder.math(Math::Sub, &[line, correction])
}
