//! Datatypes that the program makes.

use std::mem::offset_of;

use mpi::datatype::{MutView, UserDatatype, View};
use mpi::point_to_point::send_receive_into;
use mpi::traits::*;

use crate::{World, mix};

/// One rank sends a column, and one float twice. The next gets them scattered.
pub fn columns(world: &World, x: &[f64]) -> f64 {
    let [left, right] = crate::messages::neighbours(world);
    let grid: Vec<f64> = (0..9).map(|at| x[at % 4] * x[at % 3]).collect();
    let (mut got, double) = (grid.clone(), f64::equivalent_datatype());
    let column = UserDatatype::vector(3, 1, 3, &double);
    let twice = UserDatatype::indexed_block(1, &[4, 0, 4], &double);
    let scattered = UserDatatype::indexed(&[2, 1], &[5, 0], &double);
    for (first, sent) in [(0, &column), (1, &twice)] {
        // SAFETY: each datatype stays within its slice.
        let (from, mut to) = unsafe {
            let from = View::with_count_and_datatype(&grid[1..], 1, sent);
            (from, MutView::with_count_and_datatype(&mut got[2 * first..], 1, &scattered))
        };
        send_receive_into(&from, &right, &mut to, &left);
    }
    mix(&got)
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Particle {
    position: [f64; 2],
    number: i32,
    charge: f32,
}

// SAFETY: the datatype has the fields of the struct.
unsafe impl Equivalence for Particle {
    type Out = UserDatatype;

    fn equivalent_datatype() -> UserDatatype {
        let offsets =
            [0, offset_of!(Particle, number), offset_of!(Particle, charge)].map(|it| it as _);
        let fields =
            [f64::equivalent_datatype(), i32::equivalent_datatype(), f32::equivalent_datatype()];
        UserDatatype::structured(&[2, 1, 1], &offsets, &fields)
    }
}

pub fn records(world: &World, x: &[f64]) -> f64 {
    let own = Particle { position: [x[0], x[1] * x[2]], number: world.rank(), charge: x[3] as f32 };
    let mut all = vec![Particle::default(); world.size() as usize];
    world.all_gather_into(&own, &mut all[..]);
    all.iter().map(|it| mix(&it.position) * f64::from(it.charge) / f64::from(it.number + 1)).sum()
}
