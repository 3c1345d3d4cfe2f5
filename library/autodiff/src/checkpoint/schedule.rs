//! Decides which states to keep, so that reversing runs as few steps again as it can.
//!
//! With `c` snapshots, and no step run more than `t` times over, `C(c + t, c)` steps can be
//! reversed (Griewank, 1992). Each snapshot goes where both sides of it stay within that bound.

use alloc::vec::Vec;

use crate::runtime::push;

/// Reversing a stretch costs a few passes over the state, however many steps it has. But its tape grows
/// with them, and an earlier step may need far more than a later one has led us to expect.
const LONGEST_STRETCH: usize = 8;
/// A stretch may take so many bytes, or half as many as the snapshots may.
const LEAST_ROOM: usize = 1 << 16;

pub struct Schedule<S> {
    /// Each with the number of steps before it, in order. The first is never given up.
    snapshots: Vec<(usize, S)>,
    most: usize,
    /// How many steps to reverse at once.
    stretch: usize,
}

impl<S: Clone> Schedule<S> {
    pub fn new(initial: S, most: usize) -> Self {
        let mut snapshots = Vec::new();
        push(&mut snapshots, (0, initial));
        Self { snapshots, most, stretch: 1 }
    }

    /// Learns that a stretch of so many `steps` took `held` bytes, where a state has `bytes`.
    pub fn adapt(&mut self, steps: usize, held: usize, bytes: usize) {
        let room = (self.most.saturating_mul(bytes) / 2).max(LEAST_ROOM);
        if held > room {
            self.stretch = steps.div_ceil(2);
        } else if held <= room / 2 {
            self.stretch = self.stretch.max(2 * steps).min(LONGEST_STRETCH);
        }
    }

    /// Where the stretch that ends at `end` starts: at a snapshot, if one is near enough.
    pub fn start_before(&self, end: usize) -> usize {
        let earliest = end.saturating_sub(self.stretch);
        let near = self.snapshots.iter().rev().map(|it| it.0).take_while(|&it| it >= earliest);
        near.filter(|&it| it < end).last().unwrap_or(earliest)
    }

    /// The state before step `target`. It keeps those on the way that suit asking for each earlier
    /// stretch in turn, and drops the later ones.
    pub fn state_before<R>(&mut self, target: usize, step: impl Fn(&mut S, usize) -> R) -> S {
        while self.snapshots.pop_if(|snapshot| snapshot.0 > target).is_some() {}
        if let Some((_, state)) = self.snapshots.pop_if(|it| it.0 == target && target > 0) {
            return state;
        }
        let (mut position, mut state) = self.snapshots[self.snapshots.len() - 1].clone();
        while position < target {
            let usable = self.most - self.snapshots.len() + 1;
            let stretches = (target - position).div_ceil(self.stretch);
            let end = target - (stretches - stride(stretches + 1, usable)) * self.stretch;
            (position..end).for_each(|index| _ = step(&mut state, index));
            position = end;
            if position < target {
                push(&mut self.snapshots, (position, state.clone()));
            }
        }
        state
    }

    /// Steps until one says that it was the last. Gives their number, and the final state.
    ///
    /// The snapshots on the way are evenly spaced. They use at most half of the room, since each
    /// stretch between them needs the rest.
    pub fn run_to_the_end(&mut self, step: impl Fn(&mut S, usize) -> bool) -> (usize, S) {
        let (mut position, mut state) = self.snapshots[0].clone();
        let (room, mut spacing) = (self.most.div_ceil(2), 1);
        while step(&mut state, position) {
            position += 1;
            if position % spacing == 0 && self.snapshots.len() == room {
                spacing *= 2;
                self.snapshots.retain(|snapshot| snapshot.0 % spacing == 0);
            }
            if position % spacing == 0 {
                push(&mut self.snapshots, (position, state.clone()));
            }
        }
        (position + 1, state)
    }
}

/// How far to go from a snapshot, to reverse `steps` (at least two) with `snapshots`, it included.
fn stride(steps: usize, snapshots: usize) -> usize {
    if snapshots == 1 {
        return steps - 1;
    }
    let (steps, snapshots) = (steps as u128, snapshots.min(steps) as u128);
    // `reach` is C(snapshots + repeats, snapshots), for the most repeats that are too few.
    let (mut reach, mut repeats) = (1, 0);
    while reach * (snapshots + repeats + 1) / (repeats + 1) < steps {
        repeats += 1;
        reach = reach * (snapshots + repeats) / repeats;
    }
    let reach_with_one_fewer = reach * snapshots / (snapshots + repeats);
    reach.min(steps - reach_with_one_fewer) as usize
}

#[cfg(test)]
mod tests {
    use alloc::vec;
    use core::cell::Cell;

    use super::*;

    /// The fewest steps that reversing can take, by trying every place for the next snapshot.
    fn optimum(steps: usize, snapshots: usize) -> usize {
        let mut costs: Vec<usize> = (0..=steps).map(|n| n * n.saturating_sub(1) / 2).collect();
        for _ in 1..snapshots {
            let fewer = core::mem::replace(&mut costs, vec![0; steps + 1]);
            for n in 2..=steps {
                costs[n] =
                    (1..n).map(|first| first + costs[first] + fewer[n - first]).min().unwrap();
            }
        }
        costs[steps]
    }

    #[test]
    fn an_unknown_length_costs_at_most_twice_the_steps() {
        for (steps, most) in
            [1, 2, 7, 64, 65, 400].into_iter().flat_map(|n| [1, 2, 3, 9].map(|it| (n, it)))
        {
            let (mut schedule, taken) = (Schedule::new(0, most), Cell::new(0));
            let step = |state: &mut usize, index| {
                assert_eq!(*state, index);
                taken.set(taken.get() + 1);
                *state += 1;
                *state < steps
            };
            assert_eq!(schedule.run_to_the_end(step), (steps, steps));
            for target in (0..steps).rev() {
                assert!(schedule.snapshots.len() <= most);
                assert_eq!(schedule.state_before(target, step), target);
            }
            assert!(
                taken.get() <= 2 * (optimum(steps, most) + steps),
                "{steps} steps, {most} snapshots"
            );
        }
    }

    #[test]
    fn stretches_cover_every_step_within_the_snapshots() {
        for (steps, most) in (1..200).flat_map(|steps| [1, 2, 5, 100].map(|it| (steps, it))) {
            let (mut schedule, taken) = (Schedule::new(0, most), Cell::new(0));
            let (mut end, mut longest) = (steps, 0);
            while end > 0 {
                let start = schedule.start_before(end);
                let step = |state: &mut usize, _| (*state += 1, taken.set(taken.get() + 1));
                assert_eq!(schedule.state_before(start, step), start);
                assert!(start < end && schedule.snapshots.len() <= most);
                // Four steps fit, but not eight.
                schedule.adapt(end - start, (end - start) * LEAST_ROOM / 5, 8);
                (longest, end) = (longest.max(end - start), start);
            }
            assert!(
                longest <= 4 && (steps < 20 || longest == 4),
                "{steps} steps, {most} snapshots"
            );
            assert!(taken.get() <= optimum(steps, most), "{steps} steps, {most} snapshots");
        }
    }

    #[test]
    fn takes_the_fewest_steps_within_its_snapshots() {
        for (steps, most) in (1..70).flat_map(|steps| [1, 2, 3, 5, 8, 100].map(|it| (steps, it))) {
            let (mut schedule, taken) = (Schedule::new(0, most), Cell::new(0));
            for target in (0..steps).rev() {
                let state = schedule.state_before(target, |state, index| {
                    assert_eq!(*state, index);
                    *state += 1;
                    taken.set(taken.get() + 1);
                });
                assert_eq!(state, target);
                assert!(schedule.snapshots.len() <= most);
            }
            assert_eq!(taken.get(), optimum(steps, most), "{steps} steps, {most} snapshots");
        }
    }
}
