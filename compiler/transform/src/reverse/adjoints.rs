//! Transposes the linear steps of one block, last first.
//!
//! An adjoint that nothing has added to is absent, not zero, so it costs nothing. One that stays
//! within its block is a plain value; one that crosses blocks lives in a variable, which is zero
//! again once its value's definition has been reversed.

use std::collections::BTreeMap;

use autodiff_ir::{Builder, Callee, Helper, Math, Op, Type, Value, Variable};
use rustc_hash::FxHashMap;

use crate::batch::Batch;
use crate::linear::{Address, Anchor, Linear, Step, Target};
use crate::rules::Partial;

/// What the blocks of one reverse sweep share.
pub struct Adjoints<'a> {
    pub batch: Batch,
    pub outlines_lanes: bool,
    pub context: Value,
    pub tape: Variable,
    pub types: &'a FxHashMap<Value, Type>,
    pub tickets: &'a FxHashMap<Value, Value>,
    /// The loads whose adjoints go where their task's lane says.
    pub shifted: &'a FxHashMap<Value, Anchor>,
    /// The homes of the adjoints that cross blocks.
    pub variables: FxHashMap<Value, Variable>,
}

pub struct Transpose<'a, 'f> {
    pub builder: Builder<'f>,
    shared: &'a Adjoints<'a>,
    /// What this block has added to each adjoint.
    added: BTreeMap<Value, Value>,
}

impl<'a, 'f> Transpose<'a, 'f> {
    pub fn new(builder: Builder<'f>, shared: &'a Adjoints<'a>) -> Self {
        Transpose { builder, shared, added: BTreeMap::new() }
    }

    /// Hands what the block added to the blocks after it.
    pub fn finish(&mut self) {
        for (value, amount) in std::mem::take(&mut self.added) {
            if let Some(&variable) = self.shared.variables.get(&value) {
                let before = self.builder.get(variable);
                let after = self.builder.relaxed(Math::Add, &[before, amount]);
                self.builder.set(variable, after);
            }
        }
    }

    fn sum(&mut self, a: Option<Value>, b: Value) -> Value {
        a.map_or(b, |a| self.builder.relaxed(Math::Add, &[a, b]))
    }

    /// The whole adjoint of a value, which is zero from here on.
    pub fn take(&mut self, value: Value) -> Option<Value> {
        let (mut total, ty) = (self.added.remove(&value), self.shared.types[&value]);
        if let Some(&variable) = self.shared.variables.get(&value) {
            let (kept, zero) = (self.builder.get(variable), self.builder.zero(ty));
            self.builder.set(variable, zero);
            total = Some(self.sum(total, kept));
        }
        if let Some(&tickets) = self.shared.tickets.get(&value) {
            let Adjoints { batch, context, outlines_lanes, .. } = *self.shared;
            let collected = batch.read(
                &mut self.builder,
                Helper::Collect,
                [context, tickets],
                ty,
                outlines_lanes,
            );
            total = Some(self.sum(total, collected));
        }
        total
    }

    pub fn add(&mut self, target: Target, amount: Value) {
        match target {
            _ if self.builder.is_zero(amount) => {}
            Target::Adjoint(value) => {
                let amount = self.builder.reinterpret(amount, self.shared.types[&value]);
                let before = self.added.get(&value).copied();
                let after = self.sum(before, amount);
                self.added.insert(value, after);
            }
            Target::Tickets(bytes) => {
                let Adjoints { batch, context, outlines_lanes, .. } = *self.shared;
                batch.redeem(&mut self.builder, [context, bytes], amount, outlines_lanes);
            }
        }
    }

    /// Where to find an adjoint in memory. That of constant memory goes to a scrap of stack.
    fn locate(&mut self, address: Address, ty: Type) -> Value {
        let Some(is_constant) = address.is_constant else { return address.twin };
        let Adjoints { batch: Batch(scale), context, .. } = *self.shared;
        if let Some(found) = address.in_span(&mut self.builder, context, ty.bytes() / scale, scale)
        {
            return found;
        }
        let op = Op::Stack { bytes: ty.bytes(), align: 16 };
        let scrap = self.builder.push(op, &[], Type::POINTER);
        self.builder.select(is_constant, scrap, address.twin)
    }

    fn shift(&mut self, load: Value, from: Address) -> Address {
        let Some(&(anchor, width)) = self.shared.shifted.get(&load) else { return from };
        let args = [self.shared.context, self.builder.size(width.bytes()), anchor];
        let shift = self.builder.ask(Helper::Shift, &args);
        Address { twin: self.builder.offset(from.twin, shift), ..from }
    }

    pub fn step(&mut self, step: &Step) {
        self.builder.location = step.location;
        let batch = self.shared.batch;
        match &step.linear {
            Linear::Store { to, value, ty } => {
                let at = self.locate(*to, *ty);
                let (adjoint, zero) =
                    (self.builder.load(to.access, at, *ty), self.builder.zero(*ty));
                self.builder.store(to.access, at, zero);
                value.iter().for_each(|&target| self.add(target, adjoint));
            }
            Linear::Seed { value, adjoint } => self.add(Target::Adjoint(*value), *adjoint),
            Linear::Scale { by, start, parts, group } => {
                let Some(factor) = self.take(*by) else { return };
                start.iter().for_each(|&target| self.add(target, factor));
                for &(within, outside) in parts {
                    let (Some(part), ty) = (self.take(within), self.shared.types[&within]) else {
                        continue;
                    };
                    let factor = self.builder.convert(factor, ty.lane());
                    let amount = Partial::Times(factor).apply(&mut self.builder, part, ty);
                    self.add(Target::Adjoint(outside), amount);
                }
                if let Some(group) = *group {
                    let factor = self.builder.convert(factor, Type::F64);
                    self.builder.run(Helper::AddScaled, &[self.shared.context, group, factor]);
                }
            }
            Linear::Clear { to, bytes } => self.builder.clear(to.access, to.twin, *bytes),
            Linear::Runtime { helper, args } => _ = self.builder.run(*helper, args),
            Linear::Call { reverse, results, args } => {
                let mut given = vec![self.shared.context, self.builder.get(self.shared.tape)];
                for &(result, ty) in results {
                    let adjoint = result.and_then(|result| self.take(result));
                    let adjoint = adjoint.unwrap_or_else(|| self.builder.zero(ty));
                    given.extend(batch.pass(&mut self.builder, adjoint));
                }
                let types: Vec<_> = [Type::POINTER]
                    .into_iter()
                    .chain(args.iter().flat_map(|it| batch.passed_types(it.1)))
                    .collect();
                let returned = self.builder.call(Callee::Derived(*reverse), &given, &types, None);
                self.builder.set(self.shared.tape, returned[0]);
                let mut passed = returned.into_iter().skip(1);
                for &(target, ty) in args {
                    let adjoint = batch.receive(&mut self.builder, &mut passed, ty);
                    target.into_iter().for_each(|target| self.add(target, adjoint));
                }
            }
            linear => {
                if let Some(adjoint) = self.take(linear.results()[0]) {
                    self.distribute(linear, adjoint);
                }
            }
        }
    }

    /// Hands the adjoint of a step's one result to its operands.
    fn distribute(&mut self, linear: &Linear, adjoint: Value) {
        let (result_type, batch) = (self.builder.ty(adjoint), self.shared.batch);
        match linear {
            Linear::Sum { terms, .. } => {
                for &(target, partial, ty) in terms {
                    let amount = partial.apply(&mut self.builder, adjoint, ty);
                    self.add(target, amount);
                }
            }
            Linear::Load { result, from, .. } => {
                let from = &self.shift(*result, *from);
                let at = self.locate(*from, result_type);
                let before = self.builder.load(from.access, at, result_type);
                let after = self.sum(Some(before), adjoint);
                self.builder.store(from.access, at, after);
            }
            Linear::ExtractLane { vector, index, ty, .. } => {
                let zero = self.builder.zero(*ty);
                let amount = batch.insert(&mut self.builder, zero, adjoint, *index);
                self.add(*vector, amount);
            }
            Linear::InsertLane { vector, lane, index, .. } => {
                let builder = &mut self.builder;
                let taken = batch.extract(builder, adjoint, *index);
                let zero = builder.zero(builder.ty(taken));
                let rest = batch.insert(builder, adjoint, zero, *index);
                lane.iter().for_each(|&target| self.add(target, taken));
                vector.iter().for_each(|&target| self.add(target, rest));
            }
            Linear::Shuffle { sides, mask, ty, .. } => {
                for (first, side) in [0, ty.lane_count() as u32].into_iter().zip(sides) {
                    side.iter()
                        .for_each(|&target| self.unshuffle(target, adjoint, mask, first, *ty));
                }
            }
            _ => unreachable!("the other steps have no single result"),
        }
    }

    /// Shuffles an adjoint back to the side whose lanes start at `first`, once for each time that
    /// its most used lane was used.
    fn unshuffle(&mut self, side: Target, adjoint: Value, mask: &[u32], first: u32, ty: Type) {
        let uses_of = |lane: u32| (0..).zip(mask).filter(move |(_, from)| **from == first + lane);
        let (zero, zero_lane) = (self.builder.zero(self.builder.ty(adjoint)), mask.len() as u32);
        for round in 0.. {
            let source = |lane| uses_of(lane).nth(round).map_or(zero_lane, |(at, _)| at);
            let back: Vec<u32> = (0..ty.lane_count() as u32).map(source).collect();
            if back.iter().all(|&from| from == zero_lane) {
                return;
            }
            let amount = self.builder.push(Op::Shuffle(back), &[adjoint, zero], ty);
            self.add(side, amount);
        }
    }
}
