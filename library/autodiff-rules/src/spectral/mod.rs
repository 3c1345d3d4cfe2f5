//! Eigenvalues of symmetric matrices, and singular values, with their vectors.
//!
//! Both are `a = u diag(s) vᵀ`. Where values are *tied*, only the space of their vectors is smooth.
//! [`Decomposition`] differentiates that space. Two more operations follow it, and add or refuse what
//! needs more than that of the vectors or of the values. Other square matrices have their [`Schur`] form.

mod basis;
mod curvature;
mod decomposition;
mod invariance;
mod polar;
mod schur;
mod space;
mod spectrum;
mod table;
mod ties;
mod vectors;

pub use decomposition::Decomposition;
pub use schur::Schur;
pub use table::rules;
