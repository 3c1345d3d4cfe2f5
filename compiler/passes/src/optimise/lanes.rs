//! Recognises a loop that was unrolled by hand, such as the reverse of a dot product with eight sums.
//!
//! Each iteration adds to a whole run of neighbouring adjoints. Those are the lanes of a vector as they
//! stand. The loop vectoriser would take its lanes from different iterations instead, and spend most of
//! its time on shuffles. This is only a hint to the host, and changes no instruction.

use std::collections::{BTreeMap, BTreeSet};

use autodiff_ir::induction::Scan;
use autodiff_ir::{Function, Op, Value, class};

/// The vectoriser copes with pairs and triples.
const FEWEST_LANES: usize = 4;

pub fn is_unrolled(function: &Function, scan: &Scan) -> bool {
    let mut runs = BTreeMap::<_, BTreeSet<i64>>::new();
    for &store in &function[scan.frame.header].body {
        if let (Op::Store(access), &[address, value]) = function.parts(store)
            && access.class.is_some_and(class::is_shadow)
            && let Some((mut first, step)) = scan.progression(function, twin(function, address))
        {
            let offset = first.0.remove(&None).unwrap_or(0);
            runs.entry((first, step, function[value].ty.bytes())).or_default().insert(offset);
        }
    }
    runs.iter().any(|((_, step, bytes), offsets)| {
        offsets.len() >= FEWEST_LANES && offsets.len() as u64 * bytes == step.unsigned_abs()
    })
}

/// The address where memory is not constant.
pub fn twin(function: &Function, address: Value) -> Value {
    match function.parts(address) {
        (Op::Select, &[_, _, twin]) => twin,
        _ => address,
    }
}
