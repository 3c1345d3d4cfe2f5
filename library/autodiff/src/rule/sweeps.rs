//! What a derivative of each mode runs in the place of a function with a rule.

use alloc::boxed::Box;
use core::ptr;

use autodiff_abi::codes::Join;

use super::argument::Argument;
use super::function::Function;
use super::model::Rule;
use super::output::Keep;
use super::record::{Record, Start, discard};
use super::transpose;
use crate::markers;
use crate::runtime::{Graph, boxed};

/// If it `TRANSPOSES`, the rule is one for reverse mode.
#[inline]
pub fn forward<V, R, F: Function<V, R>, U: Rule<V, R>, const TRANSPOSES: bool>(
    values: V,
    function: F,
    rule: U,
) -> R {
    // SAFETY: only the engine chooses this function. Each step is given the record that it expects,
    // and the one that may unwind frees it then.
    unsafe {
        let record = harvested(&values, function, rule, begin_forward::<V, R, F, U>);
        match markers::graph(0) {
            0 => markers::outside(push_forward::<V, R, U, TRANSPOSES>, record.cast()),
            graph => {
                let mut both = (record, graph);
                markers::outside(link::<V, R, U>, (&raw mut both).cast());
            }
        }
        let result = Record::hand_over(record, &values);
        markers::outside(discard::<V, R, U>, record.cast());
        result
    }
}

#[inline]
pub fn reverse<V, R, F: Function<V, R>, U: Rule<V, R, Output: Keep<R>>>(
    values: V,
    function: F,
    rule: U,
) -> R {
    // SAFETY: only the engine chooses this function. The record borrows only what lasts, and is the
    // engine's to discard from `backward` on.
    unsafe {
        let record = harvested(&values, function, rule, begin_reverse::<V, R, F, U>);
        markers::backward(pull_back::<V, R, U>, record.cast(), discard_later::<V, R, U>);
        Record::hand_over(record, &values)
    }
}

/// Has `begin` run the function, and harvests the arguments into the record that it makes.
#[inline(always)]
unsafe fn harvested<V, R, F, U: Rule<V, R>>(
    values: *const V,
    function: F,
    rule: U,
    begin: markers::Thunk,
) -> *mut Record<V, R, U> {
    // SAFETY: the caller is a chosen function, and `begin` fills in the record or unwinds.
    unsafe {
        let width = markers::width(1);
        let mut start = Start { values, function, rule, width, record: ptr::null_mut() };
        start.rule.arguments_mut().ask(&*values);
        markers::outside(begin, (&raw mut start).cast());
        Record::harvest(start.record, values);
        start.record
    }
}

unsafe extern "C-unwind" fn begin_forward<V, R, F: Function<V, R>, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: `harvested` passes such a start, whose values are alive.
    unsafe {
        let start = &mut *data.cast::<Start<V, R, F, U>>();
        let record = Record::new(start.function, start.rule, &*start.values, start.width);
        start.record = Box::into_raw(boxed(record));
    }
}

unsafe extern "C-unwind" fn begin_reverse<
    V,
    R,
    F: Function<V, R>,
    U: Rule<V, R, Output: Keep<R>>,
>(
    data: *mut u8,
) {
    // SAFETY: `harvested` passes such a start, whose values are alive.
    unsafe {
        let start = &mut *data.cast::<Start<V, R, F, U>>();
        let record = Record::new(start.function, start.rule, &*start.values, start.width);
        start.record = Box::into_raw(boxed(record.for_reverse()));
    }
}

/// Drops a record whose results nobody will take.
struct OnUnwind<T>(*mut T);

impl<T> Drop for OnUnwind<T> {
    fn drop(&mut self) {
        // SAFETY: the record was boxed, and the panic ends its only other user.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

unsafe extern "C-unwind" fn push_forward<V, R, U: Rule<V, R>, const TRANSPOSES: bool>(
    data: *mut u8,
) {
    let guard = OnUnwind(data.cast::<Record<V, R, U>>());
    // SAFETY: `forward` passes such a record, and waits.
    let record = unsafe { &mut *guard.0 };
    if const { TRANSPOSES } {
        transpose::push_forward(record);
    } else {
        record.push_forward();
    }
    core::mem::forget(guard);
}

/// Takes the rule's place in a structural derivative. A rule gives only the slopes at one point, so
/// each output counts as any function of all the inputs.
unsafe extern "C-unwind" fn link<V, R, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: `forward` passes such a pair, and waits.
    let (record, graph) = unsafe { data.cast::<(*mut Record<V, R, U>, usize)>().read() };
    let guard = OnUnwind(record);
    // SAFETY: as above.
    let (Record { inputs, outputs, .. }, graph) = unsafe { (&mut *record, Graph::at(graph)) };
    let all =
        (0..inputs.count()).fold(0.0, |all, at| graph.join(Join::Sum, all, inputs.get(at, 0)));
    let node = graph.join(Join::Curve, all, 0.0);
    (0..outputs.count()).for_each(|at| outputs.set(at, 0, node));
    core::mem::forget(guard);
}

unsafe extern "C-unwind" fn pull_back<V, R, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: the reverse sweep passes the record that `reverse` made, and waits.
    unsafe { (*data.cast::<Record<V, R, U>>()).pull_back() }
}

unsafe extern "C-unwind" fn discard_later<V, R, U: Rule<V, R>>(data: *mut u8, _: u16, _: f32) {
    // SAFETY: as for `discard`.
    unsafe { discard::<V, R, U>(data) }
}
