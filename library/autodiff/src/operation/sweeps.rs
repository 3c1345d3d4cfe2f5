//! What a derivative of each mode runs in the place of an operation.

use alloc::boxed::Box;
use core::array::from_fn;
use core::ptr::{null, null_mut};

use super::contract::{Call, Operand, Operation, Undefined};
use super::dense::Keeping;
use super::links::Links;
use super::shadow::{Access, Shadow, Staged, is_active, stage};
use super::view::{View, ViewMut};
use crate::Float;
use crate::markers::{self, Found, Surroundings, call_chosen, is_differentiated};
use crate::runtime::{Derivative, Graph, boxed};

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
    unsafe { markers::overwritten(start, bytes, 1) }
}

/// As [`overwrites`], for plain numbers. The derivative then need not allow for pointers there, which in a
/// large program can make it much faster.
///
/// # Safety
///
/// As for [`overwrites`], and no address may be written.
#[inline(always)]
pub unsafe fn overwrites_numbers(start: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise is the marker's.
    unsafe { markers::overwritten(start, bytes, 0) }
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
    graph: usize,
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
        markers::overwritten((&raw mut *operands.operation).cast(), size_of::<P>(), 1);
        let graph = if IS_REVERSE { 0 } else { markers::graph(0) };
        let mut start = Start {
            operands,
            surroundings: Surroundings::UNKNOWN,
            directions: markers::width(1),
            graph,
            inputs: [nothing; I],
            outputs: [nothing; O],
            record: null_mut(),
        };
        markers::operate(&raw mut start.surroundings);
        // The engine must know that constants are read. What it takes them to be for is never used.
        let mut unused = core::mem::MaybeUninit::<T>::uninit();
        for at in I - P::CONSTANTS..I {
            let to = (unused.as_mut_ptr(), size_of::<T>());
            T::compute(to, reads[at], &raw mut start.inputs[at].found);
        }
        for to in writes {
            for at in 0..I - P::CONSTANTS {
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
        match graph {
            0 => markers::outside(begin::<T, P, I, O, IS_REVERSE>, (&raw mut start).cast()),
            _ => markers::outside(link::<T, P, I, O>, (&raw mut start).cast()),
        }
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
    let operation = &mut *start.operands.operation;
    if !start.outputs.iter().any(|it| is_active(it.found)) {
        // An enclosing derivative meets the operation again.
        return apply(operation, views, outputs);
    }
    let keeping = |lasts: bool| match lasts {
        true => Keeping::Borrow,
        // An enclosing derivative does best with an allocation for each copy.
        false if IS_REVERSE && !is_differentiated() => Keeping::CopyIn(run),
        false => Keeping::Copy,
    };
    let mut inputs =
        views.map(|values| Operand { values, is_active: false, keeping: Keeping::Copy });
    let mut input_shadows = [const { Shadow::Constant }; I];
    let mut output_shadows = [const { Shadow::Constant }; O];
    let mut keepings = [Keeping::Copy; O];
    for at in 0..I {
        let Answers { found, lasts } = start.inputs[at];
        let is_overwritten = overlaps_any(views[at], &outputs);
        let is_tangled = is_overwritten || IS_REVERSE && views[at].may_repeat();
        let access = if is_tangled { Access::Tangled } else { Access::Input };
        // SAFETY: as above.
        input_shadows[at] = unsafe { Shadow::new(views[at], found, access, run) };
        inputs[at].is_active = is_active(found);
        inputs[at].keeping = keeping(lasts && !is_overwritten);
    }
    for at in 0..O {
        let Answers { found, lasts } = start.outputs[at];
        // SAFETY: as above.
        output_shadows[at] = unsafe { Shadow::new(*outputs[at], found, Access::Output, run) };
        keepings[at] = keeping(lasts);
    }
    let kept = P::record(Call { operation, inputs, outputs, keepings, run: apply });
    if let Err(Undefined(what)) = P::judge(&kept) {
        run.note_undefined(what, true);
    }
    if IS_REVERSE {
        stage(&mut output_shadows, Staged::renew_tickets, run);
        let record = Record { kept, inputs: input_shadows, outputs: output_shadows, run };
        start.record = Box::into_raw(boxed(record)).cast();
        return;
    }
    stage(&mut input_shadows, Staged::begin_forward, run);
    stage(&mut output_shadows, Staged::begin_forward, run);
    for direction in 0..run.directions {
        let inputs = input_shadows.each_mut().map(|it| Some(*it.view(direction, run)?));
        let outputs = output_views(&mut output_shadows, direction, run);
        if let Err(Undefined(what)) = P::forward(&kept, inputs, outputs) {
            run.note_undefined(what, false);
        }
    }
    stage(&mut output_shadows, Staged::end_forward, run);
}

/// Takes the place of `begin` in a structural derivative.
unsafe extern "C-unwind" fn link<T, P, const I: usize, const O: usize>(data: *mut u8)
where
    T: Float,
    P: Operation<T, I, O>,
{
    // SAFETY: as in `begin`.
    let start = unsafe { &mut *data.cast::<Start<T, P, I, O>>() };
    // SAFETY: as above.
    let (run, graph) = unsafe { (Derivative::new(start.surroundings, 1), Graph::at(start.graph)) };
    let Operands { ref mut operation, inputs: values, outputs: targets } = start.operands;
    // SAFETY: as above.
    let new = |view, it: Answers, access| unsafe { Shadow::new(view, it.found, access, run) };
    let mut inputs: [_; I] = from_fn(|at| new(values[at], start.inputs[at], Access::Tangled));
    let mut outputs: [_; O] = from_fn(|at| new(*targets[at], start.outputs[at], Access::Output));
    stage(&mut inputs, Staged::begin_forward, run);
    stage(&mut outputs, Staged::begin_forward, run);
    let marks = output_views(&mut outputs, 0, run);
    for marks in marks {
        // An output need not hold floats yet.
        marks.combine(*marks, |_, it| graph.named(it.widen()).map_or(T::narrow(0.0), |_| it));
    }
    let inputs = inputs.each_mut().map(|it| Some(*it.view(0, run)?));
    operation.structure(&mut Links(graph), values, inputs, marks);
    stage(&mut outputs, Staged::end_forward, run);
    apply(&mut **operation, values, targets);
}

unsafe extern "C-unwind" fn pull_back<T, P, const I: usize, const O: usize>(data: *mut u8)
where
    T: Float,
    P: Operation<T, I, O>,
{
    // SAFETY: the reverse sweep passes the record that `begin` made, and waits.
    let record = unsafe { &mut *data.cast::<Record<T, P::Kept, I, O>>() };
    let run = record.run;
    stage(&mut record.inputs, Staged::begin_reverse, run);
    stage(&mut record.outputs, Staged::collect, run);
    for direction in 0..run.directions {
        let outputs = output_views(&mut record.outputs, direction, run);
        // A result that is not used may be garbage. But to an enclosing derivative, a zero has a slope.
        if !is_differentiated() && outputs.iter().all(|it| it.is_zero()) {
            continue;
        }
        let inputs = record.inputs.each_mut().map(|it| it.view(direction, run));
        if let Err(Undefined(what)) = P::reverse(&record.kept, inputs, outputs) {
            run.note_undefined(what, true);
        }
    }
    stage(&mut record.outputs, Staged::end_reverse, run);
    stage(&mut record.inputs, Staged::end_reverse, run);
}

unsafe extern "C-unwind" fn discard<T: 'static, Kept, const I: usize, const O: usize>(
    data: *mut u8,
    _: u16,
    _: f32,
) {
    // SAFETY: `begin` boxed the record, and this is its last use.
    drop(unsafe { Box::from_raw(data.cast::<Record<T, Kept, I, O>>()) });
}

fn output_views<T: Float, const O: usize>(
    shadows: &mut [Shadow<T>; O],
    direction: usize,
    run: Derivative,
) -> [ViewMut<'_, T>; O] {
    shadows.each_mut().map(|it| it.view(direction, run).expect("an output has derivatives"))
}

fn overlaps_any<T: Float>(input: View<T>, outputs: &[ViewMut<T>]) -> bool {
    let (start, bytes) = input.span();
    outputs.iter().map(|it| it.span()).any(|(other, other_bytes)| {
        start < other.wrapping_byte_add(other_bytes) && other < start.wrapping_byte_add(bytes)
    })
}
