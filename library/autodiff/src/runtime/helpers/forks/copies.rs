//! Decides where each task adds: to a twin itself, or to its lane's copy of the part that it has read.
//!
//! No two lanes add to the same place in a twin. So only tasks that read what another lane reads need a
//! copy, as those at the edge of a lane's rows do.

use alloc::vec::Vec;

use super::lane::Trail;
use super::ledger::{Copy, Reach};
use crate::runtime::push;

/// Gives the most bytes that one lane needs. Gives nothing if copies would be wrong: a task must find
/// what it has added itself where it has written.
pub fn plan(trails: &mut [Trail]) -> Option<usize> {
    let (mut reaches, mut copies, mut written) = (Vec::new(), Vec::new(), Vec::new());
    for (lane, trail) in trails.iter_mut().enumerate() {
        trail.reaches.iter_mut().for_each(|reach| push(&mut reaches, (lane, reach)));
        push(&mut copies, &mut trail.copies);
        let touches = trail.touches.all.iter().filter(|it| it.is_written);
        touches.for_each(|touch| push(&mut written, touch.span));
    }
    reaches.sort_unstable_by_key(|(lane, reach)| (reach.twin, reach.part.start, *lane));
    written.sort_unstable();
    for same in reaches.chunk_by_mut(|a, b| a.1.twin == b.1.twin) {
        // The last lane that was let into the twin, and how far it goes.
        let (mut owner, mut end) = (0, 0);
        for (lane, reach) in same {
            if *lane == owner || reach.part.start >= end {
                (owner, end) = (*lane, end.max(reach.part.end));
            } else if written.binary_search(&reach.twin).is_ok() {
                return None;
            } else {
                reach.copy = Some(cover(copies[*lane], reach));
            }
        }
    }
    copies.iter().map(|all| all.iter().map(|it| it.part.bytes()).sum()).max()
}

/// The position of a copy that serves a reach, which must not start before the last one did.
fn cover(copies: &mut Vec<Copy>, &Reach { twin, part, .. }: &Reach) -> usize {
    match copies.last_mut().filter(|it| it.twin == twin && part.start <= it.part.end) {
        Some(last) => last.part = last.part.join(part),
        None => push(copies, Copy { twin, part }),
    }
    copies.len() - 1
}

#[cfg(test)]
mod tests {
    use super::super::ledger::Span;
    use super::*;

    const TWIN: Span = Span { width: 8, start: 800, end: 1600 };

    /// A lane whose tasks have read these floats of the twin.
    fn trail(parts: &[(usize, usize)], is_written: bool) -> Trail {
        let mut trail = Trail::default();
        trail.touches.insert(0, TWIN);
        trail.touches.all[0].is_written = is_written;
        for (task, &(start, end)) in parts.iter().enumerate() {
            trail.touches.note_read(0, TWIN.start + 8 * start, TWIN.start + 8 * end);
            trail.touches.end_task(task, &mut trail.reaches);
        }
        trail
    }

    fn copies(trail: &Trail) -> Vec<Option<usize>> {
        trail.reaches.iter().map(|it| it.copy).collect()
    }

    #[test]
    fn only_the_task_at_the_edge_gets_a_copy() {
        let mut trails = [[(0, 26), (24, 51)], [(49, 76), (74, 100)]].map(|it| trail(&it, false));
        assert_eq!(plan(&mut trails), Some(8 * 27));
        assert_eq!(trails.each_ref().map(copies), [[None, None], [Some(0), None]]);
    }

    #[test]
    fn the_tasks_of_a_lane_share_a_copy_where_they_meet() {
        let mut trails = [trail(&[(0, 100)], false), trail(&[(50, 60), (5, 20), (10, 30)], false)];
        assert_eq!(plan(&mut trails), Some(8 * 35));
        assert_eq!(copies(&trails[1]), [Some(1), Some(0), Some(0)]);
    }

    #[test]
    fn a_twin_that_is_written_must_do_without_copies() {
        assert_eq!(plan(&mut [trail(&[(0, 50)], true), trail(&[(50, 100)], true)]), Some(0));
        assert_eq!(plan(&mut [trail(&[(0, 51)], false), trail(&[(50, 100)], true)]), None);
    }
}
