//! Recognises values that step evenly through a loop, and loops whose length is known on entry.

use crate::flow::{Graph, Homes, Loop, Loops};
use crate::{Affine, Block, Builder, Function, IntOp, IntPredicate, Op, Terminator, Type, Value};

/// The blocks around a loop that has one way in, one way round and one way out.
#[derive(Clone, Copy)]
pub struct Frame {
    pub id: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    pub exit: Block,
}

impl Frame {
    pub fn new(graph: &Graph, loops: &Loops, id: Loop) -> Frame {
        let header = loops.all[id].header;
        let source = |inside: bool| {
            let mut sources = graph.predecessors[header].iter().copied();
            sources.find(|&from| loops.contains(id, from) == inside).expect("the loop is shaped")
        };
        let (preheader, latch) = (source(false), source(true));
        let exit = graph.successors[latch].iter().copied().find(|&next| next != header);
        Frame { id, preheader, header, latch, exit: exit.expect("the loop is shaped") }
    }

    /// For a loop that may not be shaped. It may have more ways out than the one from its latch.
    pub fn find(graph: &Graph, loops: &Loops, id: Loop) -> Option<Frame> {
        let [a, b] = graph.predecessors[loops.all[id].header][..] else { return None };
        let latch = if loops.contains(id, a) { a } else { b };
        (loops.contains(id, a) != loops.contains(id, b) && graph.successors[latch].len() == 2)
            .then(|| Frame::new(graph, loops, id))
    }
}

/// A sum of values that the loop does not change, each with its sign.
pub type Stride = Vec<(Value, bool)>;

/// In iteration `k`, a header's phi is `start + k * stride`.
#[derive(Clone)]
pub struct Induction {
    pub start: Value,
    pub stride: Stride,
}

pub struct Scan<'a> {
    pub loops: &'a Loops,
    pub homes: &'a Homes,
    pub frame: Frame,
}

impl Scan<'_> {
    pub fn is_invariant(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(self.frame.id, home))
    }

    /// Splits a value into one that varies and what is added to it.
    pub fn peel(&self, function: &Function, mut value: Value) -> (Value, Stride) {
        let mut added = Stride::new();
        while !self.is_invariant(value) {
            let (rest, term) = match (&function[value].op, &function[value].args[..]) {
                (Op::Int(IntOp::Add, _) | Op::Offset(_), &[a, b]) if self.is_invariant(b) => {
                    (a, (b, true))
                }
                (Op::Int(IntOp::Add, _), &[a, b]) if self.is_invariant(a) => (b, (a, true)),
                (Op::Int(IntOp::Sub, _), &[a, b]) if self.is_invariant(b) => (a, (b, false)),
                _ => break,
            };
            added.push(term);
            value = rest;
        }
        (value, added)
    }

    /// What a value at the latch is whenever the loop goes round again.
    pub fn when_continuing(&self, function: &Function, value: Value) -> Value {
        let latch = self.frame.latch;
        let Terminator::Branch(again, then, _) = function[latch].end else { return value };
        let is_merged =
            |it: Value| self.homes[it] == Some(latch) && matches!(function[it].op, Op::Phi(_));
        if latch == self.frame.header || !is_merged(again) || !is_merged(value) {
            return value;
        }
        let leaves = Some(u128::from(then != self.frame.header));
        let continuing = function.incoming(again).filter(|edge| function.bits_of(edge.1) != leaves);
        let mut sources = continuing.filter_map(|edge| function.incoming_from(value, edge.0));
        sources.next().filter(|&first| sources.all(|other| other == first)).unwrap_or(value)
    }

    pub fn induction(&self, function: &Function, phi: Value) -> Option<Induction> {
        let ty = function[phi].ty;
        if self.homes[phi] != Some(self.frame.header) || ty.lanes.is_some() || ty.width().is_some()
        {
            return None;
        }
        let start = function.incoming_from(phi, self.frame.preheader)?;
        let next = self.when_continuing(function, function.incoming_from(phi, self.frame.latch)?);
        let (base, stride) = self.peel(function, next);
        (base == phi).then_some(Induction { start, stride })
    }

    /// A value in the first iteration, and the constant that each later one adds.
    pub fn progression(&self, function: &Function, value: Value) -> Option<(Affine, i64)> {
        self.progression_of(function, &Affine::of(function, value))
    }

    pub fn progression_of(&self, function: &Function, sum: &Affine) -> Option<(Affine, i64)> {
        let (mut first, mut step) = (Affine::default(), 0i64);
        for (&term, &factor) in &sum.0 {
            let Some(phi) = term.filter(|&it| !self.is_invariant(it)) else {
                first = first.plus(&Affine::term(term, 1), factor);
                continue;
            };
            let Induction { start, stride } = self.induction(function, phi)?;
            if !function[phi].ty.is_word_sized() {
                return None;
            }
            first = first.plus(&Affine::of(function, start), factor);
            for (part, is_added) in stride {
                let part = Affine::of(function, part).constant()?.checked_mul(factor)?;
                step = if is_added { step.checked_add(part)? } else { step.checked_sub(part)? };
            }
        }
        Some((first, step))
    }

    /// Computes in the preheader how often the loop goes round again, if that can be known.
    pub fn repeats(&self, function: &mut Function) -> Option<Value> {
        let Terminator::Branch(condition, then, _) = function[self.frame.latch].end else {
            return None;
        };
        let builder = &mut Builder::new(function, self.frame.preheader);
        self.repeats_while(builder, condition, then == self.frame.header, true)
    }

    /// Computes in the preheader for how many iterations in a row the branch that ends `block`
    /// surely stays in the loop.
    pub fn stays(&self, function: &mut Function, block: Block) -> Option<Value> {
        let Terminator::Branch(condition, then, _) = function[block].end else { return None };
        let wanted = self.loops.contains(self.frame.id, then);
        let builder = &mut Builder::new(function, self.frame.preheader);
        if self.is_invariant(condition) {
            let [always, never] = [u64::MAX, 0].map(|count| builder.size(count));
            let [then, otherwise] = if wanted { [always, never] } else { [never, always] };
            return Some(builder.select(condition, then, otherwise));
        }
        self.repeats_while(builder, condition, wanted, false)
    }

    /// For how many iterations in a row `condition` is `wanted`.
    fn repeats_while(
        &self,
        builder: &mut Builder,
        condition: Value,
        wanted: bool,
        is_sole: bool,
    ) -> Option<Value> {
        let instruction = builder.function[condition].clone();
        let is = |value: Value, truth: bool| builder.function.bits_of(value) == Some(truth.into());
        let parts = match (&instruction.op, &instruction.args[..]) {
            (Op::IntCompare(predicate), &[a, b]) => {
                let predicate = if wanted { *predicate } else { negated(*predicate) };
                return match self.is_invariant(b) {
                    true => self.repeats_until(builder, a, predicate, b, is_sole),
                    false => self.repeats_until(builder, b, swapped(predicate), a, is_sole),
                };
            }
            (Op::Int(IntOp::And, _), &[a, b]) if wanted => [a, b],
            (Op::Int(IntOp::Or, _), &[a, b]) if !wanted => [a, b],
            (Op::Select, &[a, b, no]) if wanted && is(no, false) => [a, b],
            (Op::Select, &[a, yes, b]) if !wanted && is(yes, true) => [a, b],
            _ => return None,
        };
        let [a, b] = parts.map(|part| self.repeats_while(builder, part, wanted, false));
        let is_first = builder.compare(IntPredicate::UnsignedLess, a?, b?);
        Some(builder.select(is_first, a?, b?))
    }

    fn repeats_until(
        &self,
        builder: &mut Builder,
        moving: Value,
        predicate: IntPredicate,
        bound: Value,
        is_sole: bool,
    ) -> Option<Value> {
        use IntPredicate::*;
        let (phi, ahead) = self.peel(builder.function, moving);
        let Induction { start, stride } = self.induction(builder.function, phi)?;
        let [(step, is_added)] = stride[..] else { return None };
        if !is_added && predicate == UnsignedGreaterOrEqual && step == bound {
            let first = add_up(builder, start, &ahead);
            return (builder.ty(first) == Type::word()).then(|| whole_chunks(builder, first, step));
        }
        let step = builder.function.signed_of(step)?.checked_mul(if is_added { 1 } else { -1 })?;
        let (ty, is_unit) = (builder.ty(moving), step.unsigned_abs() == 1);
        let is_exact = match predicate {
            // A longer step that missed its bound would have to go round all of 64 bits, or leave its allocation.
            NotEqual => is_unit || step != 0 && (ty.is_pointer() || ty.bits() == 64 && is_sole),
            UnsignedLess | SignedLess => step == 1,
            UnsignedGreater | SignedGreater => step == -1,
            _ => false,
        };
        if !is_exact || !self.is_invariant(bound) || ty.bits() > Type::word().bits() {
            return None;
        }
        let [start, bound] = [start, bound].map(|it| builder.reinterpret(it, ty.as_int()));
        let first = add_up(builder, start, &ahead);
        let (low, high) = if step > 0 { (first, bound) } else { (bound, first) };
        let distance = builder.int(IntOp::Sub, high, low);
        let mut repeats = builder.int_by(IntOp::UnsignedDiv, distance, step.checked_abs()?);
        if predicate != NotEqual {
            let (starts, none) =
                (builder.compare(predicate, first, bound), builder.zero(ty.as_int()));
            repeats = builder.select(starts, repeats, none);
        }
        Some(builder.resize(repeats, Type::word()))
    }
}

/// How often `size` can be taken from `length`, as `chunks_exact` does. Zero can for ever.
fn whole_chunks(builder: &mut Builder, length: Value, size: Value) -> Value {
    let (is_endless, one, most) =
        (builder.equals_zero(size), builder.size(1), builder.size(u64::MAX));
    let divisor = builder.select(is_endless, one, size);
    let chunks = builder.int(IntOp::UnsignedDiv, length, divisor);
    builder.select(is_endless, most, chunks)
}

pub fn add_up(builder: &mut Builder, start: Value, terms: &[(Value, bool)]) -> Value {
    terms.iter().fold(start, |sum, &(term, is_added)| {
        builder.int(if is_added { IntOp::Add } else { IntOp::Sub }, sum, term)
    })
}

pub fn negated(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        Equal => NotEqual,
        NotEqual => Equal,
        UnsignedLess => UnsignedGreaterOrEqual,
        UnsignedLessOrEqual => UnsignedGreater,
        UnsignedGreater => UnsignedLessOrEqual,
        UnsignedGreaterOrEqual => UnsignedLess,
        SignedLess => SignedGreaterOrEqual,
        SignedLessOrEqual => SignedGreater,
        SignedGreater => SignedLessOrEqual,
        SignedGreaterOrEqual => SignedLess,
    }
}

pub fn swapped(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        Equal | NotEqual => predicate,
        UnsignedLess => UnsignedGreater,
        UnsignedLessOrEqual => UnsignedGreaterOrEqual,
        UnsignedGreater => UnsignedLess,
        UnsignedGreaterOrEqual => UnsignedLessOrEqual,
        SignedLess => SignedGreater,
        SignedLessOrEqual => SignedGreaterOrEqual,
        SignedGreater => SignedLess,
        SignedGreaterOrEqual => SignedLessOrEqual,
    }
}
