//! Sums up a state in a few numbers, to notice a step that gives another result the second time.

use core::cell::Cell;

use crate::Differentiable;
use crate::differentiable::Walker;
use crate::lanes::Extent;
use crate::primitive::Primitive;
use crate::walk::walk_whole;

const WEIGHTS: [f64; 8] = [1.0, 1.7, 1.3, 1.9, 1.1, 1.5, 1.23, 1.81];

#[derive(Clone, Copy)]
pub struct Digest {
    extent: Extent,
    sum: f64,
}

impl Digest {
    pub fn of<S: Differentiable>(state: &S) -> Digest {
        Digest { extent: Extent::of(state), sum: add_up::<S, false>(state) }
    }

    /// Whether `state` surely differs from the one summed up. If not, it has equally many floats.
    pub fn differs_from<S: Differentiable>(self, state: &S) -> bool {
        let other = Digest::of(state);
        let gap = (self.sum - other.sum).abs();
        self.extent != other.extent || gap > 0.0 && gap > add_up::<S, true>(state)
    }
}

/// A weighted sum of the floats, or else its `SLACK`: Rust does not define every operation to the bit,
/// so two runs may differ by that much.
fn add_up<S: Differentiable, const SLACK: bool>(state: &S) -> f64 {
    #[derive(Clone, Copy)]
    struct Adder<'a, const SLACK: bool>(&'a Cell<f64>);

    impl<const SLACK: bool> Walker for Adder<'_, SLACK> {
        #[inline]
        unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
            let tolerance = if size_of::<F>() == size_of::<f32>() { 1e-4 } else { 1e-10 };
            // SAFETY: the run is part of a borrowed value.
            let floats = unsafe { core::slice::from_raw_parts(floats, count) };
            // Sums side by side vectorise. Their weights differ, since many steps conserve the plain sum.
            let mut sums = [0.0; WEIGHTS.len()];
            let mut add = |floats: &[F]| {
                for (sum, float) in sums.iter_mut().zip(floats) {
                    *sum += if SLACK { float.widen().abs() } else { float.widen() };
                }
            };
            let (whole, rest) = floats.as_chunks::<{ WEIGHTS.len() }>();
            whole.iter().for_each(|floats| add(floats));
            add(rest);
            for (sum, weight) in sums.into_iter().zip(WEIGHTS) {
                self.0.update(|total| total + sum * if SLACK { tolerance } else { weight });
            }
        }
    }

    let total = Cell::default();
    // SAFETY: a value has its own shape, and the walker only reads.
    unsafe { walk_whole(state, state, Adder::<SLACK>(&total)) };
    total.get()
}
