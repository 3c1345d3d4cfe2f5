//! The discrete Fourier transform. What stands behind `seam::fourier`.
//!
//! It is linear, so tangents take the same transform. Its transpose is the one in the other direction.

use super::hidden::hide;
use super::real::Real;
use super::seam::Run;
use super::seam::fourier::{Rules, Signals, Transform};

use autodiff::{Call, Dense, Links, Operation, Outcome, View, ViewMut, apply, overwrites};

stand_behind!("fourier");

pub const fn rules<T: Real>() -> Rules<T> {
    Rules {
        transform: |Signals { start, count, length }, is_inverse, kernel, run| {
            // SAFETY: the closure becomes an unsafe function, whose caller keeps the seam's contract.
            let floats = unsafe { ViewMut::from_raw_parts(start, [2 * count, 1], [1, 0]) };
            let kind = Kind { length, is_inverse, kernel };
            apply(&mut Fourier { kind, run: Some(run) }, [], [floats]);
        },
        plan: |places, run| {
            // SAFETY: as above.
            places.into_iter().for_each(|(start, bytes)| unsafe { overwrites(start, bytes) });
            // SAFETY: a plan is made of constants, and `run` writes only what was declared.
            unsafe { hide(run) }
        },
    }
}

#[derive(Clone, Copy)]
pub struct Kind<T> {
    pub length: usize,
    pub is_inverse: bool,
    pub kernel: Transform<T>,
}

/// Its operand is one column without gaps, which has the floats of all the signals.
pub struct Fourier<'a, T> {
    pub kind: Kind<T>,
    /// Without it, the kernel computes the values too.
    pub run: Option<Run<'a>>,
}

impl<T: Real> Kind<T> {
    /// An operation to any derivative that sees it.
    fn transform(self, floats: ViewMut<T>) {
        let run = |floats| apply(&mut Fourier { kind: self, run: None }, [], [floats]);
        if floats.strides()[0] == 1 {
            return run(floats);
        }
        let packed = Dense::copy_of(*floats);
        run(packed.view_mut());
        floats.copy_from(packed.view());
    }
}

// SAFETY: `run` and the kernel have promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 0, 1> for Fourier<'_, T> {
    type Kept = Kind<T>;

    fn run(&mut self, []: [View<T>; 0], [floats]: [ViewMut<T>; 1]) {
        let Kind { length, is_inverse, kernel } = self.kind;
        let signals = Signals { start: floats.as_mut_ptr(), count: floats.rows() / 2, length };
        match &mut self.run {
            Some(run) => run(),
            // SAFETY: the operand has no gaps, and the shape of one that `run` has taken.
            None => unsafe { kernel(signals, is_inverse) },
        }
    }

    fn record(call: Call<'_, Self, T, 0, 1>) -> Kind<T> {
        call.run().0.kind
    }

    fn forward(kind: &Kind<T>, []: [Option<View<T>>; 0], [tangents]: [ViewMut<T>; 1]) -> Outcome {
        kind.transform(tangents);
        Ok(())
    }

    fn reverse(
        kind: &Kind<T>,
        []: [Option<ViewMut<T>>; 0],
        [adjoints]: [ViewMut<T>; 1],
    ) -> Outcome {
        Kind { is_inverse: !kind.is_inverse, ..*kind }.transform(adjoints);
        Ok(())
    }

    /// Each float is a linear function of those of its own signal.
    fn structure(
        &self,
        links: &mut Links,
        []: [View<T>; 0],
        []: [Option<View<T>>; 0],
        [marks]: [ViewMut<T>; 1],
    ) {
        let size = 2 * self.kind.length;
        for number in 0..marks.rows() / size {
            let signal = marks.block(number * size..(number + 1) * size, 0..1);
            let sum = links.sum_of(*signal);
            signal.fill_with(|_, _| sum);
        }
    }
}
