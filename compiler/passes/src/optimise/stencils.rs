//! Turns the scatter that reverses a stencil into a gather.
//!
//! Adding to `d[j - 1]`, `d[j]` and `d[j + 1]` makes each iteration wait for the last one's store.
//! Instead, what is owed to the elements ahead rides along in registers, and each element is added
//! to once, as the loop leaves it behind.

use std::collections::BTreeMap;

use autodiff_ir::induction::Scan;
use autodiff_ir::{Access, Affine, Block, Builder, Flags, Function, Math, Op, Value, class};

use super::loop_copy::Version;
use super::overlaps::Overlaps;

/// The most elements between the two ends of a stencil.
const WIDEST: i64 = 8;

/// `store(address, load(address) + amount)`
#[derive(Clone, Copy)]
struct Addition {
    store: Value,
    load: Value,
    address: Value,
    amount: Value,
    access: Access,
}

/// Additions to one array, each with how many iterations ahead of the hindmost it is.
struct Stream {
    step: i64,
    additions: Vec<(i64, Addition)>,
}

pub struct Stencil {
    streams: Vec<Stream>,
}

fn as_addition(function: &Function, body: &[Value], at: usize) -> Option<Addition> {
    let &[load, sum, store] = body.get(at..at + 3)? else { return None };
    let (&Op::Store(access), &[address, stored]) = function.parts(store) else {
        return None;
    };
    let is_it = function[load].op == Op::Load(access)
        && function[sum].op == Op::Math(Math::Add, Flags::RELAXED, None)
        && [function[load].args[0], function[sum].args[0], stored] == [address, load, sum]
        && body
            .iter()
            .filter(|&&user| function[user].args.iter().any(|it| [load, sum].contains(it)))
            .count()
            == 2;
    (is_it && access.class.is_some_and(class::is_shadow)).then(|| Addition {
        store,
        load,
        address,
        amount: function[sum].args[1],
        access,
    })
}

impl Stencil {
    /// Also notes that nothing else in the loop may touch the elements whose additions are put off.
    pub fn find(function: &Function, scan: &Scan, overlaps: &mut Overlaps) -> Option<Stencil> {
        let body = function[scan.frame.header].body.clone();
        let additions: Vec<_> =
            (0..body.len()).filter_map(|at| as_addition(function, &body, at)).collect();
        let mut arrays = BTreeMap::<(Affine, i64), Vec<(i64, Addition)>>::new();
        for &addition in &additions {
            if let Some((mut start, step)) = scan.progression(function, addition.address)
                && step.unsigned_abs() == function[addition.amount].ty.bytes()
            {
                let offset = start.0.remove(&None).unwrap_or(0);
                arrays.entry((start, step)).or_default().push((offset, addition));
            }
        }
        let mut streams = Vec::new();
        for ((_, step), mut members) in arrays {
            members.sort_by_key(|member| member.0.wrapping_mul(step.signum()));
            let hindmost = members[0].0;
            let ahead = |&(offset, addition): &(i64, Addition)| {
                let bytes = offset.checked_sub(hindmost).filter(|bytes| bytes % step == 0)?;
                (0..=WIDEST).contains(&(bytes / step)).then_some((bytes / step, addition))
            };
            let Some(members) = members.iter().map(ahead).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if members.iter().all(|member| member.0 == 0) {
                continue;
            }
            let is_other =
                |value: Value| additions.iter().all(|it| ![it.load, it.store].contains(&value));
            for (_, addition) in &members {
                overlaps.require_apart(function, scan, addition.store, is_other)?;
            }
            streams.push(Stream { step, additions: members });
        }
        (!streams.is_empty()).then_some(Stencil { streams })
    }

    /// The loads and stores that merging leaves out.
    pub fn spared(&self) -> Vec<Value> {
        let ahead = self.streams.iter().flat_map(|stream| &stream.additions[1..]);
        ahead.flat_map(|(_, addition)| [addition.load, addition.store]).collect()
    }

    pub fn merge(self, function: &mut Function, version: &Version, preheader: Block) {
        let copy = |value: Value| version.copies.get(value);
        for Stream { step, additions } in self.streams {
            let (hindmost, foremost) = (additions[0].1, additions[additions.len() - 1].0);
            let (address, ty) = (copy(hindmost.address), function[hindmost.amount].ty);
            let is_merged = |value: &Value| additions.iter().any(|it| copy(it.1.store) == *value);
            function[version.body].body.retain(|value| !is_merged(value));

            let builder = &mut Builder::new(function, version.body);
            let zero = builder.zero(ty);
            let mut owed = zero;
            for ahead in (0..=foremost).rev() {
                builder.block = version.body;
                for (_, addition) in additions.iter().filter(|addition| addition.0 == ahead) {
                    let amount = copy(addition.amount);
                    owed = if owed == zero {
                        amount
                    } else {
                        builder.relaxed(Math::Add, &[owed, amount])
                    };
                }
                // What is still owed when the loop ends is paid then.
                builder.block = if ahead == 0 { version.body } else { version.finish };
                let element = builder.offset_by(address, ahead * step);
                let before = builder.load(hindmost.access, element, ty);
                let after = builder.relaxed(Math::Add, &[before, owed]);
                builder.store(hindmost.access, element, after);
                owed = builder.function.add_phi(
                    version.body,
                    ty,
                    [(preheader, zero), (version.body, owed)],
                );
            }
        }
    }
}
