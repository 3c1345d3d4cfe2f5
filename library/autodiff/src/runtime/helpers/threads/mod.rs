//! Runs the threads of a derivative one at a time, and undoes their turns in the opposite order.
//!
//! They share one context, which only the thread whose turn it is may use. So these functions take it
//! by pointer, and read nothing but the way to the baton before they have the turn.

mod baton;
mod crew;
mod system;

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::ffi::c_void;
use core::panic::AssertUnwindSafe;
use core::time::Duration;
use core::{mem, ptr};
use std::panic::{catch_unwind, resume_unwind};

use self::baton::Baton;
use self::crew::Crew;
use self::system::{Attributes, pthread_create, pthread_detach};
use super::pages;
use super::suspended::{Reverse, Suspended};
use crate::runtime::context::Context;
use crate::runtime::{boxed, message};

/// How long a thread that was not joined may take to end, once the function has.
const PATIENCE: Duration = Duration::from_secs(3);
/// A thread that only polls keeps its turn for this many offers, since a change of turns is slow.
const OFFERS: usize = 1 << 10;

type Forward =
    unsafe extern "C-unwind" fn(*mut u8, usize, *mut *mut c_void, *mut Context, *mut u8) -> *mut u8;

/// # Safety
///
/// The context must be one of `Call`, and this thread have the turn for as long as it uses the result.
unsafe fn crew<'a>(context: *mut Context) -> &'a mut Crew {
    // SAFETY: the caller's promise.
    unsafe { &mut *(*context).crew.cast() }
}

/// # Safety
///
/// The context must be one of `Call`.
unsafe fn baton<'a>(context: *mut Context) -> &'a Arc<Baton> {
    // SAFETY: neither field changes while there are threads.
    unsafe { &(*(*context).crew.cast::<Crew>()).baton }
}

/// Owns the context while there may be threads. If one does not end, it keeps the context for good.
struct Call(*mut Context);

impl Call {
    fn begin() -> Call {
        unsafe extern "C-unwind" fn discard(crew: *mut u8, _: u16, _: f32) {
            // SAFETY: this is the box below, and the context is being dropped.
            drop(unsafe { Box::from_raw(crew.cast::<Crew>()) });
        }
        let (mut context, crew) = (Context::new(), boxed(Crew::new()));
        crew.baton.take();
        context.crew = Box::into_raw(crew).cast();
        // SAFETY: `discard` takes that box.
        unsafe { context.keep(discard, context.crew) };
        Call(Box::into_raw(context))
    }

    /// For a sweep that has returned, and so has waited for its threads.
    fn end(self) -> Box<Context> {
        // SAFETY: `begin` leaked the box.
        unsafe { Box::from_raw(mem::ManuallyDrop::new(self).0) }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // SAFETY: the context is freed only once no other thread is left.
        unsafe {
            if baton(self.0).stop(PATIENCE) {
                drop(Box::from_raw(self.0));
            }
        }
    }
}

pub(super) unsafe extern "C-unwind" fn enter(
    body: unsafe extern "C-unwind" fn(*mut u8, *mut Context),
    data: *mut u8,
) {
    let call = Call::begin();
    // SAFETY: the engine wrote `body` to take the request's data and a context.
    unsafe { body(data, call.0) };
    call.end().raise_refusal();
}

pub(super) unsafe extern "C-unwind" fn suspend(
    forward: unsafe extern "C-unwind" fn(*mut u8, *mut Context, top: *mut u8) -> *mut u8,
    reverse: Reverse,
    data: *mut u8,
) {
    let call = Call::begin();
    // SAFETY: as in `suspended::suspend`. The other threads have ended when `forward` returns.
    unsafe {
        let top = forward(data, call.0, ptr::null_mut());
        crew(call.0).seats[0].reverse = Some(reverse);
        data.cast::<Option<Suspended>>().write(Some(Suspended::new(call.end(), top, pull_back)));
    }
}

unsafe extern "C-unwind" fn pull_back(context: *mut Context, top: *mut u8) -> *mut u8 {
    struct Stop<'a>(&'a Baton);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.stop(Duration::ZERO);
        }
    }
    // SAFETY: `suspend` made the context, and left the thunk's reverse sweep in the first seat.
    unsafe {
        let _stop = Stop(baton(context));
        crew(context).seats[0].reverse.map_or(top, |reverse| reverse(context, top))
    }
}

/// What a new thread is given.
struct Errand {
    context: *mut Context,
    /// The context may be freed as soon as the thread has said that it ends.
    baton: Arc<Baton>,
    seat: usize,
    forward: Option<(Forward, *mut u8, usize)>,
}

pub(super) unsafe extern "C-unwind" fn spawn(
    context: *mut Context,
    thread: *mut usize,
    attributes: *const Attributes,
    forward: Forward,
    reverse: Option<Reverse>,
    argument: *mut u8,
    shadow: usize,
    text: *const u8,
    length: usize,
) -> usize {
    // SAFETY: it is this thread's turn, and the rest is what the program gave `pthread_create`.
    unsafe {
        let (baton, stack) = (baton(context), system::stack_size(attributes));
        let seat = crew(context).add_seat(reverse, stack);
        let forward = Some((forward, argument, shadow));
        let errand = Box::into_raw(boxed(Errand { context, baton: baton.clone(), seat, forward }));
        baton.begin(seat, message(text, length));
        let error = pthread_create(thread, attributes, run_forward, errand.cast());
        if error != 0 {
            drop(Box::from_raw(errand));
            baton.end(seat, None);
        }
        error as usize
    }
}

unsafe extern "C" fn run_forward(errand: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` leaked the box.
    let Errand { context, baton, seat, forward } = *unsafe { Box::from_raw(errand.cast()) };
    let mut result = ptr::null_mut();
    // SAFETY: the context is used only after `resume`, and the sweep returns with the turn.
    let outcome = catch_unwind(AssertUnwindSafe(|| unsafe {
        let Some((forward, argument, shadow)) = forward else { return };
        resume(context, seat);
        let top = forward(argument, shadow, &mut result, context, ptr::null_mut());
        crew(context).seats[seat].top = top;
        if (*context).pages.count() > 0 {
            let (own, null) = (system::own_memory(), ptr::null_mut());
            let start = ptr::without_provenance(own.start);
            pages::copy_shadow(&mut *context, null, start, null, null, own.len());
        }
    }));
    baton.give_up();
    baton.end(seat, outcome.err());
    result
}

pub(super) unsafe extern "C-unwind" fn leave(context: *mut Context) -> usize {
    // SAFETY: it is this thread's turn until it gives that up.
    unsafe {
        let seat = crew(context).current;
        baton(context).give_up();
        seat
    }
}

pub(super) unsafe extern "C-unwind" fn resume(context: *mut Context, seat: usize) {
    // SAFETY: it is this thread's turn once it has taken that.
    unsafe {
        baton(context).take();
        crew(context).seat(seat, &mut (*context).tape);
    }
}

#[inline(never)]
pub(super) unsafe extern "C-unwind" fn offer(context: *mut Context) {
    // SAFETY: it is this thread's turn.
    unsafe {
        let crew = crew(context);
        crew.offers += 1;
        match crew.offers % OFFERS {
            0 => resume(context, leave(context)),
            _ => crew.seat(crew.current, &mut (*context).tape),
        }
    }
}

#[inline(never)]
pub(super) unsafe extern "C-unwind" fn abandon(context: *mut Context) {
    // SAFETY: the engine passes the call's context.
    unsafe { baton(context) }.give_up();
}

pub(super) unsafe extern "C-unwind" fn settle(context: *mut Context) {
    // SAFETY: it is this thread's turn.
    unsafe {
        let (baton, seat) = (baton(context), leave(context));
        let endless = baton.outlast(PATIENCE);
        baton.pass_panic_on();
        if let Some(text) = endless {
            panic!("{text}");
        }
        resume(context, seat);
    }
}

pub(super) unsafe extern "C-unwind" fn rewind(context: *mut Context) {
    // SAFETY: there is no other thread yet.
    unsafe {
        baton(context).turn_back();
        crew(context).rewind();
        retrace(context);
    }
}

#[inline(never)]
pub(super) unsafe extern "C-unwind" fn retrace(context: *mut Context) {
    // SAFETY: it is this thread's turn.
    let (Some(seat), baton) = (unsafe { (hand_back(context), baton(context)) }) else { return };
    if !baton.receive(seat) {
        if seat == 0 {
            baton.outlast(Duration::MAX);
            baton.pass_panic_on();
        }
        resume_unwind(Box::new(()));
    }
}

/// Goes back past a stop. If another thread ran before it, gives that the turn, and this one's seat.
///
/// # Safety
///
/// It must be this thread's turn in the reverse sweep.
unsafe fn hand_back(context: *mut Context) -> Option<usize> {
    // SAFETY: the caller's promise. The new thread waits for its turn, and owns its errand.
    unsafe {
        let [own, seat] = crew(context).step_back()?;
        // Once it has handed the turn on, the call may end before this function does.
        let (baton, next) = (baton(context).clone(), &mut crew(context).seats[seat]);
        if !mem::replace(&mut next.is_taken, true) {
            let errand = boxed(Errand { context, baton: baton.clone(), seat, forward: None });
            let (mut thread, errand) = (0, Box::into_raw(errand).cast());
            baton.begin(seat, "");
            let start = |with| pthread_create(&mut thread, with, run_reverse, errand);
            if system::with_stack(next.stack, start) != 0 {
                baton.end(seat, None);
                panic!("cannot start a thread for the derivative's reverse sweep");
            }
            pthread_detach(thread);
        }
        baton.hand_to(seat);
        Some(own)
    }
}

unsafe extern "C" fn run_reverse(errand: *mut c_void) -> *mut c_void {
    // SAFETY: `hand_back` leaked the box.
    let Errand { context, baton, seat, .. } = *unsafe { Box::from_raw(errand.cast()) };
    // SAFETY: the context is used only in this thread's turns, which end with `hand_back`.
    let outcome = catch_unwind(AssertUnwindSafe(|| unsafe {
        if baton.receive(seat) {
            let own = &crew(context).seats[seat];
            if let (Some(reverse), top) = (own.reverse, own.top) {
                reverse(context, top);
            }
            hand_back(context);
        }
    }));
    let has_failed = outcome.is_err();
    baton.end(seat, outcome.err());
    if has_failed {
        baton.break_off();
    }
    ptr::null_mut()
}
