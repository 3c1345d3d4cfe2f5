//! Forward mode over reverse mode.

use std::process::ExitCode;

use autodiff::{grad, hvp};
use autodiff_mpi_tests::check::{each_case, numbers, point, slopes};
use autodiff_mpi_tests::{FEW_CASES, INPUTS, run_few};

fn main() -> ExitCode {
    each_case(FEW_CASES, |name, world| {
        let (f, direction) = (|x: &[f64]| run_few(name, world, x), numbers(world, 1));
        let gradient =
            |x: &[f64]| <[f64; INPUTS]>::try_from(grad(f, x)).expect("it is as long as `x`");
        let expected = slopes(name, world, gradient, &direction);
        let product = hvp(f, &point(world)[..], &direction[..]);
        product.into_iter().zip(expected).map(|(found, it)| ("hvp", found, it)).collect()
    })
}
