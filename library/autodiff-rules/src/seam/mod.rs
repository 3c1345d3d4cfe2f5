//! What a patched crate knows of the rules.
//!
//! The driver compiles this folder into each crate that it patches, as `crate::__autodiff`. Those
//! crates do not depend on `autodiff`, so each file here has two functions that give nothing.
//! Inside a derivative, functions that give the rules stand in for them.
//!
//! The code must build in every edition from 2018 on, without `std` or `alloc`.

#![allow(dead_code)]

/// Gives a file's `Rules<T>` the functions that find them.
macro_rules! seam {
    () => {
        #[inline(never)]
        pub fn in_f32() -> Option<&'static Rules<f32>> {
            None
        }

        #[inline(never)]
        pub fn in_f64() -> Option<&'static Rules<f64>> {
            None
        }

        /// The rules, if this code is being differentiated and `T` is `f32` or `f64`.
        #[inline]
        pub fn rules<'a, T>() -> Option<&'a Rules<T>> {
            let rules: *const Rules<T> = match core::any::type_name::<T>().as_bytes() {
                [b'f', b'3', b'2'] => (in_f32()? as *const Rules<f32>).cast(),
                [b'f', b'6', b'4'] => (in_f64()? as *const Rules<f64>).cast(),
                _ => return None,
            };
            // SAFETY: the name of any other type has a path, so `T` is the type of these rules.
            Some(unsafe { &*rules })
        }
    };
}

pub mod dense;
pub mod fourier;
pub mod inverse;
pub mod reflections;
pub mod refusal;
pub mod smooth;
pub mod spectral;
pub mod threads;

/// A matrix of any layout. Entry `(i, j)` is at `start + i * strides[0] + j * strides[1]`.
#[repr(C)]
pub struct Strided<T> {
    pub start: *mut T,
    /// Rows, then columns.
    pub shape: [usize; 2],
    pub strides: [isize; 2],
}

impl<T> Clone for Strided<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Strided<T> {}

impl<T> Strided<T> {
    #[inline]
    pub fn new(start: *const T, shape: [usize; 2], strides: [isize; 2]) -> Self {
        Strided { start: start as *mut T, shape, strides }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        let Strided { start, shape: [rows, columns], strides: [down, across] } = self;
        Strided { start, shape: [columns, rows], strides: [across, down] }
    }
}

/// The entries of a matrix that are used. The others may hold anything.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Part {
    Whole,
    Lower,
    Upper,
    StrictLower,
    StrictUpper,
    /// The strict triangle, with ones on the diagonal.
    UnitLower,
    UnitUpper,
    /// The triangle, which stands for its mirror image too.
    SymmetricLower,
    SymmetricUpper,
}

impl Part {
    #[inline]
    pub fn transposed(self) -> Part {
        match self {
            Part::Whole => Part::Whole,
            Part::Lower => Part::Upper,
            Part::Upper => Part::Lower,
            Part::StrictLower => Part::StrictUpper,
            Part::StrictUpper => Part::StrictLower,
            Part::UnitLower => Part::UnitUpper,
            Part::UnitUpper => Part::UnitLower,
            Part::SymmetricLower => Part::SymmetricUpper,
            Part::SymmetricUpper => Part::SymmetricLower,
        }
    }
}

/// A crate's own `c = alpha a b + beta c`, for the products that its derivatives need. It must take
/// any strides, and not read `c` if `beta` is zero. Without one, they are plain loops.
pub type Kernel<T> = Option<unsafe fn(T, Strided<T>, Strided<T>, T, Strided<T>)>;

/// The crate's own code for an operation. It runs once, outside the derivative. It may write only the
/// operation's outputs, memory of its own, and what was declared with `overwrites`.
pub type Run<'a, R = ()> = &'a mut dyn FnMut() -> R;
