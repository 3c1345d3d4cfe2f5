//! Finds the pointers that other crates' types keep private.
//!
//! The engine must be told of each pointer by its place. Where no probe can find that, an
//! implementation declares a *mirror*: a struct with fields of the same sizes and niches, which rustc
//! lays out in the same way. Before it is trusted, a mirror is checked against the type's methods.

use alloc::vec::Vec;
use core::mem::ManuallyDrop;

/// Which of the `WORDS` of a collection is its pointer: the only one that is not zero if it is empty.
pub const fn pointer_word<C, const WORDS: usize>(empty: C) -> usize {
    union Probe<C, const WORDS: usize> {
        empty: ManuallyDrop<C>,
        words: [usize; WORDS],
    }
    assert!(size_of::<C>() == size_of::<[usize; WORDS]>());
    // SAFETY: the sizes are equal, and a dangling pointer has no provenance to lose.
    let words = unsafe { Probe::<C, WORDS> { empty: ManuallyDrop::new(empty) }.words };
    let (mut found, mut count, mut at) = (0, 0, 0);
    while at < WORDS {
        if words[at] != 0 {
            (found, count) = (at, count + 1);
        }
        at += 1;
    }
    assert!(count == 1, "the layout of this collection is not one that autodiff knows");
    found
}

/// Where a vector stores its pointer.
#[inline]
pub fn vec_cell<T>(vector: *const Vec<T>) -> *const *const u8 {
    vector.cast::<*const u8>().wrapping_add(const { pointer_word::<_, 3>(Vec::<T>::new()) })
}

/// `value` as its mirror.
#[inline]
pub fn mirror<T, Mirror>(value: *const T) -> *const Mirror {
    const {
        assert!(
            size_of::<T>() == size_of::<Mirror>() && align_of::<T>() == align_of::<Mirror>(),
            "the layout of this type is not one that autodiff knows"
        );
    }
    value.cast()
}

/// Panics unless a mirror `agrees` with the methods of its type.
#[inline]
pub fn confirm(agrees: bool, name: &str) {
    #[cold]
    fn unknown(name: &str) -> ! {
        panic!(
            "cannot differentiate this {name}: its layout is not one that autodiff knows\n\
             help: update autodiff, or pass the floats as a slice or a `Vec`"
        )
    }

    if !agrees {
        unknown(name);
    }
}
