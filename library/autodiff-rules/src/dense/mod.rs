//! Products, triangular solves and the factorisations that eliminate.
//!
//! The rules are written with [`add_product`] and [`solve`], which are operations themselves. So second
//! derivatives run at the speed of the kernel too.

mod cholesky;
mod determinant;
mod imitation;
mod lu;
mod need;
mod parts;
mod product;
mod solve;
mod system;
mod table;
mod undefined;
mod values;

pub use cholesky::Cholesky;
pub use imitation::Imitation;
pub use lu::Lu;
pub use need::needs;
pub use parts::{Factor, Target, spell_out, transposed};
pub use product::{Product, add_adjoint, add_product, product, scale, times};
pub use solve::{Solve, solve};
pub use system::System;
pub use table::rules;
pub use undefined::block;
