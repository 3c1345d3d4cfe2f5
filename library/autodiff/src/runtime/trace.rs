//! What a traced derivative notes for `check_gradient`.

use alloc::vec::Vec;
use core::ops::Range;

use super::push;

/// The decisions of a run up to one of them.
#[derive(Clone, Copy)]
pub struct Milestone {
    pub digest: u64,
    /// Of the last decision.
    pub place: &'static str,
}

pub struct Trace {
    /// The decisions to note, by number, and how many of them share a milestone.
    window: Range<u64>,
    stride: u64,
    count: u64,
    latest: Milestone,
    milestones: Vec<Milestone>,
    /// Where a tangent, and where the slope of an operation, first was NaN or infinite.
    pub wild_tangent: Option<&'static str>,
    pub wild_slope: Option<&'static str>,
}

impl Trace {
    pub fn new(window: Range<u64>, stride: u64) -> Trace {
        let (latest, milestones) = (Milestone { digest: 0, place: "" }, Vec::new());
        Trace { window, stride, count: 0, latest, milestones, wild_tangent: None, wild_slope: None }
    }

    /// The last one stands for the end of the run.
    pub fn milestones(&self) -> impl Iterator<Item = Milestone> + '_ {
        self.milestones.iter().copied().chain([self.latest])
    }

    #[inline]
    pub(super) fn decide(&mut self, outcome: u64, place: &'static str) {
        let number = self.count;
        self.count += 1;
        if self.window.contains(&number) {
            let digest =
                (self.latest.digest.rotate_left(23) ^ outcome).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            self.latest = Milestone { digest: digest.wrapping_add(1), place };
            if self.count.is_multiple_of(self.stride) {
                push(&mut self.milestones, self.latest);
            }
        }
    }
}
