//! Tests, before a loop, that two runs of addresses which move together never meet.

use std::collections::BTreeMap;

use autodiff_ir::induction::Scan;
use autodiff_ir::{Affine, Builder, Function, IntOp, IntPredicate, Op, Type, Value};

/// Testing a loop with more stores, or more pairs of runs, costs more than it gains.
const MOST_STORES: usize = 16;
const MOST_GAPS: usize = 24;

fn accessed_bytes(function: &Function, access: Value) -> u64 {
    function[function[access].args.get(1).copied().unwrap_or(access)].ty.bytes()
}

#[derive(Default)]
pub struct Overlaps {
    /// By the varying part of a distance and the size of a step: the most bytes that the constant
    /// part and the accesses themselves add to a run, if that part is negative and if it is positive.
    gaps: BTreeMap<(Affine, u64), [i64; 2]>,
}

impl Overlaps {
    /// Asks that `access` keeps clear of the loop's other loads and stores that pass `test`. Gives
    /// nothing if that cannot be tested.
    pub fn require_apart(
        &mut self,
        function: &Function,
        scan: &Scan,
        access: Value,
        test: impl Fn(Value) -> bool,
    ) -> Option<()> {
        let class_of = |value: Value| match function[value].op {
            Op::Load(access) | Op::Store(access) => Some(access.class),
            _ => None,
        };
        let (class, (start, step)) =
            (class_of(access)?, scan.progression(function, function[access].args[0])?);
        let may_alias = |other: Option<u32>| class.zip(other).is_none_or(|(a, b)| a == b);
        for &other in &function[scan.frame.header].body {
            if class_of(other).is_some_and(may_alias) && test(other) {
                let (first, _) = scan
                    .progression(function, function[other].args[0])
                    .filter(|it| it.1 == step)?;
                let mut gap = first.plus(&start, -1);
                let mut shift = gap.0.remove(&None).unwrap_or(0);
                if gap.0.is_empty() || shift.unsigned_abs() > 1 << (Type::word().bits() / 2) {
                    return None;
                }
                if gap.times(-1) < gap {
                    (gap, shift) = (gap.times(-1), -shift);
                }
                let size =
                    accessed_bytes(function, access).max(accessed_bytes(function, other)) as i64;
                self.add((gap, step.unsigned_abs()), [size + shift, size - shift]);
            }
        }
        Some(())
    }

    /// What it takes for no iteration to touch memory that another writes, if there is anything to
    /// ask and it can be tested. `ignored` accesses will be gone.
    pub fn for_independence(
        function: &Function,
        scan: &Scan,
        ignored: &[Value],
    ) -> Option<Overlaps> {
        let mut overlaps = Overlaps::default();
        let body = function[scan.frame.header].body.iter().filter(|it| !ignored.contains(it));
        let stores: Vec<Value> =
            body.copied().filter(|&it| matches!(function[it].op, Op::Store(_))).collect();
        for &store in Some(&stores).filter(|stores| stores.len() <= MOST_STORES)? {
            let place = scan.progression(function, function[store].args[0])?;
            let bytes = accessed_bytes(function, store);
            let is_elsewhere = |other: Value| {
                let is_here = accessed_bytes(function, other) == bytes
                    && scan.progression(function, function[other].args[0]).as_ref() == Some(&place);
                !is_here && !ignored.contains(&other)
            };
            overlaps
                .require_apart(function, scan, store, is_elsewhere)
                .filter(|()| place.1.unsigned_abs() >= bytes)?;
        }
        (1..=MOST_GAPS).contains(&overlaps.gaps.len()).then_some(overlaps)
    }

    pub fn extend(&mut self, other: Overlaps) {
        other.gaps.into_iter().for_each(|(gap, margins)| self.add(gap, margins));
    }

    fn add(&mut self, gap: (Affine, u64), margins: [i64; 2]) {
        let known = self.gaps.entry(gap).or_insert(margins);
        *known = [0, 1].map(|side| known[side].max(margins[side]));
    }

    /// Whether all that was asked holds, in a loop that goes round again `repeats` times.
    pub fn check(&self, builder: &mut Builder, repeats: Value) -> Value {
        self.gaps.iter().fold(builder.integer(Type::BOOL, 1), |all, ((gap, step), margins)| {
            let (gap, run) =
                (gap.build(builder), builder.int_by(IntOp::Mul, repeats, *step as i64));
            // A gap lies outside `-below..=above` if adding `below` leaves it beyond their sum.
            let [below, above] = margins.map(|margin| builder.int_by(IntOp::Add, run, margin - 1));
            let (shifted, both) =
                (builder.int(IntOp::Add, gap, below), builder.int(IntOp::Add, below, above));
            let is_apart = builder.compare(IntPredicate::UnsignedGreater, shifted, both);
            builder.int(IntOp::And, all, is_apart)
        })
    }
}
