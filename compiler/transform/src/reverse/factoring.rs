//! Reverses a factor that all terms of a sum share once, not once a term.
//!
//! If an exponent of each term changes by `c` times the change in some `s`, and neither `c` nor `s`
//! changes in the loop, the slope of the sum in `s` is `c` times the sum itself. Adding that up again
//! would cost time, and its rounding would not cancel the shift that a log-sum-exp adds back.

use autodiff_analysis::InstanceData;
use autodiff_ir::flow::homes;
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{Builder, Math, Op, Value};
use autodiff_passes::{Pass, Pipeline};

use crate::linear::{Linear, Swept, Target, Uses, uses};
use crate::plan::EagerLoop;
use crate::rules::Partial;

/// How many operations may lie between a term and its factor.
const DEEPEST: usize = 6;

/// `shared` enters the term only as an operand of `user`. The partials lead there from the exponent.
struct Factor {
    user: Value,
    shared: Value,
    partials: Vec<Partial>,
}

struct Search<'a> {
    swept: &'a Swept,
    scan: Scan<'a>,
    uses: &'a Uses,
}

pub fn run(swept: &mut Swept, source: &InstanceData, eager: &[EagerLoop], pipeline: &Pipeline) {
    let InstanceData { graph, loops, .. } = source;
    let homes = &homes(&swept.function, &graph.order);
    let uses = uses(&swept.steps, &graph.order);
    let frames = loops.all.keys().map(|id| source.frame(id));
    for frame in frames.filter(|frame| eager.iter().all(|it| it.header != frame.header)) {
        for phi in Vec::from_iter(swept.function.phis(frame.header)) {
            let search = Search { swept, scan: Scan { loops, homes, frame }, uses: &uses };
            if let Some((total, factors)) = search.sum(phi)
                && pipeline.fires(Pass::FactorSums)
            {
                pull_out(swept, frame, total, &factors);
            }
        }
    }
}

impl Search<'_> {
    /// Whether the adjoint of `value` comes from one user, not counting later ones if it `may_leave`.
    fn has_one_user(&self, value: Value, may_leave: bool) -> bool {
        let counts =
            |&&block: &&_| !may_leave || self.scan.loops.contains(self.scan.frame.id, block);
        self.uses.get(&value).is_some_and(|uses| uses.iter().filter(counts).count() == 1)
            && !self.swept.tickets.contains_key(&value)
    }

    /// If `phi` is a plain sum with factors: its value after an iteration, and those.
    fn sum(&self, phi: Value) -> Option<(Value, Vec<Factor>)> {
        let (function, Frame { preheader, latch, .. }) = (&self.swept.function, self.scan.frame);
        let total = function.incoming_from(phi, latch)?;
        let (Op::Math(Math::Add, ..), &[a, b]) = function.parts(total) else {
            return None;
        };
        let mut found = Vec::new();
        if function.float_of(function.incoming_from(phi, preheader)?) == Some(0.0)
            && self.scan.homes[total] == Some(latch)
            && (a == phi) != (b == phi)
            && self.has_one_user(phi, false)
            && self.has_one_user(total, true)
        {
            self.follow(if a == phi { b } else { a }, None, DEEPEST, &mut found);
        }
        (!found.is_empty()).then_some((total, found))
    }

    /// Goes through products to an exponential, and from there, with `partials`, through its exponent.
    fn follow(
        &self,
        user: Value,
        partials: Option<&[Partial]>,
        depth: usize,
        found: &mut Vec<Factor>,
    ) {
        let function = &self.swept.function;
        let terms =
            self.swept.steps[self.scan.frame.latch].iter().find_map(|it| match &it.linear {
                Linear::Sum { result, terms } if *result == user => Some(terms),
                _ => None,
            });
        let (Some(terms), Op::Math(math, ..)) = (terms, &function[user].op) else { return };
        let args = &function[user].args;
        let is_plain = depth > 0 && self.has_one_user(user, false) && args.first() != args.get(1);
        for &(target, partial, ty) in terms.iter().filter(|_| is_plain) {
            let Target::Adjoint(operand) = target else { continue };
            let is_steady = matches!(partial, Partial::One | Partial::MinusOne)
                || matches!(math, Math::Mul | Math::Div)
                    && partial.factors().iter().all(|&it| self.is_steady(it, DEEPEST));
            match (math, partials.map(|it| [it, &[partial]].concat())) {
                _ if ty != self.swept.adjoints[&user] || ty != self.swept.adjoints[&operand] => {}
                (Math::Mul | Math::Neg, None) => self.follow(operand, None, depth - 1, found),
                (Math::Exp, None) => self.follow(operand, Some(&[]), depth - 1, found),
                (Math::Add | Math::Sub | Math::Neg | Math::Mul | Math::Div, Some(partials))
                    if is_steady && args.contains(&operand) =>
                {
                    match self.scan.is_invariant(operand) {
                        true => found.push(Factor { user, shared: operand, partials }),
                        false => self.follow(operand, Some(&partials), depth - 1, found),
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether a value is the same in every iteration, even if the loop computes it.
    fn is_steady(&self, value: Value, depth: usize) -> bool {
        let instruction = &self.swept.function[value];
        let is_made_of_steady = || instruction.args.iter().all(|&it| self.is_steady(it, depth / 2));
        self.scan.is_invariant(value)
            || depth > 0 && matches!(instruction.op, Op::Math(..)) && is_made_of_steady()
    }
}

/// Takes the factors out of the loop's steps, and gives them to a step at its exit.
fn pull_out(swept: &mut Swept, frame: Frame, total: Value, factors: &[Factor]) {
    let ty = swept.adjoints[&total];
    let within = swept.fresh_adjoint(ty);
    for step in &mut swept.steps[frame.latch] {
        let Linear::Sum { result, terms } = &mut step.linear else { continue };
        let is_shared = |target| {
            factors.iter().any(|it| it.user == *result && target == Target::Adjoint(it.shared))
        };
        terms.retain(|term| !is_shared(term.0));
        terms
            .iter_mut()
            .filter(|it| it.0 == Target::Adjoint(total))
            .for_each(|it| it.0 = Target::Adjoint(within));
        *result = if *result == total { within } else { *result };
    }
    let mut terms = vec![(Target::Adjoint(within), Partial::One, ty)];
    let builder = &mut Builder::new(&mut swept.function, frame.exit);
    for Factor { shared, partials, .. } in factors {
        let slope = partials.iter().fold(total, |it, by| by.apply(builder, it, builder.ty(total)));
        terms.push((Target::Adjoint(*shared), Partial::Times(slope), ty));
    }
    swept.open_with(frame.exit, Linear::Sum { result: total, terms });
}
