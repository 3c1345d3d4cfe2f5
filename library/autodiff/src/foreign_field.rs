//! What the derive calls for a field whose type is another crate's, and not `Differentiable`.

use core::mem::ManuallyDrop;

use crate::Differentiable;
use crate::differentiable::{Contents, Walker};

/// One of the fields that `#[differentiable(fields(…))]` lists.
#[derive(Clone, Copy)]
pub struct Listed {
    contents: Contents,
    start: usize,
    end: usize,
}

impl Listed {
    /// The field that lies at `start`. The function only names its type.
    pub const fn new<T, F: Differentiable>(start: usize, _: fn(&T) -> &F) -> Self {
        Self { contents: F::CONTENTS, start, end: start + size_of::<F>() }
    }

    /// The contents of a type of `size` bytes. What is not listed may be anything.
    pub const fn contents(listed: &[Self], size: usize) -> Contents {
        let (mut common, mut covered, mut at) = (Contents::Plain, 0, 0);
        while at < listed.len() {
            let bytes = listed[at].end - listed[at].start;
            let parts = [(common, covered), (listed[at].contents, bytes)];
            covered += bytes;
            common = Contents::of_fields(covered, &parts);
            at += 1;
        }
        if covered == size { common } else { Contents::Mixed }
    }

    /// The bytes from the end of a listed field, or else from the start, to the next listed one.
    pub const fn gap(listed: &[Self], after: Option<usize>, size: usize) -> (usize, usize) {
        let start = if let Some(index) = after { listed[index].end } else { 0 };
        let (mut end, mut at) = (size, 0);
        while at < listed.len() {
            if listed[at].end > start && listed[at].start < end {
                end = if listed[at].start > start { listed[at].start } else { start };
            }
            at += 1;
        }
        (start, end)
    }
}

/// Passes over a [`Listed::gap`] as over a skipped field.
///
/// # Safety
///
/// `value` must be part of the value being walked.
#[inline]
pub unsafe fn skip_gap<T, W: Walker>(value: *const T, (start, end): (usize, usize), walker: W) {
    if end > start {
        // SAFETY: the gap lies within the value.
        unsafe { walker.skipped(value.cast::<u8>().add(start), end - start) }
    }
}

/// The contents of a `T` that is laid out as a `Like`.
pub const fn contents_like<T, Like: Differentiable>() -> Contents {
    assert!(
        size_of::<T>() == size_of::<Like>() && align_of::<T>() >= align_of::<Like>(),
        "the type after `unsafe as` must have the size of the field, and no larger alignment"
    );
    Like::CONTENTS
}

/// # Safety
///
/// `T` must be laid out as a `Like`, and be valid with any floats.
#[inline]
pub unsafe fn zeroed_like<T, Like: Differentiable>(value: &T) -> T {
    const { contents_like::<T, Like>() };
    // SAFETY: the caller's promise.
    unsafe {
        let zeroed = ManuallyDrop::new((*(&raw const *value).cast::<Like>()).zeroed());
        (&raw const zeroed).cast::<T>().read_unaligned()
    }
}
