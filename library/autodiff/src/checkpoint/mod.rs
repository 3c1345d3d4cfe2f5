//! Trades time for memory in long loops.
//!
//! In reverse mode the steps first run outside the derivative, on a copy of the state. The reverse
//! sweep then has the engine run and reverse one *stretch* of steps at a time, last first. Where the
//! engine cannot be sure that a step would do the same again, it differentiates the plain loop instead.

mod digest;
mod schedule;

use alloc::boxed::Box;
use core::mem::ManuallyDrop;
use core::ops::Range;
use core::panic::Location;

use self::digest::Digest;
use self::schedule::Schedule;
use crate::lanes::Lanes;
use crate::runtime::boxed;
use crate::walk::conceal;
use crate::{Differentiable, markers};

/// Runs `step(state, index)` for each index in `0..steps`, without a tape that grows with them.
///
/// Reverse mode keeps at most `snapshots` clones of the state, beside the one that a step works on,
/// and runs steps again on a binomial schedule. So a step should write only the state. What it
/// captures is differentiated.
///
/// Where a step might not do the same again, the loop keeps its whole tape, and the build says why.
///
/// # Panics
///
/// If `snapshots` is zero, or if reverse mode sees a step depend on what steps write outside the state.
///
/// ```
/// use autodiff::{checkpoint, grad};
///
/// fn decay(rate: &f64) -> f64 {
///     let mut amount = 1.0;
///     checkpoint(&mut amount, 10_000, 20, |amount, _| *amount -= 1e-4 * rate * *amount);
///     amount
/// }
///
/// assert!((grad(decay, &1.0) + (-1.0_f64).exp()).abs() < 1e-4);
/// ```
#[inline]
#[track_caller]
pub fn checkpoint<S, F>(state: &mut S, steps: usize, snapshots: usize, step: F)
where
    S: Differentiable + Clone,
    F: Fn(&mut S, usize),
{
    let counted = move |state: &mut S, index: usize| {
        step(state, index);
        index + 1 < steps
    };
    let plan = Plan::new(Some(steps), snapshots);
    if steps > 0 {
        run(state, plan, &counted);
    }
}

/// As [`checkpoint`], for a loop of unknown length: runs `step(state)` until it returns `false`.
///
/// ```
/// use autodiff::{checkpoint_while, grad};
///
/// fn first_below_one(factor: &f64) -> f64 {
///     let mut amount = 5.0;
///     checkpoint_while(&mut amount, 20, |amount| {
///         *amount *= factor;
///         *amount >= 1.0
///     });
///     amount
/// }
///
/// assert_eq!(grad(first_below_one, &0.5), 3.75);
/// ```
#[inline]
#[track_caller]
pub fn checkpoint_while<S, F>(state: &mut S, snapshots: usize, step: F)
where
    S: Differentiable + Clone,
    F: Fn(&mut S) -> bool,
{
    run(state, Plan::new(None, snapshots), &move |state: &mut S, _: usize| step(state));
}

/// What the user asked for, and where.
#[derive(Clone, Copy)]
struct Plan {
    /// If it is known beforehand.
    steps: Option<usize>,
    snapshots: usize,
    caller: &'static Location<'static>,
}

impl Plan {
    #[inline]
    #[track_caller]
    fn new(steps: Option<usize>, snapshots: usize) -> Plan {
        assert!(snapshots > 0, "`checkpoint` needs at least one snapshot, for the initial state");
        Plan { steps, snapshots, caller: Location::caller() }
    }
}

/// A step is given its index, and says whether another follows.
#[inline(always)]
fn run<S, F>(state: &mut S, plan: Plan, step: &F)
where
    S: Differentiable + Clone,
    F: Fn(&mut S, usize) -> bool,
{
    let chosen: [fn(_); 2] = [run_plainly as _, run_and_record as _];
    markers::call_chosen((state, plan, step), run_plainly, chosen, chosen);
}

fn run_plainly<S, F: Fn(&mut S, usize) -> bool>((state, _, step): (&mut S, Plan, &F)) {
    let mut index = 0;
    while step(state, index) {
        index += 1;
    }
}

/// What the reverse sweep needs of one call. Only code that runs outside writes it.
struct Record<S, F> {
    step: *const F,
    steps: usize,
    caller: &'static Location<'static>,
    directions: usize,
    schedule: Schedule<S>,
    /// The final state, until the caller gets it.
    last: ManuallyDrop<S>,
    /// The adjoints of the initial and the final state, as the enclosing derivative sees them.
    initial: Lanes,
    seeds: Lanes,
    outcome: Digest,
    replay: Option<Replay<S>>,
}

/// The stretch that is being reversed.
struct Replay<S> {
    steps: Range<usize>,
    /// Its first step takes it over.
    state: ManuallyDrop<S>,
    before: (Lanes, Digest),
    after: (Lanes, Digest),
    /// What the steps have made of the state. It is dropped outside, so that the engine does not take
    /// the count of an `Rc` in it for something that steps read and write.
    result: Option<S>,
}

/// The arguments of `first_pass`, and its result.
struct Start<S, F> {
    state: *const S,
    plan: Plan,
    step: *const F,
    directions: usize,
    record: *mut *mut Record<S, F>,
}

/// Only a reverse-mode derivative chooses this.
fn run_and_record<S, F>((state, plan, step): (&mut S, Plan, &F))
where
    S: Differentiable + Clone,
    F: Fn(&mut S, usize) -> bool,
{
    let mut record = core::ptr::null_mut::<Record<S, F>>();
    // SAFETY: `first_pass` makes the record, with lanes in the shapes of the two states, and it
    // lives until `discard`. The final state is moved out of it once.
    unsafe {
        let directions = markers::width(1);
        let mut start = Start { state, plan, step, directions, record: &raw mut record };
        conceal(&*state);
        markers::outside(first_pass::<S, F>, (&raw mut start).cast());
        Lanes::harvest(&raw const (*record).initial, &*state);
        let (closure, reached) = ((&raw const *step).cast(), (&raw const *state).cast());
        markers::replay(closure, record.cast(), one_stretch::<S, F>, next_stretch::<S, F>, reached);
        markers::backward(forget_replay::<S, F>, record.cast(), discard::<S, F>);
        let last = (&raw const (*record).last).cast::<S>();
        *state = Lanes::enter::<S, false>(&raw const (*record).seeds, last).read();
    }
}

unsafe extern "C-unwind" fn first_pass<S, F>(data: *mut u8)
where
    S: Differentiable + Clone,
    F: Fn(&mut S, usize) -> bool,
{
    // SAFETY: `run_and_record` passes such a start, whose pointers are its own references.
    unsafe {
        let Start { state, plan, step, directions, record } = data.cast::<Start<S, F>>().read();
        let mut schedule = Schedule::new((*state).clone(), plan.snapshots);
        let (steps, last) = match plan.steps {
            Some(steps) => {
                let mut last = schedule.state_before(steps - 1, &*step);
                (*step)(&mut last, steps - 1);
                (steps, last)
            }
            None => schedule.run_to_the_end(&*step),
        };
        *record = Box::into_raw(boxed(Record {
            step,
            steps,
            caller: plan.caller,
            directions,
            schedule,
            initial: Lanes::zeroed(&*state, directions),
            seeds: Lanes::zeroed(&last, directions),
            outcome: Digest::of(&last),
            last: ManuallyDrop::new(last),
            replay: None,
        }));
    }
}

/// Makes ready the stretch before the last one reversed, which took `held` bytes, or else hands over the
/// gradient.
unsafe extern "C-unwind" fn next_stretch<S, F>(record: *mut u8, held: usize) -> bool
where
    S: Differentiable + Clone,
    F: Fn(&mut S, usize) -> bool,
{
    // SAFETY: the record is ours, and the engine has preserved the closure.
    let (record, step) = unsafe {
        let record = &mut *record.cast::<Record<S, F>>();
        let step = &*record.step;
        (record, step)
    };
    let (end, after) = match record.replay.take() {
        Some(done) => {
            record.schedule.adapt(done.steps.len(), held, done.before.0.count() * size_of::<f64>());
            (done.steps.start, done.before)
        }
        None => (record.steps, (record.seeds.take_copy(), record.outcome)),
    };
    if end == 0 {
        record.initial.copy_from(&after.0);
        return false;
    }
    let steps = record.schedule.start_before(end)..end;
    let state = record.schedule.state_before(steps.start, step);
    let before = (Lanes::zeroed(&state, record.directions), Digest::of(&state));
    record.replay =
        Some(Replay { steps, state: ManuallyDrop::new(state), before, after, result: None });
    true
}

/// The thunk of a stretch.
unsafe extern "C-unwind" fn one_stretch<S, F>(step: *const u8, record: *mut u8)
where
    S: Differentiable + Clone,
    F: Fn(&mut S, usize) -> bool,
{
    // SAFETY: `next_stretch` has just made a replay, with lanes in the shape of its state. `compare`
    // returns only if the other lanes fit what the steps have made of it.
    unsafe {
        let replay =
            &raw const *(*record.cast::<Record<S, F>>()).replay.as_ref().unwrap_unchecked();
        let initial = (&raw const (*replay).state).cast::<S>();
        let mut state = Lanes::enter::<S, false>(&raw const (*replay).before.0, initial).read();
        let Range { start: mut index, end } = (*replay).steps;
        loop {
            take_step(&*step.cast::<F>(), &mut state, index);
            index += 1;
            if index == end {
                break;
            }
        }
        // The record comes to own the state. This copy stays to be harvested.
        let state = ManuallyDrop::new(state);
        conceal::<S>(&state);
        let mut both = [record.cast_const(), (&raw const state).cast()];
        markers::outside(compare::<S, F>, (&raw mut both).cast());
        Lanes::harvest::<S>(&raw const (*replay).after.0, &*state);
    }
}

/// The engine keeps this a call, and judges it as one step.
#[inline(never)]
fn take_step<S>(step: &impl Fn(&mut S, usize) -> bool, state: &mut S, index: usize) {
    step(state, index);
}

/// Takes over a step's result, and makes sure that it fits the lanes. The digest also catches most
/// changes by code that the engine cannot see.
unsafe extern "C-unwind" fn compare<S: Differentiable, F>(data: *mut u8) {
    // SAFETY: `one_stretch` passes such a pair, during a replay, and gives up the state.
    let (caller, replay, state) = unsafe {
        let [record, state] = data.cast::<[*mut u8; 2]>().read();
        let record = &mut *record.cast::<Record<S, F>>();
        (record.caller, record.replay.as_mut().unwrap_unchecked(), state.cast::<S>().read())
    };
    assert!(
        !replay.after.1.differs_from(&*replay.result.insert(state)),
        "cannot differentiate this `checkpoint`: step {}{} gave another result when it ran again\n \
         --> {caller}\n\
         help: keep all that changes from step to step, such as a random generator, in the state",
        replay.steps.start,
        if replay.steps.len() > 1 { " or one soon after" } else { "" }
    );
}

/// A pullback may be called again after a panic in a step.
unsafe extern "C-unwind" fn forget_replay<S, F>(record: *mut u8) {
    // SAFETY: the record lives until `discard`.
    unsafe { (*record.cast::<Record<S, F>>()).replay = None }
}

unsafe extern "C-unwind" fn discard<S, F>(record: *mut u8, _: u16, _: f32) {
    // SAFETY: `first_pass` leaked this box.
    drop(unsafe { Box::from_raw(record.cast::<Record<S, F>>()) });
}
