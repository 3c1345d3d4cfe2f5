//! Has the rule of one mode serve the other, by way of the Jacobian that it gives for unit vectors.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::{mem, ptr};

use super::argument::Mode;
use super::function::Function;
use super::model::Rule;
use super::record::{Record, Slope, Start, discard};
use crate::lanes::{Lanes, Part};
use crate::markers::{self, is_differentiated};
use crate::runtime::{boxed, push};

/// What is left of a record for the reverse sweep. A forward rule's arguments may not last so long.
struct Jacobian {
    slopes: Vec<Slope>,
    inputs: Part,
    outputs: Part,
    width: usize,
    _lanes: Lanes,
}

/// `Record::push_forward` by a reverse rule.
pub fn push_forward<V, R, U: Rule<V, R>>(record: &mut Record<V, R, U>) {
    let width = record.width;
    if (0..width).all(|direction| record.inputs.is_zero(direction)) && !is_differentiated() {
        return;
    }
    let (tangents, sums) = (record.inputs.take_copy(), record.outputs.take_copy());
    // SAFETY: the part is dropped first.
    let mut part = unsafe { sums.whole() };
    record.each_slope(Mode::Reverse, |Slope { input, output, value }| {
        accumulate(&mut part, output, value, &tangents, input, width);
    });
    record.outputs.copy_from(&sums);
}

/// Takes the function's place in reverse mode, with a forward rule.
#[inline]
pub fn reverse<V, R, F: Function<V, R>, U: Rule<V, R>>(values: V, function: F, rule: U) -> R {
    // SAFETY: only the engine chooses this function. `begin` fills in both pointers or unwinds. The
    // Jacobian borrows nothing, owns the lanes, and is the engine's to discard from `backward` on.
    unsafe {
        let (width, record) = (markers::width(1), ptr::null_mut());
        let start = Start { values: &raw const values, function, rule, width, record };
        let mut both = (start, ptr::null_mut::<Jacobian>());
        markers::outside(begin::<V, R, F, U>, (&raw mut both).cast());
        let (record, jacobian) = (both.0.record, both.1);
        Record::harvest(record, &values);
        markers::backward(pull_back, jacobian.cast(), discard_jacobian);
        let result = Record::hand_over(record, &values);
        markers::outside(discard::<V, R, U>, record.cast());
        result
    }
}

unsafe extern "C-unwind" fn begin<V, R, F: Function<V, R>, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: `reverse` passes such a pair, whose values are alive.
    let ((start, jacobian), values) = unsafe {
        let both = &mut *data.cast::<(Start<V, R, F, U>, *mut Jacobian)>();
        let values = &*both.0.values;
        (both, values)
    };
    let mut record = boxed(Record::new(start.function, start.rule, values, start.width));
    let mut slopes = Vec::new();
    record.each_slope(Mode::Forward, |slope| push(&mut slopes, slope));
    *jacobian = Box::into_raw(boxed(Jacobian {
        slopes,
        inputs: record.inputs.clone(),
        outputs: record.outputs.clone(),
        width: record.width,
        _lanes: mem::replace(&mut record.lanes, Lanes::empty()),
    }));
    start.record = Box::into_raw(record);
}

unsafe extern "C-unwind" fn pull_back(data: *mut u8) {
    // SAFETY: the reverse sweep passes what `begin` made, and waits.
    let Jacobian { slopes, inputs, outputs, width, .. } = unsafe { &mut *data.cast() };
    inputs.clear();
    for &Slope { input, output, value } in &*slopes {
        accumulate(inputs, input, value, outputs, output, *width);
    }
    outputs.clear();
}

unsafe extern "C-unwind" fn discard_jacobian(data: *mut u8, _: u16, _: f32) {
    // SAFETY: `begin` leaked this box.
    drop(unsafe { Box::from_raw(data.cast::<Jacobian>()) });
}

/// Adds `slope` times one float of `terms` to one of `sums`, in each direction.
fn accumulate(sums: &mut Part, sum: usize, slope: f64, terms: &Lanes, term: usize, width: usize) {
    for direction in 0..width {
        let factor = terms.get(term, direction);
        let product = slope * factor;
        // A zero wins over NaN and infinity. Otherwise it stays, as it may have a slope itself.
        if !(product.is_nan() && (slope == 0.0 || factor == 0.0)) {
            sums.set(sum, direction, sums.get(sum, direction) + product);
        }
    }
}
