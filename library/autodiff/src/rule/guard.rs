//! Keeps the derivatives that a rule cannot speak of: those of the arguments' skipped fields.
//!
//! If the engine finds that such a field may be active, the body runs inside the derivative, on
//! copies whose other floats are held constant. The rule then adds what those floats contribute.
//!
//! An enclosing derivative needs the same split of the result, but would get only the sum of its parts
//! from that run. So the function runs a second time for it.

use core::mem::ManuallyDrop;
use core::ptr;

use super::argument::Argument;
use super::function::Function;
use super::model::Rule;
use super::output::Output;
use super::skipping::Skipping;
use crate::markers::{call_chosen, outermost};

/// Has `run` put the rule in the function's place, unless that would lose a derivative.
#[inline(always)]
pub fn guard<V, R, F: Function<V, R>, U: Rule<V, R>>(
    values: V,
    function: F,
    rule: U,
    run: impl FnOnce(V, F, U) -> R,
) -> R {
    fn by_rule<V, R, F, U: Rule<V, R>>(
        (values, function, rule, run): (V, F, U, impl FnOnce(V, F, U) -> R),
    ) -> R {
        U::Arguments::conceal(&values);
        run(values, function, rule)
    }

    fn by_both<V, R, F: Function<V, R>, U: Rule<V, R>>(
        input: (V, F, U, impl FnOnce(V, F, U) -> R),
    ) -> R {
        let (once, twice) =
            (by_body_and_rule::<_, _, _, _, true>, by_body_and_rule::<_, _, _, _, false>);
        call_chosen(input, twice, [once; 2], [once; 2])
    }

    if const { F::IS_STAND_IN || !U::Arguments::MAY_SKIP } {
        return run(values, function, rule);
    }
    call_chosen((values, function, rule, run), by_both, [by_rule; 2], [by_rule; 2])
}

/// If the body runs only `ONCE`, the rule is given a stand-in for it.
fn by_body_and_rule<V, R, F: Function<V, R>, U: Rule<V, R>, const ONCE: bool>(
    (values, function, rule, run): (V, F, U, impl FnOnce(V, F, U) -> R),
) -> R {
    let mut kept = rule.arguments().keep(&values);
    // SAFETY: the macro has checked that the function keeps no `&mut` argument. The call takes over
    // the values, of which `merge` uses only those borrows. The stand-in runs once, within the call.
    unsafe {
        let result = function.call_body(U::Arguments::for_body(&values, &mut kept));
        let (mut result, values) = (ManuallyDrop::new(result), ManuallyDrop::new(values));
        let ruled = if const { ONCE } {
            outermost();
            let stand_in = stand_in::<V, R, U::Arguments, U::Output>(&kept, &*result);
            function.with_stand_in(stand_in).call(ptr::read(&*values))
        } else {
            run(ptr::read(&*values), function, rule)
        };
        U::Output::merge(&mut result, ruled, ONCE, rule.name());
        U::Arguments::merge(&mut kept, &*values, rule.name());
        ManuallyDrop::into_inner(result)
    }
}

/// A body that gives what the real one has already given.
///
/// # Safety
///
/// It may be called once, while both pointers are valid.
unsafe fn stand_in<V, R, A: Skipping<V>, O: Output<R>>(
    kept: *const A::Kept,
    result: *const R,
) -> impl Fn(V) -> R + Copy {
    // SAFETY: the caller's promise.
    move |values| unsafe {
        A::imitate(&*kept, values);
        O::imitate(&*result)
    }
}
