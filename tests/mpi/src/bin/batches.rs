//! Batches in both modes, and a pullback that is called twice.

use std::process::ExitCode;

use autodiff::{autodiff, vjp};
use autodiff_mpi_tests::check::{along, each_case, numbers, point, slopes, total};
use autodiff_mpi_tests::{CASES, INPUTS, run};
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;

#[autodiff(forward, Forward, 2, Const, Const, Dual, DualOnly)]
#[autodiff(reverse, Reverse, 3, Const, Const, Duplicated, ActiveOnly)]
fn case(name: &str, world: &World, x: &[f64]) -> f64 {
    run(name, world, x)
}

fn main() -> ExitCode {
    each_case(CASES, |name, world| {
        let (x, [u, v]) = (point(world), [1, 2].map(|kind| numbers(world, kind)));
        let [[slope], [other]] =
            [u, v].map(|it| slopes(name, world, |x| [case(name, world, x)], &it));
        let tangents = forward(name, world, &x, &u, &v);
        world.barrier();
        let mut pairs = vec![("forward", tangents[0], slope), ("forward", tangents[1], other)];
        let (seeds, [mut a, mut b, mut c]) = ([u[0], 0.0, v[0]], [[0.0; INPUTS]; 3]);
        reverse(name, world, &x, &mut a, &mut b, &mut c, seeds);
        for (gradient, seed) in [a, b, c].iter().zip(seeds) {
            pairs.push(("reverse", along(world, gradient, &u), total(world, seed * slope)));
        }
        let (_, pullback) = vjp(|x: &[f64]| run(name, world, x), &x[..]);
        for seed in seeds {
            pairs.push((
                "pullback",
                along(world, &pullback(&seed), &u),
                total(world, seed * slope),
            ));
        }
        pairs
    })
}
