//! Arithmetic on vectors, and noise to probe with.
//!
//! The inner loops of this folder count by hand. In a dev build an iterator is several times slower.

use alloc::vec::Vec;

// `core` has no square root.
unsafe extern "C" {
    pub safe fn sqrt(x: f64) -> f64;
}

#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four sums, which the processor can work on at once.
    let (mut sums, mut at, length) = ([0.0; 4], 0, a.len().min(b.len()));
    while at + 4 <= length {
        sums[0] += a[at] * b[at];
        sums[1] += a[at + 1] * b[at + 1];
        sums[2] += a[at + 2] * b[at + 2];
        sums[3] += a[at + 3] * b[at + 3];
        at += 4;
    }
    (at..length).map(|at| a[at] * b[at]).chain(sums).sum()
}

#[inline]
pub fn norm(vector: &[f64]) -> f64 {
    sqrt(dot(vector, vector))
}

#[inline]
pub fn add_multiple(sum: &mut [f64], factor: f64, term: &[f64]) {
    let (mut at, term) = (0, &term[..sum.len()]);
    while at < sum.len() {
        sum[at] += factor * term[at];
        at += 1;
    }
}

#[inline]
pub fn divided(mut vector: Vec<f64>, divisor: f64) -> Vec<f64> {
    vector.iter_mut().for_each(|it| *it /= divisor);
    vector
}

/// The product, entry by entry.
#[inline]
pub fn weighted(mut vector: Vec<f64>, weights: &[f64]) -> Vec<f64> {
    let mut at = 0;
    let entries = &mut vector[..];
    while at < entries.len() {
        entries[at] *= weights[at];
        at += 1;
    }
    vector
}

#[inline]
pub fn unit(size: usize, axis: usize) -> Vec<f64> {
    let mut unit = alloc::vec![0.0; size];
    unit[axis] = 1.0;
    unit
}

/// The same numbers in every run: of either sign, and from 1 to 1.5 in size.
pub struct Noise(u64);

impl Noise {
    #[inline]
    pub fn new() -> Self {
        Self(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    pub fn number(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        f64::from_bits(self.0 & (1 << 63 | ((1 << 51) - 1)) | 1.0_f64.to_bits())
    }

    #[inline]
    pub fn vector(&mut self, size: usize) -> Vec<f64> {
        (0..size).map(|_| self.number()).collect()
    }
}
