//! Heat spreads round a ring whose cells are shared among the ranks. This finds how the misfit at the
//! end depends on each cell's conductivity, and checks that against a run without MPI.
//!
//! `mpiexec -n 4 halo [CELLS [STEPS]]`

use std::f64::consts::TAU;
use std::ops::Range;
use std::process::ExitCode;

use autodiff::{autodiff, grad};
use mpi::collective::SystemOperation;
use mpi::request::{WaitGuard, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

struct Part {
    cells: Range<usize>,
    of: usize,
    steps: usize,
}

impl Part {
    fn angles(&self) -> impl Iterator<Item = f64> {
        self.cells.clone().map(|cell| TAU * cell as f64 / self.of as f64)
    }

    fn conductivities(&self) -> Vec<f64> {
        self.angles().map(|angle| 0.2 + 0.05 * (2.0 * angle).cos()).collect()
    }

    /// `halo` is given the first and the last cell, and gives their outer neighbours.
    fn misfit(&self, conductivities: &[f64], halo: impl Fn([f64; 2]) -> [f64; 2]) -> f64 {
        let count = self.cells.len();
        let (mut heat, mut next) = (vec![0.0; count + 2], vec![0.0; count + 2]);
        heat[1..]
            .iter_mut()
            .zip(self.angles())
            .for_each(|(it, angle)| *it = (5.0 * angle + 1.0).sin());
        for _ in 0..self.steps {
            [heat[0], heat[count + 1]] = halo([heat[1], heat[count]]);
            for ((next, u), k) in next[1..].iter_mut().zip(heat.windows(3)).zip(conductivities) {
                *next = u[1] + k * (1.0 + 0.2 * u[1] * u[1]) * (u[0] - 2.0 * u[1] + u[2]);
            }
            std::mem::swap(&mut heat, &mut next);
        }
        heat[1..].iter().zip(self.angles()).map(|(u, angle)| (u - 0.1 * angle.cos()).powi(2)).sum()
    }
}

fn exchange(world: &SimpleCommunicator, [first, last]: [f64; 2]) -> [f64; 2] {
    let (rank, size) = (world.rank(), world.size());
    let [left, right] = [size - 1, 1].map(|step| world.process_at_rank((rank + step) % size));
    let (mut before, mut after) = (0.0, 0.0);
    scope(|scope| {
        let _before = WaitGuard::from(left.immediate_receive_into_with_tag(scope, &mut before, 0));
        let _after = WaitGuard::from(right.immediate_receive_into_with_tag(scope, &mut after, 1));
        right.send_with_tag(&last, 0);
        left.send_with_tag(&first, 1);
    });
    [before, after]
}

#[autodiff(d_misfit, Reverse, Const, Const, Duplicated, Active)]
fn misfit(world: &SimpleCommunicator, part: &Part, conductivities: &[f64]) -> f64 {
    let own = part.misfit(conductivities, |edges| exchange(world, edges));
    let mut total = 0.0;
    world.all_reduce_into(&own, &mut total, SystemOperation::sum());
    total
}

fn main() -> ExitCode {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let number = |at, default| std::env::args().nth(at).map_or(Some(default), |it| it.parse().ok());
    let Some((cells, steps)) = number(1, 50).filter(|&it| it >= size).zip(number(2, 20)) else {
        eprintln!("usage: mpiexec -n RANKS halo [CELLS [STEPS]], with at least one cell a rank");
        return ExitCode::FAILURE;
    };

    let part = Part { cells: cells * rank / size..cells * (rank + 1) / size, of: cells, steps };
    let mut gradient = vec![0.0; part.cells.len()];
    // Every rank gets the same total, so only one of them seeds it.
    let seed = if rank == 0 { 1.0 } else { 0.0 };
    let value = d_misfit(&world, &part, &part.conductivities(), &mut gradient, seed);

    let whole = Part { cells: 0..cells, ..part };
    let alone = |k: &[f64]| whole.misfit(k, |[first, last]| [last, first]);
    let expected = grad(alone, &whole.conductivities()[..]);
    let errors = gradient.iter().zip(&expected[part.cells]).map(|(a, b)| (a - b).abs());
    let mut error = 0.0;
    world.all_reduce_into(&errors.sum::<f64>(), &mut error, SystemOperation::sum());
    if rank == 0 {
        println!("ranks: {size}, misfit: {value:.12}, first slope: {:.12}", gradient[0]);
        println!("all slopes differ from those without MPI by {error:.1e}");
    }
    let scale = expected.iter().map(|it| it.abs()).sum::<f64>();
    if error <= 1e-12 * scale { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
