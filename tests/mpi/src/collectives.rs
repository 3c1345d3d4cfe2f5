//! Calls in which all ranks take part.

use std::ffi::c_void;

use mpi::collective::SystemOperation as Op;
use mpi::datatype::{Partition, PartitionMut};
use mpi::ffi;
use mpi::topology::Color;
use mpi::traits::*;

use crate::{World, mix};

fn squares(x: &[f64], count: usize) -> Vec<f64> {
    (0..count).map(|at| x[at % 4] * x[at % 3]).collect()
}

pub fn sums(world: &World, x: &[f64]) -> f64 {
    let (root, mut state) = (world.process_at_rank(world.size() - 1), squares(x, 6));
    root.broadcast_into(&mut state[..2]);
    let (sent, sums) = state.split_at_mut(4);
    world.all_reduce_into(&sent[1..3], sums, Op::sum());
    world.barrier();
    let mut totals = [x[0], x[1]];
    match world.rank() == root.rank() {
        true => root.reduce_into_root(&state[3..5], &mut totals[..], Op::sum()),
        false => root.reduce_into(&state[3..5], Op::sum()),
    }
    let mut share = 0.0;
    world.reduce_scatter_block_into(&squares(x, world.size() as usize)[..], &mut share, Op::sum());
    mix(&state) + mix(&totals) * share
}

/// The first rank's last factor is zero.
pub fn extremes_and_products(world: &World, x: &[f64]) -> f64 {
    let zero = if world.rank() == 0 { crate::check::point(world)[3] } else { 0.0 };
    let (sent, mut got) = ([x[0] * x[1], x[2], x[3] - zero], [[0.0; 3]; 4]);
    for (got, op) in got.iter_mut().zip([Op::min(), Op::max(), Op::product()]) {
        world.all_reduce_into(&sent[..], &mut got[..], op);
    }
    match world.process_at_rank(0) {
        root if world.rank() == 0 => root.reduce_into_root(&sent[..], &mut got[3][..], Op::max()),
        root => root.reduce_into(&sent[..], Op::max()),
    }
    // All ranks have the largest value, and its derivative must count once.
    let mut tied = 0.0;
    world.all_reduce_into(&got[2][1], &mut tied, Op::max());
    mix(got.as_flattened()) + tied
}

pub fn moves(world: &World, x: &[f64]) -> f64 {
    let (root, count) = (world.process_at_rank(world.size() / 2), 2 * world.size() as usize);
    let (mut all, mut turned, mut share) = (vec![0.0; count], vec![0.0; count], [0.0; 2]);
    world.all_gather_into(&squares(x, 2)[..], &mut all[..]);
    all.iter_mut().for_each(|it| *it *= x[2]);
    world.all_to_all_into(&all[..], &mut turned[..]);
    if world.rank() == root.rank() {
        root.gather_into_root(&turned[..2], &mut all[..]);
        all.reverse();
        root.scatter_into_root(&all[..], &mut share[..]);
    } else {
        root.gather_into(&turned[..2]);
        root.scatter_into(&mut share[..]);
    }
    mix(&all) + mix(&turned) * mix(&share)
}

/// Rank `r` has `r` floats, and the blocks lie apart and backwards.
pub fn uneven(world: &World, x: &[f64]) -> f64 {
    let (root, rank, size) = (world.process_at_rank(0), world.rank(), world.size());
    let counts: Vec<i32> = (0..size).collect();
    let starts: Vec<i32> = (0..size).rev().map(|at| at * size).collect();
    let room = (size * size) as usize;
    let (mut own, mut all, mut turned) =
        (squares(x, rank as usize), squares(x, room), squares(x, room));
    world.all_gather_varcount_into(
        &own[..],
        &mut PartitionMut::new(&mut all[..], &*counts, &*starts),
    );
    all.iter_mut().for_each(|it| *it *= x[1]);
    let mut to = PartitionMut::new(&mut turned[..], vec![rank; size as usize], &*starts);
    world.all_to_all_varcount_into(&Partition::new(&all[..], &*counts, &*starts), &mut to);
    if rank == 0 {
        root.scatter_varcount_into_root(
            &Partition::new(&all[..], &*counts, &*starts),
            &mut own[..],
        );
        root.gather_varcount_into_root(
            &own[..],
            &mut PartitionMut::new(&mut all[..], &*counts, &*starts),
        );
    } else {
        root.scatter_varcount_into(&mut own[..]);
        own[0] *= x[3];
        root.gather_varcount_into(&own[..]);
    }
    mix(&own) + mix(&all) * mix(&turned)
}

/// The crate has no `MPI_IN_PLACE`, so this calls C.
pub fn in_place(world: &World, x: &[f64]) -> f64 {
    let is_mpich = size_of::<ffi::MPI_Comm>() == 4;
    let here = std::ptr::without_provenance_mut::<c_void>(if is_mpich { usize::MAX } else { 1 });
    let (comm, is_root) = (world.as_raw(), world.rank() == 0);
    let (mut state, mut result) = (squares(x, world.size() as usize), 0.0);
    for call in 0..7 {
        state.iter_mut().for_each(|it| *it = it.sin() * x[call % 4]);
        let both: *mut c_void = state.as_mut_ptr().cast();
        let at_root = if is_root { here } else { both };
        // SAFETY: the buffer has a float for each rank.
        unsafe {
            let (double, none, sum) = (ffi::RSMPI_DOUBLE, ffi::RSMPI_DATATYPE_NULL, ffi::RSMPI_SUM);
            let spare = if is_root { both } else { std::ptr::null_mut() };
            match call {
                0 => ffi::MPI_Allgather(here, 0, none, both, 1, double, comm),
                1 => ffi::MPI_Alltoall(here, 0, none, both, 1, double, comm),
                2 => ffi::MPI_Allreduce(here, both, 1, double, ffi::RSMPI_PROD, comm),
                3 => ffi::MPI_Reduce(at_root, spare, 1, double, sum, 0, comm),
                4 => ffi::MPI_Gather(at_root, 1, double, spare, 1, double, 0, comm),
                5 => ffi::MPI_Scatter(spare, 1, double, at_root, 1, double, 0, comm),
                _ => ffi::MPI_Reduce_scatter_block(here, both, 1, double, sum, comm),
            };
        }
        // The last call leaves the rest undefined.
        result += mix(if call < 6 { &state } else { &state[..1] });
    }
    result
}

/// Also through calls that have no rule.
pub fn integers(world: &World, x: &[f64]) -> f64 {
    let (rank, size) = (world.rank(), world.size());
    let (mut sum, mut before, mut all) = (0_u64, 0, vec![0_i32; size as usize]);
    world.all_reduce_into(&(u64::MAX / 8 + (x[0] * 0.1) as u64), &mut sum, Op::sum());
    world.all_gather_into(&(rank - 5), &mut all[..]);
    world.scan_into(&1, &mut before, Op::sum());
    assert!(sum == u64::MAX / 8 * size as u64 && before == rank + 1);
    assert!(all.iter().copied().eq(-5..size - 5));
    x[before as usize % 4] * f64::from(all[0])
}

pub fn halves(world: &World, x: &[f64]) -> f64 {
    let half = world.split_by_color(Color::with_value(world.rank() % 2)).expect("it has a colour");
    let mut sum = 0.0;
    half.all_reduce_into(&(x[0] * x[1]), &mut sum, Op::sum());
    crate::messages::shifts(&half, x) * sum
}
