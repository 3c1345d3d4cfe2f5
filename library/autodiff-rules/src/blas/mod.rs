//! Rules for BLAS and LAPACK, by their Fortran and their C names.
//!
//! Each routine is described as products, solves and factorisations of [`dense`](super::dense), and
//! the library's own code computes the values. The descriptions trust the pointers just as far as the
//! routine does, which is the contract of every `unsafe fn` here.

mod arguments;
mod kernel;
mod lapack;
mod matrices;
mod names;
mod pivots;
mod steps;
mod system;
mod vectors;
