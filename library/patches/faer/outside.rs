// Ways to run faer's own code where the engine does not read it.

use core::mem::{size_of, size_of_val, MaybeUninit};

use dyn_stack::{MemBuffer, MemStack, StackReq};
use faer_traits::ComplexField;
use reborrow::{Reborrow, ReborrowMut};

use super::views::{empty, strided, view, view_mut};
use crate::__autodiff::dense::Rules;
use crate::__autodiff::{refusal, Strided};
use crate::{Mat, MatMut, MatRef};

/// The result has no derivative. It must hold no pointer, since the engine does not see it written.
#[inline(always)]
pub fn outside<T, R>(rules: &Rules<T>, mut work: impl FnMut() -> R) -> R {
    let mut result = MaybeUninit::<R>::zeroed();
    overwrites(rules, &mut result);
    // SAFETY: the matrices have no entries, and the rule runs the closure, which writes the result.
    unsafe {
        (rules.imitate)(empty(), empty(), &mut || result = MaybeUninit::new(work()));
        result.assume_init()
    }
}

/// Declares that the next run writes this, which holds neither a pointer nor a derivative.
#[inline(always)]
pub fn overwrites<T, P: ?Sized>(rules: &Rules<T>, place: &mut P) {
    let bytes = size_of_val(place);
    // SAFETY: the bytes are the value's.
    unsafe { (rules.overwrites)((place as *mut P).cast(), bytes) }
}

/// Runs `work` with as much scratch as `stack` has. That itself may hold values that the reverse sweep needs.
pub fn with_scratch<R>(stack: &MemStack, work: impl FnOnce(&mut MemStack) -> R) -> R {
    work(MemStack::new(&mut MemBuffer::new(StackReq::new_aligned::<u8>(stack.len_bytes(), 128))))
}

/// What `work` would leave in the targets, as constants. The targets stay as they are.
///
/// It works on the targets themselves, because faer's rounding depends on their layout.
///
/// # Safety
///
/// The targets must be there to write, and share no entry.
#[inline(always)]
pub unsafe fn rehearse<T: ComplexField, R, const N: usize>(
    rules: &Rules<T>,
    targets: [Strided<T>; N],
    mut work: impl FnMut() -> R,
) -> ([Mat<T>; N], R) {
    let mut values = targets.map(|target| Mat::<T>::zeros(target.shape[0], target.shape[1]));
    for matrix in &mut values {
        let bytes = matrix.col_stride() as usize * matrix.ncols() * size_of::<T>();
        (rules.overwrites)(matrix.as_ptr_mut().cast(), bytes);
    }
    let result = outside(rules, || {
        for (saved, target) in values.iter_mut().zip(targets) {
            saved.copy_from(view(target));
        }
        let result = work();
        for (saved, target) in values.iter_mut().zip(targets) {
            crate::zip!(saved.as_mut(), view_mut(target))
                .for_each(|crate::unzip!(saved, entry)| core::mem::swap(saved, entry));
        }
        result
    });
    (values, result)
}

/// Rehearses only if the first target needs derivatives. The others are computed from it.
///
/// # Safety
///
/// As for `rehearse`.
#[inline(always)]
pub unsafe fn run_or_rehearse<T: ComplexField, R, const N: usize>(
    rules: &Rules<T>,
    targets: [Strided<T>; N],
    work: impl FnMut() -> R,
) -> (Option<[Mat<T>; N]>, R) {
    if (rules.is_needed)(targets[0]) {
        let (values, result) = rehearse(rules, targets, work);
        return (Some(values), result);
    }
    for target in targets {
        (rules.imitate)(empty(), target, &mut || ());
    }
    (None, outside(rules, work))
}

/// Overwrites `target` with `values`, and with the derivatives of `model`.
#[inline(always)]
pub fn assign<T: ComplexField>(
    rules: &Rules<T>,
    mut target: MatMut<'_, T>,
    values: MatRef<'_, T>,
    model: MatRef<'_, T>,
) {
    let result = strided(target.rb());
    // SAFETY: the target is borrowed exclusively.
    unsafe { (rules.imitate)(strided(model), result, &mut || target.rb_mut().copy_from(values)) }
}

/// Overwrites `target` with `values`, which depend on `source` but have no derivative.
pub fn refuse<T: ComplexField>(
    mut target: MatMut<'_, T>,
    values: MatRef<'_, T>,
    source: MatRef<'_, T>,
    why: &'static str,
) {
    target.copy_from(values);
    if let Some(rules) = refusal::rules::<T>() {
        // SAFETY: the target is borrowed exclusively.
        unsafe { (rules.refuse)(strided(source), strided(target.rb()), why) }
    }
}

/// Runs `work`, whose results in the targets depend on `source` but have no derivative.
///
/// # Safety
///
/// As for `rehearse`. No target may share an entry with the source either.
#[inline(always)]
pub unsafe fn refuse_all<T: ComplexField, R, const N: usize>(
    rules: &Rules<T>,
    targets: [Strided<T>; N],
    source: MatRef<'_, T>,
    why: &'static str,
    work: impl FnMut() -> R,
) -> R {
    let (values, result) = rehearse(rules, targets, work);
    for (values, target) in values.iter().zip(targets) {
        refuse(view_mut(target), values.as_ref(), source, why);
    }
    result
}
