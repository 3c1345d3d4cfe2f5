//! Somebody else's crate, which knows nothing of derivatives.
//!
//! Most of it is small enough to be inlined, and has other slopes than its stand-ins give it.

use std::ops::Mul;

pub fn snap(x: f64) -> f64 {
    x.floor()
}

pub fn snapped_square(x: f64) -> f64 {
    snap(x) * snap(x)
}

pub fn snap_by_pointer() -> fn(f64) -> f64 {
    snap
}

/// Inlining leaves no instruction of it.
#[inline(always)]
pub fn reading(x: f64) -> f64 {
    x
}

pub fn weighted(x: f64) -> f64 {
    x * reading(x)
}

/// The optimiser would drop the parameter, and give callers the result.
#[inline]
pub fn level(_: f64) -> f64 {
    2.0
}

pub fn twice_level(x: f64) -> f64 {
    level(x) + level(x)
}

pub fn square<T: Mul<Output = T> + Copy>(x: T) -> T {
    x * x
}

/// Has this crate make its own copy of an instance.
pub fn cube(x: f64) -> f64 {
    x * square(x)
}

pub fn first<T: Copy, const N: usize>(x: [T; N]) -> T {
    x[0]
}

#[track_caller]
pub fn checked<T: PartialOrd + Default>(x: T) -> T {
    assert!(x >= T::default());
    x
}

pub fn record(into: &mut Vec<f64>, x: f64) {
    into.push(x);
}

pub struct Grid {
    pub step: f64,
}

impl Grid {
    pub fn new(step: f64) -> Grid {
        Grid { step }
    }

    pub fn nearest(&self, x: f64) -> f64 {
        (x / self.step + 0.5).floor() * self.step
    }
}

pub struct Window<'a>(pub &'a [f64]);

impl<'a> Window<'a> {
    pub fn peak(&self) -> f64 {
        self.0.iter().copied().fold(f64::MIN, f64::max)
    }
}

pub trait Curve {
    fn at(&self, x: f64) -> f64;

    fn doubled(&self, x: f64) -> f64 {
        2.0 * self.at(x)
    }
}

pub struct Stairs;
pub struct Line;

impl Curve for Stairs {
    fn at(&self, x: f64) -> f64 {
        x.ceil()
    }
}

impl Curve for Line {
    fn at(&self, x: f64) -> f64 {
        3.0 * x
    }
}

pub fn curves() -> Vec<Box<dyn Curve>> {
    vec![Box::new(Stairs), Box::new(Line)]
}

pub fn total(x: [f64; 8]) -> f64 {
    x.iter().sum()
}

pub fn total_twice(x: &[f64; 8]) -> f64 {
    total(*x) + total(*x)
}

/// The exponential, on another thread, where no derivative can follow.
pub fn remote_exp(x: f64) -> f64 {
    std::thread::spawn(move || x.exp()).join().unwrap()
}

/// Overwrites `x` with the solution of a diagonal system, on another thread.
pub fn divide(diagonal: &[f64], x: &mut [f64]) {
    std::thread::scope(|scope| {
        scope.spawn(|| x.iter_mut().zip(diagonal).for_each(|(x, d)| *x /= d));
    });
}

pub fn solved_sum(diagonal: &[f64], right: &[f64]) -> f64 {
    let mut x = right.to_vec();
    divide(diagonal, &mut x);
    x.iter().sum()
}

unsafe extern "C" {
    pub safe fn scalb(x: f64, exponent: f64) -> f64;
    pub safe fn significand(x: f64) -> f64;
}

pub fn eightfold(x: f64) -> f64 {
    scalb(x, 3.0)
}
