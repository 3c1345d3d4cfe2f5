//! A rule, as the macro hands it over.

use super::argument::Argument;
use super::output::Output;
use super::skipping::Skipping;

/// The rule, for one mode, of a function from the list of arguments `V` to `R`.
pub trait Rule<V, R>: Copy {
    type Arguments: Skipping<V>;
    type Output: Output<R>;

    fn name(&self) -> &'static str;
    fn arguments(&self) -> &Self::Arguments;
    fn arguments_mut(&mut self) -> &mut Self::Arguments;

    /// Calls the rule. `derivative` brings the result's seed, or receives its tangent.
    fn derive(
        &self,
        kept: &Kept<V, Self::Arguments>,
        scratch: &mut Scratch<V, Self::Arguments>,
        result: &R,
        derivative: &mut Option<R>,
    );
}

pub type Kept<V, A> = <A as Argument<V>>::Kept;
pub type Scratch<V, A> = <A as Argument<V>>::Scratch;

/// What the macro says about a rule.
#[derive(Clone, Copy)]
pub struct Adapters<A, O, Derive> {
    pub name: &'static str,
    pub arguments: A,
    pub _output: O,
    pub derive: Derive,
}

impl<V, R, A, O, Derive> Rule<V, R> for Adapters<A, O, Derive>
where
    A: Skipping<V>,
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
    fn arguments_mut(&mut self) -> &mut A {
        &mut self.arguments
    }

    #[inline]
    fn derive(&self, kept: &A::Kept, scratch: &mut A::Scratch, result: &R, slot: &mut Option<R>) {
        (self.derive)(kept, scratch, result, slot);
    }
}
