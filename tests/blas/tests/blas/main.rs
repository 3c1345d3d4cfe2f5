//! The built-in rules for BLAS and LAPACK, on the real libraries.

mod calls;
mod case;
mod programs;
mod routines;

#[link(name = "lapacke")]
#[link(name = "openblas")]
unsafe extern "C" {}
