//! Both modes.

use std::process::ExitCode;

use autodiff::{autodiff, jvp};
use autodiff_mpi_tests::check::{along, each_case, numbers, point, slopes, total};
use autodiff_mpi_tests::{CASES, INPUTS, run};
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;

#[autodiff(reverse, Reverse, Const, Const, Duplicated, Active)]
fn case(name: &str, world: &World, x: &[f64]) -> f64 {
    run(name, world, x)
}

fn main() -> ExitCode {
    each_case(CASES, |name, world| {
        let (x, direction) = (point(world), numbers(world, 1));
        let [slope] = slopes(name, world, |x| [case(name, world, x)], &direction);
        let value = case(name, world, &x);
        world.barrier();
        let (forward_value, tangent) = jvp(|x| run(name, world, x), &x[..], &direction[..]);
        world.barrier();
        let mut pairs = vec![("value", forward_value, value), ("forward", tangent, slope)];
        // A rank whose own seed is zero must still pass the others' adjoints on.
        for seed in [numbers(world, 2)[0], f64::from(world.rank() == world.size() - 1)] {
            let mut gradient = [0.0; INPUTS];
            pairs.push(("value", reverse(name, world, &x, &mut gradient, seed), value));
            pairs.push((
                "reverse",
                along(world, &gradient, &direction),
                total(world, seed * slope),
            ));
        }
        pairs
    })
}
