//! Does not build: these calls have no rule, although no result of this rank depends on them.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;

fn contribute(x: &f64) -> f64 {
    let (world, square, mut unused) = (World::world(), x * x, 0.0);
    world.scan_into(&square, &mut unused, SystemOperation::sum());
    let (root, mut next) = (world.process_at_rank(0), x + 1.0);
    mpi::request::scope(|scope| root.immediate_broadcast_into(scope, &mut next).wait());
    1.0
}

fn main() {
    autodiff::grad(contribute, &1.5);
}
