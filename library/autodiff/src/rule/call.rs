//! A function's body with its rules, as the macro puts them together.
//!
//! The function is never called by its name: in a trait's `impl`, an inherent method may hide it.

use super::function::Function;
use super::guard::guard;
use super::model::{Adapters, Rule};
use super::output::{Keep, Output};
use super::skipping::Skipping;
use super::sweeps::{forward, reverse};
use super::transpose;
use crate::markers::call_chosen;

/// What a derivative of one mode runs in the function's place.
pub trait Choice<V, R>: Copy {
    fn run(self, values: V, function: impl Function<V, R>) -> R;

    /// Serves a derivative of the other mode.
    fn run_transposed(self, values: V, function: impl Function<V, R>) -> R;

    /// Serves a mode that the library picked, for which the rule of the `other` will do.
    #[inline]
    fn run_or(self, _other: impl Choice<V, R>, values: V, function: impl Function<V, R>) -> R {
        self.run(values, function)
    }
}

#[derive(Clone, Copy)]
pub struct NoRule;

impl<V, R> Choice<V, R> for NoRule {
    #[inline]
    fn run(self, values: V, function: impl Function<V, R>) -> R {
        function.call_body(values)
    }

    #[inline]
    fn run_transposed(self, values: V, function: impl Function<V, R>) -> R {
        function.call_body(values)
    }

    #[inline]
    fn run_or(self, other: impl Choice<V, R>, values: V, function: impl Function<V, R>) -> R {
        other.run_transposed(values, function)
    }
}

#[derive(Clone, Copy)]
struct ForwardRule<U>(U);

impl<V, R, U: Rule<V, R>> Choice<V, R> for ForwardRule<U> {
    #[inline]
    fn run(self, values: V, function: impl Function<V, R>) -> R {
        guard(values, function, self.0, forward::<_, _, _, _, false>)
    }

    #[inline]
    fn run_transposed(self, values: V, function: impl Function<V, R>) -> R {
        guard(values, function, self.0, transpose::reverse)
    }
}

#[derive(Clone, Copy)]
struct ReverseRule<U>(U);

impl<V, R, U: Rule<V, R, Output: Keep<R>>> Choice<V, R> for ReverseRule<U> {
    #[inline]
    fn run(self, values: V, function: impl Function<V, R>) -> R {
        guard(values, function, self.0, reverse)
    }

    #[inline]
    fn run_transposed(self, values: V, function: impl Function<V, R>) -> R {
        guard(values, function, self.0, forward::<_, _, _, _, true>)
    }
}

#[derive(Clone, Copy)]
struct Ruled<Body, Forward, Reverse, const IS_STAND_IN: bool = false> {
    body: Body,
    forward: Forward,
    reverse: Reverse,
}

impl<V, R, Body, Forward, Reverse, const IS_STAND_IN: bool> Function<V, R>
    for Ruled<Body, Forward, Reverse, IS_STAND_IN>
where
    Body: Fn(V) -> R + Copy,
    Forward: Choice<V, R>,
    Reverse: Choice<V, R>,
{
    const IS_STAND_IN: bool = IS_STAND_IN;

    fn with_stand_in(self, body: impl Fn(V) -> R + Copy) -> impl Function<V, R> {
        Ruled::<_, _, _, true> { body, forward: self.forward, reverse: self.reverse }
    }

    #[inline]
    fn call_body(self, values: V) -> R {
        (self.body)(values)
    }

    #[inline]
    fn call(self, values: V) -> R {
        call_chosen(
            (values, self),
            |(values, this)| this.call_body(values),
            [
                |(values, this)| this.forward.run(values, this),
                |(values, this)| this.reverse.run(values, this),
            ],
            [
                |(values, this)| this.forward.run_or(this.reverse, values, this),
                |(values, this)| this.reverse.run_or(this.forward, values, this),
            ],
        )
    }
}

/// One call, to which each `#[rule]` on the function adds its own.
pub struct Call<V, Body, Forward, Reverse> {
    values: V,
    function: Ruled<Body, Forward, Reverse>,
}

/// Inside a derivative, `body` is given `&mut` arguments that last only until it returns. The macro
/// checks with [`shorten`] that it keeps none.
#[inline]
pub fn begin_call<V, R, Body: Fn(V) -> R + Copy>(
    values: V,
    body: Body,
) -> Call<V, Body, NoRule, NoRule> {
    Call { values, function: Ruled { body, forward: NoRule, reverse: NoRule } }
}

/// Borrows anew, for no longer than the variable that holds the reference.
pub fn shorten<'s, T: ?Sized>(reference: &'s mut &mut T) -> &'s mut T {
    reference
}

impl<V, R, Body: Fn(V) -> R + Copy, Forward, Reverse> Call<V, Body, Forward, Reverse> {
    #[inline]
    pub fn with_forward_rule<A: Skipping<V>, O: Output<R>>(
        self,
        (name, arguments, _output): (&'static str, A, O),
        derive: impl Fn(&A::Kept, &mut A::Scratch, &R, &mut Option<R>) + Copy,
    ) -> Call<V, Body, impl Choice<V, R>, Reverse> {
        let Self { values, function: Ruled { body, reverse, .. } } = self;
        let forward = ForwardRule(Adapters { name, arguments, _output, derive });
        Call { values, function: Ruled { body, forward, reverse } }
    }

    /// The rule runs when every borrow may have ended.
    #[inline]
    pub fn with_reverse_rule<A: Skipping<V, Kept: 'static>, O: Keep<R>>(
        self,
        (name, arguments, _output): (&'static str, A, O),
        derive: impl Fn(&A::Kept, &mut A::Scratch, &R, &mut Option<R>) + Copy,
    ) -> Call<V, Body, Forward, impl Choice<V, R>>
    where
        R: 'static,
    {
        assert!(size_of_val(&derive) == 0, "the adapter outlives whatever it captures");
        let Self { values, function: Ruled { body, forward, .. } } = self;
        let reverse = ReverseRule(Adapters { name, arguments, _output, derive });
        Call { values, function: Ruled { body, forward, reverse } }
    }

    #[inline]
    pub fn __run_with_rules(self) -> R
    where
        Forward: Choice<V, R>,
        Reverse: Choice<V, R>,
    {
        self.function.call(self.values)
    }
}
