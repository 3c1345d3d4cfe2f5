//! What one call of a function with a rule leaves for that rule.

use alloc::boxed::Box;
use core::mem::MaybeUninit;

use super::argument::{Argument, Mode};
use super::function::Function;
use super::model::{Kept, Rule};
use super::output::{Keep, Output};
use crate::lanes::{Lanes, Part};
use crate::markers::is_differentiated;

/// An entry of the Jacobian, by the positions of two floats in their lanes.
#[derive(Clone, Copy)]
pub struct Slope {
    pub input: usize,
    pub output: usize,
    pub value: f64,
}

/// Until `hand_over`, it owns the result and the final values of the `&mut` arguments.
pub(super) struct Record<V, R, U: Rule<V, R>> {
    rule: U,
    kept: Kept<V, U::Arguments>,
    result: R,
    result_lanes: Part,
    /// For a reverse rule, which runs when the result is long gone.
    result_copy: Option<R>,
    /// The lanes of all arguments.
    pub inputs: Part,
    /// The lanes of the final values and the result.
    pub outputs: Part,
    pub width: usize,
    /// What every part lies in.
    pub lanes: Lanes,
}

impl<V, R, U: Rule<V, R>> Record<V, R, U> {
    /// Runs the function, such that an enclosing derivative meets its rules in turn.
    #[inline]
    pub fn new(function: impl Function<V, R>, rule: U, values: &V, width: usize) -> Self {
        let mut kept = rule.arguments().keep(values);
        // SAFETY: the macro has checked that the function keeps no `&mut` argument.
        let result = function.call(unsafe { U::Arguments::for_function(values, &mut kept) });

        let (input_extent, final_extent) = U::Arguments::extents(&kept);
        let output_extent = final_extent + U::Output::extent(&result);
        let lanes = Lanes::with_extent(input_extent + output_extent, width);
        // SAFETY: the parts are stored beside the lanes, and never leave the record.
        let mut outputs = unsafe { lanes.whole() };
        let inputs = outputs.split_off(input_extent);
        let mut result_lanes = outputs.clone();
        U::Arguments::place(&mut kept, &mut inputs.clone(), &mut result_lanes);
        let result_copy = None;
        Self { rule, kept, result, result_lanes, result_copy, inputs, outputs, width, lanes }
    }

    #[inline]
    pub fn for_reverse(mut self) -> Self
    where
        U::Output: Keep<R>,
    {
        U::Arguments::require_unchanged_shapes(&self.kept, self.rule.name());
        self.result_copy = Some(U::Output::keep(&self.result));
        self
    }

    /// Makes the floats of the arguments outputs.
    ///
    /// # Safety
    ///
    /// Only a chosen function may call this, with the values that the record was made from.
    #[inline]
    pub unsafe fn harvest(this: *const Self, values: *const V) {
        // SAFETY: the caller vouches for both.
        unsafe { U::Arguments::harvest(&raw const (*this).kept, values) }
    }

    /// Moves the final values into the `&mut` arguments and the result out, as inputs.
    ///
    /// # Safety
    ///
    /// As `harvest`, once. The record must then end in `release`.
    #[inline]
    pub unsafe fn hand_over(this: *const Self, values: *const V) -> R {
        // SAFETY: the lanes were made for these values, which `release` will not drop.
        unsafe {
            let result = U::Output::enter(&*(*this).result_lanes, &raw const (*this).result);
            U::Arguments::write_back(&raw const (*this).kept, values);
            result
        }
    }

    /// Frees the record, and drops all but what was handed over.
    ///
    /// # Safety
    ///
    /// The record must come from a box, and never be used again.
    #[inline]
    pub unsafe fn release(this: *mut Self) {
        // SAFETY: these are all the fields that still own something.
        unsafe {
            let mut memory = Box::from_raw(this.cast::<MaybeUninit<Self>>());
            let this = memory.as_mut_ptr();
            (&raw mut (*this).lanes).drop_in_place();
            (&raw mut (*this).result_copy).drop_in_place();
            U::Arguments::release(&raw mut (*this).kept);
        }
    }

    /// Turns the tangents of the inputs into those of the outputs.
    #[inline]
    pub fn push_forward(&mut self) {
        let Self { rule, kept, result, result_lanes, inputs, outputs, width, .. } = self;
        each_direction(inputs, outputs, *width, |direction| {
            apply(rule, kept, result, result_lanes, Mode::Forward, direction);
        });
    }

    /// Turns the seeds of the outputs into the gradients of the inputs, and uses the seeds up.
    #[inline]
    pub fn pull_back(&mut self) {
        let Self { rule, kept, result_copy, result_lanes, inputs, outputs, width, .. } = self;
        let Some(result) = result_copy else { unreachable!("reverse mode keeps the result") };
        each_direction(outputs, inputs, *width, |direction| {
            apply(rule, kept, result, result_lanes, Mode::Reverse, direction);
        });
        outputs.clear();
    }

    /// Shows `visit` the Jacobian, from one call of a rule of this `mode` for each column or row.
    ///
    /// It must come before `hand_over`, and leaves the lanes zero.
    pub fn each_slope(&mut self, mode: Mode, mut visit: impl FnMut(Slope)) {
        let Self { rule, kept, result, result_lanes, inputs, outputs, lanes, .. } = self;
        let (from, to) = match mode {
            Mode::Forward => (inputs, outputs),
            Mode::Reverse => {
                U::Arguments::require_unchanged_shapes(kept, rule.name());
                (outputs, inputs)
            }
        };
        for unit in 0..from.count() {
            lanes.clear();
            from.set(unit, 0, 1.0);
            apply(rule, kept, result, result_lanes, mode, 0);
            for other in 0..to.count() {
                let (input, output) =
                    if mode == Mode::Forward { (unit, other) } else { (other, unit) };
                let value = to.get(other, 0);
                if value != 0.0 || is_differentiated() {
                    visit(Slope { input, output, value });
                }
            }
        }
        lanes.clear();
    }
}

/// Calls a rule of this `mode` on one direction of the lanes.
#[inline(always)]
fn apply<V, R, U: Rule<V, R>>(
    rule: &U,
    kept: &mut Kept<V, U::Arguments>,
    result: &R,
    result_lanes: &mut Part,
    mode: Mode,
    direction: usize,
) {
    let mut scratch = U::Arguments::load(kept, mode, direction);
    let mut derivative = match mode {
        Mode::Forward => None,
        Mode::Reverse => U::Output::load(result_lanes, result, direction),
    };
    rule.derive(kept, &mut scratch, result, &mut derivative);
    U::Arguments::store(kept, scratch, rule.name(), mode, direction);
    if mode == Mode::Forward {
        U::Output::store(result_lanes, result, derivative, rule.name(), direction);
    }
}

/// Has `apply` fill `to` from `from`, such that zero gives zero even where a slope is not finite.
#[inline]
fn each_direction(from: &Lanes, to: &mut Part, width: usize, mut apply: impl FnMut(usize)) {
    for direction in 0..width {
        let is_zero = from.is_zero(direction);
        // To an enclosing derivative a zero may have a slope, which must go through the rule.
        if !is_zero || is_differentiated() {
            apply(direction);
            if is_zero {
                to.clear_nans(direction);
            }
        }
    }
}

/// What the first step outside is given, and where it leaves the record.
pub(super) struct Start<V, R, F, U: Rule<V, R>> {
    pub values: *const V,
    pub function: F,
    pub rule: U,
    pub width: usize,
    pub record: *mut Record<V, R, U>,
}

pub(super) unsafe extern "C-unwind" fn discard<V, R, U: Rule<V, R>>(data: *mut u8) {
    // SAFETY: the record was boxed, and this is its last use.
    unsafe { Record::<V, R, U>::release(data.cast()) }
}
