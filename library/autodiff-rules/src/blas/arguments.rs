//! Reads the flags, sizes and strides of a call. `None` means that the standard forbids them.

use core::ffi::c_int;

use crate::seam::{Part, Strided};

/// One of a few alternatives.
#[derive(Clone, Copy)]
pub enum Flag {
    /// As Fortran and LAPACKE name it.
    Letter(u8),
    /// A value of one of CBLAS's enums.
    Code(c_int),
}

pub const BY_COLUMNS: Flag = Flag::Code(102);

impl Flag {
    /// Whether this is the second of two alternatives, which CBLAS numbers from `first` on.
    #[inline]
    fn is_second(self, letters: &[u8; 2], first: c_int) -> Option<bool> {
        let (value, [first, second]) = match self {
            Flag::Letter(letter) => (letter.to_ascii_uppercase().into(), letters.map(c_int::from)),
            Flag::Code(code) => (code, [first, first + 1]),
        };
        (value == first || value == second).then_some(value == second)
    }

    #[inline]
    pub fn is_transposed(self) -> Option<bool> {
        // The conjugate transpose of a real matrix is its transpose.
        let is_conjugate = matches!(self, Flag::Letter(b'C' | b'c') | Flag::Code(113));
        if is_conjugate { Some(true) } else { self.is_second(b"NT", 111) }
    }

    #[inline]
    pub fn is_lower(self) -> Option<bool> {
        self.is_second(b"UL", 121)
    }

    #[inline]
    pub fn is_right(self) -> Option<bool> {
        self.is_second(b"LR", 141)
    }

    /// A triangle, of which this flag says whether it has ones on the diagonal.
    #[inline]
    pub fn triangle(self, is_lower: bool) -> Option<Part> {
        let lower = if self.is_second(b"NU", 131)? { Part::UnitLower } else { Part::Lower };
        Some(if is_lower { lower } else { lower.transposed() })
    }

    /// A matrix in this layout.
    #[inline]
    pub fn matrix<T>(
        self,
        start: *const T,
        [rows, columns]: [c_int; 2],
        leading: c_int,
    ) -> Option<Strided<T>> {
        let (least, strides) = match self {
            Flag::Code(101) => (columns, [leading as isize, 1]),
            Flag::Code(102) => (rows, [1, leading as isize]),
            _ => return None,
        };
        let shape = [rows as usize, columns as usize];
        (rows >= 0 && columns >= 0 && leading >= least).then(|| Strided::new(start, shape, strides))
    }

    /// A matrix in this layout, which has this shape once `trans` is applied.
    #[inline]
    pub fn factor<T>(
        self,
        trans: Flag,
        start: *const T,
        [rows, columns]: [c_int; 2],
        leading: c_int,
    ) -> Option<Strided<T>> {
        match trans.is_transposed()? {
            true => Some(self.matrix(start, [columns, rows], leading)?.transposed()),
            false => self.matrix(start, [rows, columns], leading),
        }
    }
}

/// One column. With a negative increment, `start` is its last entry. A negative length is zero.
#[inline]
pub fn vector<T>(start: *const T, length: c_int, increment: c_int) -> Strided<T> {
    let (length, step) = (length.max(0) as isize, increment as isize);
    let first = start.wrapping_offset((length - 1).max(0) * (-step).max(0));
    Strided::new(first, [length as usize, 1], [step, 0])
}

/// As [`vector`], for the routines that also take a matrix, and are stricter.
#[inline]
pub fn strict_vector<T>(start: *const T, length: c_int, increment: c_int) -> Option<Strided<T>> {
    (length >= 0 && increment != 0).then(|| vector(start, length, increment))
}
