//! Puts a user's rule in the place of a function's derivative.
//!
//! Inside a derivative, the function and its rule both run `outside`, on copies that a [`Record`]
//! owns. All that the engine sees is that the arguments are harvested into the record's lanes, and
//! that the results enter from them. So outside code never writes or frees what the engine tracks.

mod argument;
mod copies;
mod function;
mod output;
mod record;
mod transpose;

use alloc::boxed::Box;
use core::ptr;

use crate::markers;
use crate::runtime::boxed;
pub use argument::{Argument, ByValue, Cloned, Mutable, Owned, Shared};
use function::Function;
pub use function::{begin_call, shorten};
pub use output::{Fixed, Keep, Output, Varied};
use record::Record;

/// The rule, for one mode, of a function from the list of arguments `V` to `R`.
trait Rule<V, R>: Copy {
    type Arguments: Argument<V>;
    type Output: Output<R>;

    fn name(&self) -> &'static str;
    fn arguments(&self) -> &Self::Arguments;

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
struct Adapters<A, O, Derive> {
    name: &'static str,
    arguments: A,
    _output: O,
    derive: Derive,
}

impl<V, R, A, O, Derive> Rule<V, R> for Adapters<A, O, Derive>
where
    A: Argument<V>,
    O: Output<R>,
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
    fn derive(&self, kept: &A::Kept, scratch: &mut A::Scratch, result: &R, slot: &mut Option<R>) {
        (self.derive)(kept, scratch, result, slot);
    }
}

/// If it `TRANSPOSES`, the rule is one for reverse mode.
#[inline]
fn forward<V, R, F: Function<V, R>, U: Rule<V, R>, const TRANSPOSES: bool>(
    values: V,
    function: F,
    rule: U,
) -> R {
    // SAFETY: only the engine chooses this function. Each step is given the record that it expects,
    // and `push_forward` frees the record if it unwinds.
    unsafe {
        let record = harvested(&values, function, rule, begin_forward::<V, R, F, U>);
        markers::outside(push_forward::<V, R, U, TRANSPOSES>, record.cast());
        let result = Record::hand_over(record, &values);
        markers::outside(discard::<V, R, U>, record.cast());
        result
    }
}

#[inline]
fn reverse<V, R, F: Function<V, R>, U: Rule<V, R, Output: Keep<R>>>(
    values: V,
    function: F,
    rule: U,
) -> R {
    // SAFETY: only the engine chooses this function. The record borrows nothing, and is the
    // engine's to discard from `backward` on.
    unsafe {
        let record = harvested(&values, function, rule, begin_reverse::<V, R, F, U>);
        markers::backward(pull_back::<V, R, U>, record.cast(), discard_later::<V, R, U>);
        Record::hand_over(record, &values)
    }
}

/// What the first step outside is given, and where it leaves the record.
struct Start<V, R, F, U: Rule<V, R>> {
    values: *const V,
    function: F,
    rule: U,
    width: usize,
    record: *mut Record<V, R, U>,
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

unsafe extern "C-unwind" fn push_forward<V, R, U: Rule<V, R>, const TRANSPOSES: bool>(
    data: *mut u8,
) {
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
    let record = unsafe { &mut *guard.0 };
    if const { TRANSPOSES } {
        transpose::push_forward(record);
    } else {
        record.push_forward();
    }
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
