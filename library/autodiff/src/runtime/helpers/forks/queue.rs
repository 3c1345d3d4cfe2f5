//! Deals out the tasks of a fork so that each lane gets a run of neighbours, which mostly read memory
//! that no other lane does.

use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One lane's part. That lane takes from the front, and others from the back.
struct Run {
    tasks: Range<usize>,
    asked: AtomicUsize,
    stolen: AtomicUsize,
}

impl Run {
    fn has_another(&self) -> bool {
        count_up(&self.asked) < self.tasks.len()
    }

    /// A lane that has not begun keeps its run, or the reverse sweep would have nothing for it either.
    fn steal(&self) -> Option<usize> {
        let has_begun = self.asked.load(Relaxed) > 0;
        (has_begun && self.has_another()).then(|| self.tasks.end - 1 - count_up(&self.stolen))
    }
}

pub struct Queue(Vec<Run>);

impl Queue {
    pub fn new(tasks: Range<usize>, lanes: usize) -> Queue {
        let (each, odd) = (tasks.len() / lanes, tasks.len() % lanes);
        let start = |lane: usize| tasks.start + lane * each + lane.min(odd);
        let run = |it| Run { tasks: start(it)..start(it + 1), asked: 0.into(), stolen: 0.into() };
        Queue((0..lanes).map(run).collect())
    }

    /// A lane's own tasks, and then those that the others have left. Each lane may ask once.
    pub fn of(&self, lane: usize) -> impl Iterator<Item = usize> {
        let (own, others) = (&self.0[lane], self.0[lane + 1..].iter().chain(&self.0[..lane]));
        let stolen = others.flat_map(|run| core::iter::from_fn(|| run.steal()));
        own.tasks.clone().take_while(|_| own.has_another()).chain(stolen)
    }
}

fn count_up(counter: &AtomicUsize) -> usize {
    #[cfg(target_has_atomic = "ptr")]
    return counter.fetch_add(1, Relaxed);
    // No pool of threads builds for such a processor.
    #[cfg(not(target_has_atomic = "ptr"))]
    {
        let before = counter.load(Relaxed);
        counter.store(before + 1, Relaxed);
        before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_that_is_done_takes_the_ends_of_runs_that_have_begun() {
        let queue = Queue::new(10..18, 3);
        let mut slow = queue.of(1);
        assert_eq!(slow.next(), Some(13));
        assert_eq!(Vec::from_iter(queue.of(0)), [10, 11, 12, 15, 14]);
        assert_eq!((slow.next(), Vec::from_iter(queue.of(2))), (None, alloc::vec![16, 17]));
    }
}
