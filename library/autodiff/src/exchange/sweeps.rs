//! What a derivative of each mode runs in the place of an exchange.

use alloc::boxed::Box;
use core::any::TypeId;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr::null_mut;

use super::contract::{Exchange, Ledger};
use super::port::Meeting;
use crate::markers::{self, Surroundings, call_chosen};
use crate::runtime::{Derivative, apart, boxed};

/// Makes a call that passes data between processes. A derivative that reaches it uses its rules.
#[inline]
pub fn exchange<E: Exchange>(call: E) -> E::Output {
    let chosen = [differentiate::<E, false>, differentiate::<E, true>];
    call_chosen(call, E::run, chosen, chosen)
}

/// What the step outside is given, and where it leaves its results.
struct Start<E: Exchange> {
    call: ManuallyDrop<E>,
    surroundings: Surroundings,
    directions: usize,
    is_reverse: bool,
    output: MaybeUninit<E::Output>,
    record: *mut u8,
}

struct Record<Kept, L> {
    kept: Option<Kept>,
    ledger: *mut L,
    /// The first exchange is the last to be reversed.
    is_first: bool,
}

/// One of a derivative's ledgers, of which there is one for each type.
#[repr(C)]
struct Entry<L> {
    next: *mut u8,
    of: TypeId,
    ledger: L,
}

/// This is all that the engine sees.
fn differentiate<E: Exchange, const IS_REVERSE: bool>(call: E) -> E::Output {
    // SAFETY: only the engine chooses this function. `begin` takes the call and fills in the output,
    // and the record is the engine's to discard from `backward` on.
    unsafe {
        let mut start = Start {
            call: ManuallyDrop::new(call),
            surroundings: Surroundings::UNKNOWN,
            directions: markers::width(1),
            is_reverse: IS_REVERSE,
            output: MaybeUninit::uninit(),
            record: null_mut(),
        };
        markers::communicate(&raw mut start.surroundings);
        markers::outside(begin::<E>, (&raw mut start).cast());
        if IS_REVERSE && !start.record.is_null() {
            markers::backward(pull_back::<E>, start.record, discard::<E::Kept, E::Ledger>);
        }
        start.output.assume_init()
    }
}

unsafe extern "C-unwind" fn begin<E: Exchange>(data: *mut u8) {
    // SAFETY: `differentiate` passes such a start, with the marker's answer in it, and waits. No other
    // exchange of this derivative runs meanwhile.
    unsafe {
        let start = &mut *data.cast::<Start<E>>();
        let run = Derivative::new(start.surroundings, start.directions);
        let (ledger, is_first) = apart(|| find_ledger::<E::Ledger>(run));
        let meeting = Meeting {
            run,
            is_reverse: start.is_reverse,
            is_local: start.surroundings.is_local != 0,
        };
        let (output, kept) =
            apart(|| ManuallyDrop::take(&mut start.call).record(&mut *ledger, meeting));
        start.output.write(output);
        if start.is_reverse && (is_first || kept.is_some()) {
            start.record = Box::into_raw(boxed(Record { kept, ledger, is_first })).cast();
        }
    }
}

/// Also says whether it is new.
fn find_ledger<L: Ledger>(run: Derivative) -> (*mut L, bool) {
    let mut entry = run.last_ledger();
    // SAFETY: only this function adds to the list, and all its entries start alike.
    unsafe {
        while let Some(head) = entry.cast::<Entry<()>>().as_ref() {
            if head.of == TypeId::of::<L>() {
                return (&raw mut (*entry.cast::<Entry<L>>()).ledger, false);
            }
            entry = head.next;
        }
        let new = Entry { next: run.last_ledger(), of: TypeId::of::<L>(), ledger: L::default() };
        let new = Box::into_raw(boxed(new));
        run.add_ledger(new.cast(), close::<L>);
        (&raw mut (*new).ledger, true)
    }
}

unsafe extern "C-unwind" fn pull_back<E: Exchange>(data: *mut u8) {
    // SAFETY: the reverse sweep passes the record that `begin` made, and the ledger lasts as long.
    let (record, ledger) = unsafe {
        let record = &*data.cast::<Record<E::Kept, E::Ledger>>();
        (record, &mut *record.ledger)
    };
    apart(|| {
        record.kept.iter().for_each(|kept| E::reverse(kept, ledger));
        if record.is_first {
            ledger.settle();
        }
    });
}

unsafe extern "C-unwind" fn discard<Kept, L>(data: *mut u8, _: u16, _: f32) {
    // SAFETY: `begin` boxed the record, and this is its last use.
    drop(unsafe { Box::from_raw(data.cast::<Record<Kept, L>>()) });
}

unsafe extern "C-unwind" fn close<L: Ledger>(data: *mut u8, _: u16, _: f32) {
    // SAFETY: `find_ledger` boxed the entry, and the derivative is over.
    let mut entry = unsafe { Box::from_raw(data.cast::<Entry<L>>()) };
    // The other processes may never answer one that has given up.
    #[cfg(feature = "std")]
    if std::thread::panicking() {
        return;
    }
    entry.ledger.settle();
}
