//! Puts a user's rule in the place of a function's derivative.
//!
//! Inside a derivative, the function and its rule both run `outside`, on copies that a [`Record`]
//! owns. All that the engine sees is that the arguments are harvested into the record's lanes, and
//! that the results enter from them. So outside code never writes or frees what the engine tracks.

mod argument;
mod copies;
mod output;
mod record;

use alloc::boxed::Box;
use core::mem::transmute;
use core::ptr;

use crate::markers;
pub use argument::{Argument, ByValue, Cloned, Mutable, Owned, Shared};
pub use output::{Fixed, Keep, Output, Varied};
use record::Record;

/// A function from the list of arguments `V` to `R`, and its rule for one mode.
trait Rule<V, R>: Copy {
    type Arguments: Argument<V>;
    type Output: Output<R>;

    fn name(&self) -> &'static str;
    fn arguments(&self) -> &Self::Arguments;

    /// Calls the function by its name, so that an enclosing derivative meets the rule in turn.
    fn call(&self, values: &V, kept: &mut Kept<V, Self::Arguments>) -> R;

    /// Calls the rule. `derivative` brings the result's seed, or receives its tangent.
    fn derive(
        &self,
        kept: &Kept<V, Self::Arguments>,
        scratch: &mut Scratch<V, Self::Arguments>,
        result: &R,
        derivative: &mut Option<R>,
    );
}

type Kept<V, A> = <A as Argument<V>>::Kept;
type Scratch<V, A> = <A as Argument<V>>::Scratch;

/// What the macro says about a rule.
#[derive(Clone, Copy)]
struct Adapters<A, O, Call, Derive> {
    name: &'static str,
    arguments: A,
    _output: O,
    call: Call,
    derive: Derive,
}

impl<V, R, A, O, Call, Derive> Rule<V, R> for Adapters<A, O, Call, Derive>
where
    A: Argument<V>,
    O: Output<R>,
    Call: Fn(&V, &mut A::Kept) -> R + Copy,
    Derive: Fn(&A::Kept, &mut A::Scratch, &R, &mut Option<R>) + Copy,
{
    type Arguments = A;
    type Output = O;

    #[inline]
    fn name(&self) -> &'static str {
        self.name
    }

    #[inline]
    fn arguments(&self) -> &A {
        &self.arguments
    }

    #[inline]
    fn call(&self, values: &V, kept: &mut A::Kept) -> R {
        (self.call)(values, kept)
    }

    #[inline]
    fn derive(&self, kept: &A::Kept, scratch: &mut A::Scratch, result: &R, slot: &mut Option<R>) {
        (self.derive)(kept, scratch, result, slot);
    }
}

/// Runs `body` on `values`, a list such as `(a, (b, ()))`, or the rule in forward mode.
#[inline]
pub fn with_forward_rule<V, R, A: Argument<V>, O: Output<R>>(
    values: V,
    (name, arguments, _output): (&'static str, A, O),
    body: impl FnOnce(V) -> R,
    call: impl Fn(&V, &mut A::Kept) -> R + Copy,
    derive: impl Fn(&A::Kept, &mut A::Scratch, &R, &mut Option<R>) + Copy,
) -> R {
    let rule = Adapters { name, arguments, _output, call, derive };
    call_chosen((values, body, rule), plain, forward, plain)
}

/// As [`with_forward_rule`], for reverse mode, whose rule runs when every borrow may have ended.
#[inline]
pub fn with_reverse_rule<V, R: 'static, A: Argument<V, Kept: 'static>, O: Keep<R>>(
    values: V,
    (name, arguments, _output): (&'static str, A, O),
    body: impl FnOnce(V) -> R,
    call: impl Fn(&V, &mut A::Kept) -> R + Copy,
    derive: impl Fn(&A::Kept, &mut A::Scratch, &R, &mut Option<R>) + Copy,
) -> R {
    assert!(size_of_val(&derive) == 0, "the adapter outlives whatever it captures");
    let rule = Adapters { name, arguments, _output, call, derive };
    call_chosen((values, body, rule), plain, plain, reverse)
}

#[inline(always)]
fn call_chosen<I, R>(input: I, plain: fn(I) -> R, forward: fn(I) -> R, reverse: fn(I) -> R) -> R {
    // SAFETY: the marker returns one of its arguments, and that is called at once.
    unsafe {
        let chosen = markers::choose(plain as _, forward as _, reverse as _);
        transmute::<*const (), fn(I) -> R>(chosen)(input)
    }
}

#[inline]
fn plain<V, R, U>((values, body, _): (V, impl FnOnce(V) -> R, U)) -> R {
    body(values)
}

#[inline]
fn forward<V, R, U: Rule<V, R>>((values, _, rule): (V, impl Sized, U)) -> R {
    // SAFETY: only the engine chooses this function. Each step is given the record that it expects,
    // and `push_forward` frees the record if it unwinds.
    unsafe {
        let record = harvested(&values, rule, begin_forward::<V, R, U>);
        markers::outside(push_forward::<V, R, U>, record.cast());
        let result = Record::hand_over(record, &values);
        markers::outside(discard::<V, R, U>, record.cast());
        result
    }
}

#[inline]
fn reverse<V, R, U: Rule<V, R, Output: Keep<R>>>((values, _, rule): (V, impl Sized, U)) -> R {
    // SAFETY: only the engine chooses this function. The record borrows nothing, and is the
    // engine's to discard from `backward` on.
    unsafe {
        let record = harvested(&values, rule, begin_reverse::<V, R, U>);
        markers::backward(pull_back::<V, R, U>, record.cast(), discard_later::<V, R, U>);
        Record::hand_over(record, &values)
    }
}

/// What the first step outside is given, and where it leaves the record.
struct Start<V, R, U: Rule<V, R>> {
    values: *const V,
    rule: U,
    width: usize,
    record: *mut Record<V, R, U>,
}

/// Has `begin` run the function, and harvests the arguments into the record that it makes.
#[inline(always)]
unsafe fn harvested<V, R, U: Rule<V, R>>(
    values: *const V,
    rule: U,
    begin: markers::Thunk,
) -> *mut Record<V, R, U> {
    // SAFETY: the caller is a chosen function, and `begin` fills in the record or unwinds.
    unsafe {
        let mut start = Start { values, rule, width: markers::width(1), record: ptr::null_mut() };
        markers::outside(begin, (&raw mut start).cast());
        Record::harvest(start.record, values);
        start.record
    }
}

unsafe extern "C-unwind" fn begin_forward<V, R, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: `harvested` passes such a start, whose values are alive.
    unsafe {
        let start = &mut *data.cast::<Start<V, R, U>>();
        start.record =
            Box::into_raw(Box::new(Record::new(start.rule, &*start.values, start.width)));
    }
}

unsafe extern "C-unwind" fn begin_reverse<V, R, U: Rule<V, R, Output: Keep<R>>>(data: *mut u8) {
    // SAFETY: `harvested` passes such a start, whose values are alive.
    unsafe {
        let start = &mut *data.cast::<Start<V, R, U>>();
        let record = Record::new(start.rule, &*start.values, start.width).for_reverse();
        start.record = Box::into_raw(Box::new(record));
    }
}

unsafe extern "C-unwind" fn push_forward<V, R, U: Rule<V, R>>(data: *mut u8) {
    /// Drops a record whose results nobody will take.
    struct OnUnwind<T>(*mut T);

    impl<T> Drop for OnUnwind<T> {
        fn drop(&mut self) {
            // SAFETY: the record was boxed, and the panic ends its only other user.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }

    let guard = OnUnwind(data.cast::<Record<V, R, U>>());
    // SAFETY: `forward` passes such a record, and waits.
    unsafe { (*guard.0).push_forward() };
    core::mem::forget(guard);
}

unsafe extern "C-unwind" fn pull_back<V, R, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: the reverse sweep passes the record that `reverse` made, and waits.
    unsafe { (*data.cast::<Record<V, R, U>>()).pull_back() }
}

unsafe extern "C-unwind" fn discard<V, R, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: the record was boxed, and this is its last use.
    unsafe { Record::<V, R, U>::release(data.cast()) }
}

unsafe extern "C-unwind" fn discard_later<V, R, U: Rule<V, R>>(data: *mut u8, _: u16, _: f32) {
    // SAFETY: as for `discard`.
    unsafe { discard::<V, R, U>(data) }
}
