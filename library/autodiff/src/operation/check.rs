//! Compares the rules of an operation with finite differences, and with each other.

use alloc::format;
use alloc::string::String;
use core::array::from_fn;
use core::fmt;

use super::contract::{Call, Operand, Operation, Undefined};
use super::dense::Dense;
use super::dense::Keeping;
use super::view::{View, ViewMut};
use crate::Float;

/// What [`check_operation`] found to be wrong.
#[derive(Clone, Debug)]
pub struct OperationMismatch(String);

impl fmt::Display for OperationMismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl core::error::Error for OperationMismatch {}

/// Checks both rules of an [`Operation`] at these operands, which it changes and then puts back.
///
/// The forward rule is compared with finite differences in a random direction, and the reverse rule
/// with the forward one. That is done with all inputs active, and then with each one constant. The
/// derivatives have gaps between their entries, as in a batch, and the adjoints of the inputs do not
/// start at zero. One direction at one point is all that it sees, so try special points yourself.
pub fn check_operation<T: Float, P: Operation<T, I, O>, const I: usize, const O: usize>(
    operation: &mut P,
    inputs: [ViewMut<T>; I],
    outputs: [ViewMut<T>; O],
) -> Result<(), OperationMismatch> {
    let copy = |view: ViewMut<T>| Dense::copy_of(*view);
    let (first_inputs, first_outputs) = (inputs.map(copy), outputs.map(copy));
    let mut trial = Trial { operation, inputs, outputs, first_inputs, first_outputs, random: 1 };
    let outcome = (0..=I).rev().try_for_each(|constant| {
        trial.check(constant).map_err(|fault| match constant < I {
            true => OperationMismatch(format!("{fault}, when input {constant} is constant")),
            false => OperationMismatch(fault),
        })
    });
    trial.restore();
    outcome
}

struct Trial<'a, T, P, const I: usize, const O: usize> {
    operation: &'a mut P,
    inputs: [ViewMut<'a, T>; I],
    outputs: [ViewMut<'a, T>; O],
    first_inputs: [Dense<T>; I],
    first_outputs: [Dense<T>; O],
    random: u64,
}

/// A matrix of derivatives, with a gap after each entry.
struct Spaced<T>(Dense<T>);

impl<T: Float> Spaced<T> {
    fn view(&self) -> ViewMut<'_, T> {
        let whole = self.0.view_mut();
        let (shape, across) = ([whole.rows() / 2, whole.columns()], whole.strides()[1]);
        // SAFETY: these are every other row.
        unsafe { ViewMut::from_raw_parts(whole.as_mut_ptr(), shape, [2, across]) }
    }

    fn copy(&self) -> Self {
        let copy = Dense::zeros(self.0.view().rows(), self.0.view().columns());
        copy.view_mut().copy_from(self.0.view());
        Spaced(copy)
    }
}

impl<T: Float, P: Operation<T, I, O>, const I: usize, const O: usize> Trial<'_, T, P, I, O> {
    fn check(&mut self, constant: usize) -> Result<(), String> {
        let (inputs, outputs) = (self.inputs, self.outputs);
        let input_steps = inputs.map(|it| self.random_like(*it));
        let output_steps = outputs.map(|it| self.random_like(*it));
        let seeds = outputs.map(|it| self.random_like(*it));
        let is_active = |at: usize| at != constant && at < I - P::CONSTANTS;
        for at in (0..I).filter(|&at| !is_active(at)) {
            input_steps[at].view().fill_with(|_, _| T::narrow(0.0));
        }
        let kept = self.record(&is_active);
        let undefined = |Undefined(what)| format!("the rule cannot differentiate {what}");

        let tangents = output_steps.each_ref().map(Spaced::copy);
        let given = from_fn(|at| is_active(at).then(|| *input_steps[at].view()));
        P::forward(&kept, given, tangents.each_ref().map(Spaced::view)).map_err(undefined)?;
        let (forward, size) = inner_product(&seeds, tangents.each_ref().map(|it| *it.view()));

        let (earlier, adjoints) =
            (inputs.map(|it| self.random_like(*it)), seeds.each_ref().map(Spaced::copy));
        let sums = earlier.each_ref().map(Spaced::copy);
        let given = from_fn(|at| is_active(at).then(|| sums[at].view()));
        P::reverse(&kept, given, adjoints.each_ref().map(Spaced::view)).map_err(undefined)?;
        let reverse = inner_product(&output_steps, adjoints.each_ref().map(|it| *it.view())).0
            + inner_product(&input_steps, sums.each_ref().map(|it| *it.view())).0
            - inner_product(&input_steps, earlier.each_ref().map(|it| *it.view())).0;

        let is_single = size_of::<T>() == size_of::<f32>();
        let tolerance = (size + 1.0) * if is_single { 2e-3 } else { 1e-7 };
        let steps = if is_single { [3e-2, 1e-2, 1e-3] } else { [1e-4, 1e-5, 1e-7] };
        let differences = steps.map(|step| {
            let [above, below] = [step, -step].map(|step| {
                self.run_moved(&input_steps, &output_steps, step);
                inner_product(&seeds, outputs.map(|it| *it)).0
            });
            (above - below) / (2.0 * step)
        });
        if !differences.iter().any(|it| (it - forward).abs() <= tolerance) {
            let found = differences[1];
            return Err(format!("the forward rule gives {forward}, but differences give {found}"));
        }
        match (reverse - forward).abs() <= tolerance {
            true => Ok(()),
            false => Err(format!("the reverse rule gives {reverse}, the forward rule {forward}")),
        }
    }

    fn record(&mut self, is_active: &dyn Fn(usize) -> bool) -> P::Kept {
        self.restore();
        let operand = |at: usize| Operand {
            values: *self.inputs[at],
            is_active: is_active(at),
            keeping: Keeping::Copy,
        };
        let (inputs, outputs) = (from_fn(operand), self.outputs);
        let operation = &mut *self.operation;
        P::record(Call { operation, inputs, outputs, keepings: [Keeping::Copy; O], run: P::run })
    }

    fn run_moved(&mut self, inputs: &[Spaced<T>; I], outputs: &[Spaced<T>; O], step: f64) {
        self.restore();
        for (operand, by) in self.inputs.iter().zip(inputs).chain(self.outputs.iter().zip(outputs))
        {
            let moved = |i, j| operand.get(i, j).widen() + step * by.view().get(i, j).widen();
            operand.fill_with(|i, j| T::narrow(moved(i, j)));
        }
        self.operation.run(self.inputs.map(|it| *it), self.outputs);
    }

    fn restore(&self) {
        let firsts = self.first_inputs.iter().chain(&self.first_outputs);
        for (operand, first) in self.inputs.iter().chain(&self.outputs).zip(firsts) {
            operand.copy_from(first.view());
        }
    }

    fn random_like(&mut self, model: View<T>) -> Spaced<T> {
        let matrix = Spaced(Dense::zeros(2 * model.rows(), model.columns()));
        matrix.view().fill_with(|_, _| {
            self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1);
            T::narrow((self.random >> 40) as f64 / f64::from(1 << 23) - 1.0)
        });
        matrix
    }
}

/// The sum of the products of the entries, and the sum of their magnitudes.
fn inner_product<T: Float, const N: usize>(a: &[Spaced<T>; N], b: [View<T>; N]) -> (f64, f64) {
    let (mut sum, mut size) = (0.0, 0.0);
    for (a, b) in a.iter().map(Spaced::view).zip(b) {
        for (i, j) in (0..b.columns()).flat_map(|j| (0..b.rows()).map(move |i| (i, j))) {
            let product = a.get(i, j).widen() * b.get(i, j).widen();
            (sum, size) = (sum + product, size + product.abs());
        }
    }
    (sum, size)
}
