//! What a derivative of each mode runs in the place of an operation.

use alloc::boxed::Box;
use core::array::from_fn;
use core::ptr::{null, null_mut};

use super::contract::{Call, Operand, Operation, Undefined};
use super::shadow::Shadow;
use super::view::{View, ViewMut};
use crate::Float;
use crate::markers::{self, Found, Surroundings, call_chosen, is_differentiated};
use crate::runtime::{Derivative, boxed};

/// Runs an [`Operation`]. A derivative that reaches this call uses the operation's rules.
///
/// The rules take an input to have been read before any output was written.
#[inline]
pub fn apply<T: Float, P: Operation<T, I, O>, const I: usize, const O: usize>(
    operation: &mut P,
    inputs: [View<T>; I],
    outputs: [ViewMut<T>; O],
) {
    let chosen = [differentiate::<T, P, I, O, false>, differentiate::<T, P, I, O, true>];
    let plain = |it: Operands<T, P, I, O>| it.operation.run(it.inputs, it.outputs);
    call_chosen(Operands { operation, inputs, outputs }, plain, chosen, chosen);
}

/// Says that the next operation also writes `bytes` of memory that hold no active floats, such as pivots.
///
/// # Safety
///
/// That memory must be writable, and the operation must overwrite whatever floats are in it.
#[inline(always)]
pub unsafe fn overwrites(start: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise is the marker's.
    unsafe { markers::overwritten(start, bytes) }
}

struct Operands<'a, T, P, const I: usize, const O: usize> {
    operation: &'a mut P,
    inputs: [View<'a, T>; I],
    outputs: [ViewMut<'a, T>; O],
}

/// What the engine says of one operand.
#[derive(Clone, Copy)]
struct Answers {
    found: Found,
    lasts: bool,
}

/// What the step outside is given, and where it leaves the record.
struct Start<'a, T, P, const I: usize, const O: usize> {
    operands: Operands<'a, T, P, I, O>,
    surroundings: Surroundings,
    directions: usize,
    inputs: [Answers; I],
    outputs: [Answers; O],
    record: *mut u8,
}

struct Record<T: 'static, Kept, const I: usize, const O: usize> {
    kept: Kept,
    inputs: [Shadow<T>; I],
    outputs: [Shadow<T>; O],
    run: Derivative,
}

/// This is all that the engine sees. Its loops are short enough to be unrolled, which keeps the
/// operands apart.
#[allow(clippy::needless_range_loop)]
fn differentiate<T, P, const I: usize, const O: usize, const IS_REVERSE: bool>(
    operands: Operands<T, P, I, O>,
) where
    T: Float,
    P: Operation<T, I, O>,
{
    let found = Found { twin: null_mut(), paged: null(), holds_tickets: 0 };
    let nothing = Answers { found, lasts: false };
    let (reads, writes) =
        (operands.inputs.map(|it| it.span()), operands.outputs.map(|it| it.span()));
    // SAFETY: only the engine chooses this function. The markers declare all that `Operation` allows
    // outside code to touch, and the record is the engine's to discard from `backward` on.
    unsafe {
        markers::overwritten((&raw mut *operands.operation).cast(), size_of::<P>());
        let mut start = Start {
            operands,
            surroundings: Surroundings { context: null_mut(), place: null(), length: 0 },
            directions: markers::width(1),
            inputs: [nothing; I],
            outputs: [nothing; O],
            record: null_mut(),
        };
        markers::operate(&raw mut start.surroundings);
        for to in writes {
            for at in 0..I {
                T::compute(to, reads[at], &raw mut start.inputs[at].found);
            }
            for at in 0..O {
                T::compute(to, writes[at], &raw mut start.outputs[at].found);
            }
        }
        for at in 0..I {
            markers::lasts(reads[at].0.cast(), &raw mut start.inputs[at].lasts, reads[at].1);
        }
        let ask = |start: *mut Start<T, P, I, O>| {
            for at in 0..O {
                let answer = &raw mut (*start).outputs[at].lasts;
                markers::lasts(writes[at].0.cast(), answer, writes[at].1);
            }
        };
        ask(&raw mut start);
        markers::outside(begin::<T, P, I, O, IS_REVERSE>, (&raw mut start).cast());
        // The new values are now there for the engine to note, if another thread could change them.
        ask(&raw mut start);
        if IS_REVERSE && !start.record.is_null() {
            markers::backward(pull_back::<T, P, I, O>, start.record, discard::<T, P::Kept, I, O>);
        }
    }
}

unsafe extern "C-unwind" fn begin<T, P, const I: usize, const O: usize, const IS_REVERSE: bool>(
    data: *mut u8,
) where
    T: Float,
    P: Operation<T, I, O>,
{
    // SAFETY: `differentiate` passes such a start, with the markers' answers in it, and waits.
    let start = unsafe { &mut *data.cast::<Start<T, P, I, O>>() };
    // SAFETY: as above.
    let run = unsafe { Derivative::new(start.surroundings, start.directions) };
    let (views, outputs) = (start.operands.inputs, start.operands.outputs);
    let is_overwritten = views.map(|input| outputs.iter().any(|it| may_overlap(input, **it)));
    // SAFETY: as above.
    let (mut input_shadows, mut output_shadows): ([_; I], [_; O]) = unsafe {
        let is_tangled = |at: usize| is_overwritten[at] || IS_REVERSE && views[at].may_repeat();
        (
            from_fn(|at| Shadow::new(views[at], start.inputs[at].found, is_tangled(at), run)),
            from_fn(|at| Shadow::new(*outputs[at], start.outputs[at].found, false, run)),
        )
    };
    // An enclosing derivative meets the operation again.
    let operation = &mut *start.operands.operation;
    if !output_shadows.iter().any(Shadow::is_active) {
        return apply(operation, views, outputs);
    }
    let inputs = from_fn(|at| Operand {
        values: views[at],
        is_active: input_shadows[at].is_active(),
        lasts: start.inputs[at].lasts && !is_overwritten[at],
    });
    let last = start.outputs.map(|it| it.lasts);
    let kept = P::record(Call { operation, inputs, outputs, last, run: apply });
    if IS_REVERSE {
        output_shadows.iter_mut().for_each(|it| it.renew_tickets(run));
        let record = Record { kept, inputs: input_shadows, outputs: output_shadows, run };
        start.record = Box::into_raw(boxed(record)).cast();
        return;
    }
    let active = input_shadows.iter_mut().filter(|it| it.is_active());
    active.chain(&mut output_shadows).for_each(|it| it.begin_forward(run));
    for direction in 0..run.directions {
        let inputs = input_shadows.each_mut().map(|it| Some(*active_view(it, direction, run)?));
        let outputs = output_shadows.each_mut().map(|it| it.view(direction, run));
        if let Err(Undefined(what)) = P::forward(&kept, inputs, outputs) {
            run.note_undefined(what, false);
        }
    }
    output_shadows.iter_mut().for_each(|it| it.end_forward(run));
}

unsafe extern "C-unwind" fn pull_back<T, P, const I: usize, const O: usize>(data: *mut u8)
where
    T: Float,
    P: Operation<T, I, O>,
{
    // SAFETY: the reverse sweep passes the record that `begin` made, and waits.
    let record = unsafe { &mut *data.cast::<Record<T, P::Kept, I, O>>() };
    let run = record.run;
    record
        .inputs
        .iter_mut()
        .filter(|it| it.is_active())
        .for_each(|it| it.begin_reverse(false, run));
    record.outputs.iter_mut().for_each(|it| it.begin_reverse(true, run));
    for direction in 0..run.directions {
        let outputs = record.outputs.each_mut().map(|it| it.view(direction, run));
        // A result that is not used may be garbage. But to an enclosing derivative, a zero has a slope.
        if !is_differentiated() && outputs.iter().all(|it| it.is_zero()) {
            continue;
        }
        let inputs = record.inputs.each_mut().map(|it| active_view(it, direction, run));
        if let Err(Undefined(what)) = P::reverse(&record.kept, inputs, outputs) {
            run.note_undefined(what, true);
        }
    }
    record.outputs.iter_mut().chain(&mut record.inputs).for_each(|it| it.end_reverse(run));
}

unsafe extern "C-unwind" fn discard<T: 'static, Kept, const I: usize, const O: usize>(
    data: *mut u8,
    _: u16,
    _: f32,
) {
    // SAFETY: `begin` boxed the record, and this is its last use.
    drop(unsafe { Box::from_raw(data.cast::<Record<T, Kept, I, O>>()) });
}

#[inline]
fn active_view<T: Float>(
    shadow: &mut Shadow<T>,
    direction: usize,
    run: Derivative,
) -> Option<ViewMut<'_, T>> {
    shadow.is_active().then(|| shadow.view(direction, run))
}

#[inline]
fn may_overlap<T: Float>(a: View<T>, b: View<T>) -> bool {
    let ((a, a_bytes), (b, b_bytes)) = (a.span(), b.span());
    a < b.wrapping_byte_add(b_bytes) && b < a.wrapping_byte_add(a_bytes)
}
