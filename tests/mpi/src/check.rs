//! Compares derivatives with finite differences, in which all ranks move at once.

use std::process::ExitCode;

use mpi::collective::SystemOperation;
use mpi::traits::*;

use crate::{INPUTS, World};

/// Numbers that differ from rank to rank, and from one `kind` to the next.
pub fn numbers(world: &World, kind: i32) -> [f64; INPUTS] {
    let first = 7 * world.rank() + 31 * kind;
    [0, 1, 2, 3].map(|at| 0.9 + 0.5 * f64::from((first + at).pow(2) + 1).sin())
}

pub fn point(world: &World) -> [f64; INPUTS] {
    numbers(world, 0)
}

fn has_singles(name: &str) -> bool {
    matches!(name, "singles" | "records")
}

/// The slope of this rank's results, with an error of the fourth order.
pub fn slopes<const N: usize>(
    name: &str,
    world: &World,
    f: impl Fn(&[f64]) -> [f64; N],
    along: &[f64],
) -> [f64; N] {
    let step = if has_singles(name) { 1.0 / 256.0 } else { 1.0 / 65_536.0 };
    let mut sums = [0.0; N];
    for (steps, weight) in [(-2.0, 1.0), (-1.0, -8.0), (1.0, 8.0), (2.0, -1.0)] {
        let x: Vec<f64> =
            point(world).iter().zip(along).map(|(x, v)| x + steps * step * v).collect();
        sums.iter_mut().zip(f(&x)).for_each(|(sum, y)| *sum += weight * y / (12.0 * step));
        // A wildcard must not match a message of the next run.
        world.barrier();
    }
    sums
}

pub fn total(world: &World, own: f64) -> f64 {
    let mut sum = 0.0;
    world.all_reduce_into(&own, &mut sum, SystemOperation::sum());
    sum
}

/// Has `measure` give pairs that should agree, and prints a verdict on each case.
pub fn each_case(
    names: &[&str],
    measure: impl Fn(&str, &World) -> Vec<(&'static str, f64, f64)>,
) -> ExitCode {
    let universe = mpi::initialize().expect("MPI starts once");
    let (world, chosen) = (universe.world(), Vec::from_iter(std::env::args().skip(1)));
    crate::messages::connect();
    let mut code = ExitCode::SUCCESS;
    for &name in names.iter().filter(|it| chosen.is_empty() || chosen.iter().any(|one| one == *it))
    {
        let tolerance = if has_singles(name) { 1e-3 } else { 1e-7 };
        let mut faults = 0.0;
        for (what, found, expected) in measure(name, &world) {
            let agrees = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
            if !agrees {
                eprintln!("{name}, {what}, rank {}: {found}, not {expected}", world.rank());
                (faults, code) = (1.0, ExitCode::FAILURE);
            }
        }
        let verdict = if total(&world, faults) == 0.0 { "passed" } else { "failed" };
        if world.rank() == 0 {
            println!("{verdict} {name}");
        }
    }
    code
}

/// What a gradient must give along a direction: the slope of the sum of all ranks' seeded results.
pub fn along(world: &World, gradient: &[f64], direction: &[f64]) -> f64 {
    total(world, gradient.iter().zip(direction).map(|(a, b)| a * b).sum())
}
