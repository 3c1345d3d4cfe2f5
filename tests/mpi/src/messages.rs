//! Sends and receives.

use std::hint::black_box;

use mpi::point_to_point::{send_receive, send_receive_into, send_receive_replace_into};
use mpi::request::{WaitGuard, multiple_scope, scope};
use mpi::topology::Process;
use mpi::traits::*;

use crate::{World, mix};

pub fn neighbours(world: &World) -> [Process<'_>; 2] {
    [world.size() - 1, 1].map(|step| world.process_at_rank((world.rank() + step) % world.size()))
}

/// The first rank's result does not use what it sends, and the last one's uses no input.
pub fn pipeline(world: &World, x: &[f64]) -> f64 {
    let ([left, right], last) = (neighbours(world), world.size() - 1);
    match world.rank() {
        0 if last == 0 => mix(x),
        0 => {
            right.synchronous_send(&[x[0] * x[1], x[2].exp()][..]);
            1.0
        }
        rank if rank < last => {
            let (got, _) = left.receive_vec::<f64>();
            right.send(&[got[0] * x[0], got[1] + x[3], got[0]][..]);
            got[1]
        }
        _ => mix(&left.receive_vec().0),
    }
}

pub fn idle_ranks(world: &World, x: &[f64]) -> f64 {
    match world.rank() {
        1 => world.process_at_rank(0).send(&(x[0] / x[1])),
        0 if world.size() > 1 => return world.process_at_rank(1).receive::<f64>().0 * x[2],
        _ => {}
    }
    x[3]
}

/// The workers' reverse sweeps may begin while the first rank still waits for any message.
pub fn wildcards(world: &World, x: &[f64]) -> f64 {
    let (any, first) = (world.any_process(), world.process_at_rank(0));
    if world.rank() > 0 {
        let (scale, _) = any.receive::<f64>();
        (0..3).for_each(|tag| first.send_with_tag(&(scale * x[tag as usize]), tag % 2));
        return scale.sin();
    }
    (1..world.size()).for_each(|rank| world.process_at_rank(rank).send(&(x[0] * x[1])));
    let futures: Vec<_> = (1..world.size()).map(|_| any.immediate_receive::<f64>()).collect();
    let mut all: Vec<_> = (2..2 * world.size()).map(|_| any.receive::<f64>()).collect();
    all.extend(futures.into_iter().rev().map(|it| it.get()));
    all.iter().map(|(y, status)| y.sin() * f64::from(status.source_rank() + status.tag())).sum()
}

/// The two messages have one tag and equal values, but not equal derivatives.
pub fn out_of_order(world: &World, x: &[f64]) -> f64 {
    let [left, right] = neighbours(world);
    let sent = [x[0] * x[1], x[1] * x[0] + (x[2] - crate::check::point(world)[2])];
    let [mut first, mut second] = [0.0; 2];
    scope(|scope| {
        let _first = WaitGuard::from(world.any_process().immediate_receive_into(scope, &mut first));
        let second = left.immediate_receive_into(scope, &mut second);
        let _sends = sent.each_ref().map(|it| WaitGuard::from(right.immediate_send(scope, it)));
        second.wait_without_status();
    });
    mix(&[first, second * x[3]])
}

pub fn collections(world: &World, x: &[f64]) -> f64 {
    let [left, right] = neighbours(world);
    let mut got = [[0.0; 4]; 5];
    for (way, got) in got.iter_mut().enumerate() {
        let sent: Vec<f64> = x.iter().map(|it| it * it + way as f64 * it).collect();
        multiple_scope(8, |scope, requests| {
            for (tag, (got, sent)) in (0..).zip(got.iter_mut().zip(&sent)) {
                requests.add(left.immediate_receive_into_with_tag(scope, got, 3 - tag));
                requests.add(right.immediate_send_with_tag(scope, sent, tag));
            }
            let done = &mut Vec::new();
            while requests.incomplete() > 0 {
                match way {
                    0 => requests.wait_all(done),
                    1 => _ = requests.wait_any(),
                    2 => _ = requests.test_all(done),
                    3 => requests.test_some(done),
                    _ => requests.wait_some(done),
                }
            }
        });
    }
    mix(got.as_flattened())
}

pub fn shifts(world: &World, x: &[f64]) -> f64 {
    let ([left, right], mut state) = (neighbours(world), x.to_vec());
    for _ in 0..2 {
        send_receive_replace_into(&mut state[1..], &right, &left);
        let (edge, _): (f64, _) = send_receive(&(state[0] * state[1]), &left, &right);
        state[2] *= edge;
    }
    mix(&state)
}

/// What a short message leaves keeps its derivative, and what constants overwrite loses it.
pub fn short_and_constant(world: &World, x: &[f64]) -> f64 {
    let ([left, right], mut state) = (neighbours(world), x.to_vec());
    let sent = if world.rank() % 2 == 0 { &x[2..] } else { black_box(&[0.5, 0.25][..]) };
    send_receive_into(sent, &right, &mut state[..], &left);
    send_receive_into(&[0_u8; 0][..], &right, &mut state[..], &left);
    send_receive_into(&7.0, &right, &mut state[2], &left);
    mix(&state)
}

/// No library buffers this much.
pub fn large(world: &World, x: &[f64]) -> f64 {
    let [left, right] = neighbours(world);
    let sent: Vec<f64> = (0..20_000).map(|at| x[at % 4] * x[at % 3]).collect();
    let mut got = vec![0.0; sent.len()];
    send_receive_into(&sent[..], &right, &mut got[..], &left);
    mix(&got[19_990..])
}

pub fn singles(world: &World, x: &[f64]) -> f64 {
    let [left, right] = neighbours(world);
    let (sent, mut got) = ([x[0] * x[1], x[2]].map(|it| it as f32), [0.0_f32; 2]);
    send_receive_into(&sent[..], &right, &mut got[..], &left);
    let mut sums = [0.0_f32; 2];
    world.all_reduce_into(&got[..], &mut sums[..], mpi::collective::SystemOperation::sum());
    f64::from(got[0] * sums[1] + sums[0]) / 4.0
}

trait Feed {
    fn next(&self) -> f64;
}

struct FirstRank;

impl Feed for FirstRank {
    fn next(&self) -> f64 {
        World::world().process_at_rank(0).receive().0
    }
}

static FEED: std::sync::OnceLock<Box<dyn Feed + Send + Sync>> = std::sync::OnceLock::new();

/// Makes an object that no derivative has seen being made.
pub fn connect() {
    FEED.get_or_init(|| Box::new(FirstRank));
}

/// The call is given nothing active.
pub fn through_dyn(world: &World, x: &[f64]) -> f64 {
    if world.rank() > 0 {
        return FEED.get().map_or(0.0, |it| it.next());
    }
    (1..world.size()).for_each(|rank| world.process_at_rank(rank).send(&x[rank as usize % 4]));
    0.0
}

/// The second communicator is gone before the reverse sweep.
pub fn two_communicators(world: &World, x: &[f64]) -> f64 {
    let other = world.duplicate();
    let ([left, right], [other_left, other_right]) = (neighbours(world), neighbours(&other));
    scope(|scope| {
        let _first = WaitGuard::from(right.immediate_send(scope, &x[0]));
        let _second = WaitGuard::from(other_right.immediate_send(scope, &x[1]));
        mix(&[other_left.receive().0, left.receive().0])
    })
}

/// The ranks would run different steps again, so all must keep their tapes.
pub fn checkpointed(world: &World, x: &[f64]) -> f64 {
    let (rank, size, mut state) = (world.rank(), world.size(), [x[0], x[1]]);
    let [left, right] = [size - 1, 1].map(|step| world.process_at_rank((rank + step) % size));
    autodiff::checkpoint(&mut state, 5, 1 + rank as usize, |state, _| {
        send_receive_replace_into(&mut state[0], &right, &left);
        state[1] += state[0].sin() * x[2];
    });
    mix(&state)
}
