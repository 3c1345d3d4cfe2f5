//! Discrete Fourier transforms, without any scaling.

use super::Run;

/// Complex signals, one after another. Each number has its real part first.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Signals<T> {
    pub start: *mut T,
    /// How many complex numbers there are in all.
    pub count: usize,
    /// How many one signal has. It is not zero.
    pub length: usize,
}

/// A crate's own transform of each signal in place, which is the inverse one if the flag is set. It
/// needs no plan, since the program's may be gone by the reverse sweep.
pub type Transform<T> = unsafe fn(Signals<T>, bool);

#[repr(C)]
pub struct Rules<T> {
    /// `(signals, is_inverse)`: `run` transforms them in place, or panics if they are not whole.
    pub transform: unsafe fn(Signals<T>, bool, Transform<T>, Run<'_>),
    /// `run` plans a transform. It may overwrite these two runs of bytes, which hold no floats, and
    /// change whatever memory it has allocated at any time.
    pub plan: unsafe fn([(*mut u8, usize); 2], Run<'_>),
}

seam!();
