//! faer multiplies and factorises on rayon's threads, and hands out columns to them.
//! needs: faer = "0.24"
//! needs: rayon = "1.12"

use faer::prelude::*;
use faer::{Par, Side};
use rayon::prelude::*;

pub const X: &[f64] = &[0.3, -0.7, 1.1];

pub fn f(x: &[f64]) -> f64 {
    faer::set_global_parallelism(Par::rayon(2));
    let side = 96;
    let mut a = Mat::from_fn(side, side, |i, j| (x[(i + 2 * j) % 3] + i as f64).sin() / 10.0);
    a.par_col_iter_mut().enumerate().for_each(|(j, column)| {
        let pivot = column[j];
        column.iter_mut().for_each(|it| *it = (*it + pivot * x[0]).tanh());
    });
    let gram = &a * a.transpose() + Mat::<f64>::identity(side, side);
    let solution = gram.llt(Side::Lower).unwrap().solve(&Col::from_fn(side, |i| x[i % 3]));
    let blocks: f64 = a.par_col_chunks(16).map(|it| (it.transpose() * it).sum()).sum();
    solution.squared_norm_l2() + blocks / 100.0
}
