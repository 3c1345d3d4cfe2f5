//! The slopes of a reduction's result in this rank's floats. With them, each reduction is a sum.

use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;

use super::abi::*;
use super::library::{PMPI_Allreduce, rank_and_size};

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    Product,
    /// By `MIN` or `MAX`.
    Extreme(Handle),
}

impl Reduction {
    /// It is `None` if there is no rule.
    pub fn of(op: Handle, datatype: Handle) -> Option<Reduction> {
        let is_real = datatype == DOUBLE || datatype == FLOAT;
        match op {
            _ if op == SUM => Some(Reduction::Sum),
            _ if op == PROD && is_real => Some(Reduction::Product),
            _ if op == MIN || op == MINLOC => Some(Reduction::Extreme(MIN)),
            _ if op == MAX || op == MAXLOC => Some(Reduction::Extreme(MAX)),
            _ => None,
        }
    }
}

/// One where this is the first rank that has the extreme value, and otherwise zero.
pub unsafe fn slopes_of_extremes(values: &[f64], op: Handle, comm: Handle) -> Vec<f64> {
    let (count, mut best) = (values.len() as c_int, values.to_vec());
    // SAFETY: the caller's communicator is valid, and each buffer has `count` entries.
    unsafe {
        let rank = rank_and_size(comm).0 as c_int;
        PMPI_Allreduce(IN_PLACE, best.as_mut_ptr().cast(), count, DOUBLE, op, comm);
        let claim = |(own, best)| if own == best { rank } else { c_int::MAX };
        let mut owners: Vec<c_int> = values.iter().zip(&best).map(claim).collect();
        PMPI_Allreduce(IN_PLACE, owners.as_mut_ptr().cast(), count, INT, MIN, comm);
        owners.into_iter().map(|owner| f64::from(owner == rank)).collect()
    }
}

/// The products of the other ranks' factors. A quotient would fail where this rank's is zero.
pub fn slopes_of_products(of_all_ranks: &[f64], count: usize, rank: usize) -> Vec<f64> {
    let mut slopes = vec![1.0; count];
    for (_, factors) in of_all_ranks.chunks(count.max(1)).enumerate().filter(|it| it.0 != rank) {
        slopes.iter_mut().zip(factors).for_each(|(slope, factor)| *slope *= factor);
    }
    slopes
}

/// Multiplies each float's derivatives by its slope. Zero times anything is zero.
pub fn weigh(derivatives: &mut [f64], slopes: &[f64]) {
    let directions = derivatives.len().checked_div(slopes.len()).unwrap_or(1);
    for (lanes, &slope) in derivatives.chunks_mut(directions).zip(slopes) {
        for derivative in lanes {
            let product = slope * *derivative;
            let is_zero = product.is_nan() && (slope == 0.0 || *derivative == 0.0);
            *derivative = if is_zero { 0.0 } else { product };
        }
    }
}
