//! Carries one call across the boundary between ordinary code and the engine.
//!
//! Everything that the call needs goes into a [`Pack`] on the caller's stack, where it stays until
//! the reverse sweep has run. The thunk, which the engine differentiates, only reads the pack: a
//! store to memory older than the thunk would put the engine on its slow path. All writes happen in
//! one step that runs `outside` the derivative.

pub mod batch;
pub mod borrowing;
pub mod checked;
pub mod fallible;
pub mod inputs;
pub mod outcome;
pub mod raw;
pub mod references;
pub mod role;
pub mod stacked;

use core::mem::ManuallyDrop;

use crate::{markers, runtime};
use outcome::Outcome;
use role::Role;

/// One place where a derivative is asked for.
pub trait Site {
    /// The derivative's name, for panics.
    const NAME: &'static str;
    /// An encoded `autodiff_request::Description`.
    const DESCRIPTION: &'static str;
}

struct Pack<Values, Roles, Out, Body, R> {
    /// The thunk moves these two out without a trace, and drops them even if it unwinds.
    values: ManuallyDrop<Values>,
    body: ManuallyDrop<Body>,
    roles: Roles,
    outcome: Out,
    result: Option<R>,
}

/// What the thunk hands to the step that runs outside.
struct Exit<P, R> {
    pack: *mut P,
    result: *const R,
}

/// Runs the derivative of `body` at `values`, a list such as `(a, (b, ()))` that `roles` matches.
///
/// Returns what `outcome` makes of the result, and the list of gradients.
#[inline]
#[track_caller]
pub fn differentiate<S, Values, Roles, Out, Body, R>(
    _site: S,
    values: Values,
    mut roles: Roles,
    outcome: Out,
    body: Body,
) -> (Out::Returned, Roles::Gradient)
where
    S: Site,
    Roles: Role<Values>,
    Out: Outcome<R>,
    Body: FnOnce(Values) -> R,
{
    roles.check(S::NAME, &values);
    roles.gather(&values);
    let (values, body) = (ManuallyDrop::new(values), ManuallyDrop::new(body));
    let mut pack = Pack { values, body, roles, outcome, result: None::<R> };
    // SAFETY: the thunk is the one for this type of pack, and the shapes have been checked.
    unsafe { markers::request(thunk::<S, Values, Roles, Out, Body, R>, (&raw mut pack).cast()) };
    let Some(result) = pack.result else { unreachable!("a thunk that returns leaves a result") };
    if !Out::has_failed(&result) {
        // SAFETY: the thunk has harvested these values.
        unsafe { pack.roles.scatter((&raw const pack.values).cast()) };
    }
    (pack.outcome.finish(result), pack.roles.gradient())
}

unsafe extern "C-unwind" fn thunk<S, Values, Roles, Out, Body, R>(data: *mut u8)
where
    S: Site,
    Roles: Role<Values>,
    Out: Outcome<R>,
    Body: FnOnce(Values) -> R,
{
    let pack = data.cast::<Pack<Values, Roles, Out, Body, R>>();
    // SAFETY: `differentiate` passes such a pack, once, and never touches `values` or `body` again.
    // `settle` restores the equal shapes that the harvests need, or panics.
    unsafe {
        markers::describe(S::DESCRIPTION.as_ptr(), S::DESCRIPTION.len(), &runtime::TABLE);
        let roles = &raw mut (*pack).roles;
        let (values, entered) = Roles::enter(roles, (&raw const (*pack).values).cast());
        let body = (&raw const (*pack).body).cast::<Body>().read();

        // The pack comes to own the result. This copy stays to be harvested, as only it has a twin.
        let result = ManuallyDrop::new(body(values));
        let result = (&raw const result).cast::<R>();
        let mut exit = Exit { pack, result };
        markers::outside(settle::<S, Values, Roles, Out, Body, R>, (&raw mut exit).cast());

        if !Out::has_failed(&*result) {
            Out::harvest(&raw mut (*pack).outcome, result);
            Roles::harvest(roles, entered);
        }
    }
}

/// Takes over the result, and makes each shadow ready for the final value that it belongs to.
unsafe extern "C-unwind" fn settle<S, Values, Roles, Out, Body, R>(data: *mut u8)
where
    S: Site,
    Roles: Role<Values>,
    Out: Outcome<R>,
{
    // SAFETY: the thunk passes such an exit, and gives up the result. It is stored before anything
    // can panic, in a slot that held `None`.
    unsafe {
        let Exit { pack, result } =
            data.cast::<Exit<Pack<Values, Roles, Out, Body, R>, R>>().read();
        (&raw mut (*pack).result).write(Some(result.read()));
        if Out::has_failed(&*result) {
            return;
        }
        Roles::settle(&raw mut (*pack).roles, S::NAME, (&raw const (*pack).values).cast());
        (*pack).outcome.settle(S::NAME, &*result);
    }
}
