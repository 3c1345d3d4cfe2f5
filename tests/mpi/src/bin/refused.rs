//! Calls that end the job, each under its name. The suite knows their messages.

use autodiff::{check_gradient, grad, inactive, jvp};
use mpi::collective::SystemOperation;
use mpi::point_to_point::send_receive_into;
use mpi::request::StaticScope;
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;

#[inactive]
fn send_constant(world: &World, x: f64) {
    world.process_at_rank(1).send(&x);
}

fn misuse(name: &str, world: &World, x: &f64) -> f64 {
    let other = world.process_at_rank(1 - world.rank());
    match (name, world.rank()) {
        ("bytes", _) => {
            let mut got = [0_u8; 8];
            send_receive_into(&(x * x).to_ne_bytes()[..], &other, &mut got[..], &other);
            return f64::from_ne_bytes(got);
        }
        ("operation", _) => {
            let mut got = 0.0;
            world.all_reduce_into(x, &mut got, SystemOperation::logical_and());
            return got;
        }
        ("unfinished", 1) => {
            let buffer: &mut f64 = Box::leak(Box::new(0.0));
            std::mem::forget(other.immediate_receive_into(StaticScope, buffer));
        }
        ("one_end", 0) => {
            send_constant(world, *x);
            other.send(&(2.0 * x));
        }
        (_, 0) => other.send(x),
        _ => return other.receive().0,
    }
    0.0
}

fn main() {
    let universe = mpi::initialize().expect("MPI starts once");
    let (world, name) = (universe.world(), std::env::args().nth(1).expect("a case is named"));
    let f = |x: &f64| misuse(&name, &world, x);
    if name == "modes" && world.rank() == 0 {
        _ = jvp(f, &1.5, &1.0);
    } else if name == "check_gradient" {
        _ = check_gradient(f, &1.5);
    } else {
        grad(f, &1.5);
    }
}
