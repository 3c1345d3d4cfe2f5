//! What a rule that works in place is given, and what it must do.

use super::dense::{Keeping, Saved};
use super::links::Links;
use super::view::{View, ViewMut};
use crate::Float;

/// The derivatives of a function that reads `I` matrices and updates `O` others in place.
///
/// An output's old values count as an input too. So an operation that overwrites an output must
/// overwrite its derivatives as well. In a batch, the methods are called once for each direction.
/// They are ordinary code to an enclosing derivative, which is how second derivatives come about.
///
/// # Safety
///
/// The engine does not look at the methods, nor at the function that they describe. So these must
/// take active floats only from the operands. They must write nothing that the program reads later,
/// except the outputs. No [`Saved`] may be kept anywhere but in `Kept`.
pub unsafe trait Operation<T: Float, const I: usize, const O: usize> {
    /// What the derivatives need of the function's run, such as its inputs or a factorisation.
    type Kept: 'static;

    /// How many of the last inputs are constants, whatever they were computed from.
    const CONSTANTS: usize = 0;

    /// Runs the function, in ordinary code.
    fn run(&mut self, inputs: [View<T>; I], outputs: [ViewMut<T>; O]);

    /// Runs the function through [`Call::run`], inside a derivative.
    fn record(call: Call<'_, Self, T, I, O>) -> Self::Kept;

    /// Can refuse the whole derivative, even if only zeros were to pass through this call.
    fn judge(_kept: &Self::Kept) -> Outcome {
        Ok(())
    }

    /// Updates the tangents of the outputs. A constant input has none.
    fn forward(
        kept: &Self::Kept,
        inputs: [Option<View<T>>; I],
        outputs: [ViewMut<T>; O],
    ) -> Outcome;

    /// Adds to the adjoints of the inputs, and turns those of the outputs into those of their old values.
    fn reverse(
        kept: &Self::Kept,
        inputs: [Option<ViewMut<T>>; I],
        outputs: [ViewMut<T>; O],
    ) -> Outcome;

    /// Says what each output depends on, for [`sparsity`](crate::sparsity). It runs before the function.
    ///
    /// It is like `forward`, with [marks](Links) for tangents, and is also shown the inputs' `values`.
    /// The default has each entry of the outputs be any function of all entries of all operands.
    fn structure(
        &self,
        links: &mut Links,
        _values: [View<T>; I],
        inputs: [Option<View<T>>; I],
        outputs: [ViewMut<T>; O],
    ) {
        let operands = inputs.into_iter().flatten().chain(outputs.map(|output| *output));
        let all = operands.fold(T::narrow(0.0), |all, operand| {
            let entries = links.sum_of(operand);
            links.sum(all, entries)
        });
        let mark = links.curve(all);
        outputs.iter().for_each(|output| output.fill_with(|_, _| mark));
    }
}

/// How a rule ended.
pub type Outcome = Result<(), Undefined>;

/// Says that a derivative does not exist. The text completes "cannot differentiate …".
///
/// In reverse mode the derivative then panics. In forward mode the rule must have made the tangents
/// that do not exist NaN, and the derivative panics only if a NaN reaches its result.
#[derive(Clone, Copy, Debug)]
pub struct Undefined(pub &'static str);

/// A matrix that an operation reads, or has written.
#[derive(Clone, Copy)]
pub struct Operand<'a, T> {
    /// Its values.
    pub values: View<'a, T>,
    /// Whether it may have a derivative.
    pub is_active: bool,
    pub(super) keeping: Keeping,
}

impl<T: Float> Operand<'_, T> {
    /// Keeps the values for the derivatives, by a copy only if they may change before then.
    pub fn save(&self) -> Saved<T> {
        // SAFETY: the engine has said whether they last, and `Operation` says where this is kept.
        unsafe { Saved::new(self.values, self.keeping) }
    }
}

/// One call of an operation that is being differentiated.
pub struct Call<'a, P: ?Sized, T, const I: usize, const O: usize> {
    /// The operation, with its constant arguments.
    pub operation: &'a mut P,
    /// The matrices that it reads.
    pub inputs: [Operand<'a, T>; I],
    /// The matrices that it writes, which hold their old values until it has run.
    pub outputs: [ViewMut<'a, T>; O],
    pub(super) keepings: [Keeping; O],
    pub(super) run: Run<P, T, I, O>,
}

type Run<P, T, const I: usize, const O: usize> = fn(&mut P, [View<T>; I], [ViewMut<T>; O]);

impl<'a, P: ?Sized, T: Float, const I: usize, const O: usize> Call<'a, P, T, I, O> {
    /// Runs the function. Gives the operation back, for what it has found, and the new outputs.
    pub fn run(self) -> (&'a mut P, [Operand<'a, T>; O]) {
        (self.run)(self.operation, self.inputs.map(|input| input.values), self.outputs);
        let output = |at: usize| Operand {
            values: *self.outputs[at],
            is_active: true,
            keeping: self.keepings[at],
        };
        (self.operation, core::array::from_fn(output))
    }
}
