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
    sums: Sums,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    floats: f64,
    /// Rust does not define every operation to the bit, so two runs may differ by this much.
    slack: f64,
}

impl Digest {
    pub fn of<S: Differentiable>(state: &S) -> Digest {
        #[derive(Clone, Copy)]
        struct Adder<'a>(&'a Cell<Sums>);

        impl Walker for Adder<'_> {
            #[inline]
            unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
                let tolerance = if size_of::<F>() == size_of::<f32>() { 1e-4 } else { 1e-10 };
                let mut sums = self.0.get();
                // SAFETY: the run is part of a borrowed value.
                let floats = unsafe { core::slice::from_raw_parts(floats, count) };
                // Sums side by side vectorise. Their weights differ, since many steps conserve the plain sum.
                let (mut values, mut sizes) = ([0.0; WEIGHTS.len()], [0.0; WEIGHTS.len()]);
                let mut add = |floats: &[F]| {
                    for (lane, float) in floats.iter().enumerate() {
                        values[lane] += float.widen();
                        sizes[lane] += float.widen().abs();
                    }
                };
                let (whole, rest) = floats.as_chunks::<{ WEIGHTS.len() }>();
                whole.iter().for_each(|floats| add(floats));
                add(rest);
                for (lane, weight) in WEIGHTS.into_iter().enumerate() {
                    sums.floats += weight * values[lane];
                    sums.slack += tolerance * sizes[lane];
                }
                self.0.set(sums);
            }
        }

        let sums = Cell::default();
        // SAFETY: a value has its own shape, and the walker only reads.
        unsafe { walk_whole(state, state, Adder(&sums)) };
        Digest { extent: Extent::of(state), sums: sums.get() }
    }

    /// Whether the states surely differ. If not, they have equally many floats.
    pub fn differs(self, other: Digest) -> bool {
        self.extent != other.extent
            || (self.sums.floats - other.sums.floats).abs() > self.sums.slack
    }
}
