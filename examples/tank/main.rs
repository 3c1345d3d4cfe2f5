//! Finds how wide a tank's drain must be, by Newton's method. The solver is in C, and calls back into Rust.

use std::ffi::{c_int, c_void};

use autodiff::value_and_grad;

type Rate = extern "C" fn(level: f64, data: *const c_void) -> f64;

unsafe extern "C" {
    fn solve(rate: Rate, data: *const c_void, level: f64, steps: c_int) -> f64;
}

/// Torricelli's law.
extern "C" fn outflow(level: f64, drain: *const c_void) -> f64 {
    // SAFETY: `final_level` passes a float.
    -unsafe { *drain.cast::<f64>() } * level.sqrt()
}

fn final_level(drain: &f64) -> f64 {
    // SAFETY: the solver only hands the pointer to `outflow`.
    unsafe { solve(outflow, (&raw const *drain).cast(), 1.0, 1000) }
}

fn main() {
    let mut drain = 0.1;
    for _ in 0..6 {
        let (level, slope) = value_and_grad(final_level, &drain);
        drain -= (level - 0.25) / slope;
    }
    // The level is (1 - drain / 2)².
    println!("a drain of {drain:.6} leaves a quarter of the water");
    assert!((drain - 1.0).abs() < 1e-6);
}
