//! Vectors with far more room than they use: made in each round and read in a nest of loops, a
//! little longer each round, beside a counter, and one that is huge.
//! not on: wasm32 windows

use std::hint::black_box;

use autodiff::{grad, jvp};

fn pairs(x: &[f64]) -> f64 {
    let mut product = 1.0;
    for i in 0..x.len() {
        let mut near = Vec::with_capacity(x.len() + i);
        near.extend(x[i..].iter().take(black_box(2)));
        for a in &near {
            near.iter().for_each(|b: &f64| product *= a / b);
        }
        product *= near[0];
    }
    product
}

fn records(x: &[f64]) -> f64 {
    let round = |i: usize| {
        let mut near: Vec<(u8, Box<f64>, f32)> = Vec::with_capacity(x.len());
        near.push((1, Box::new(x[i]), 2.0));
        black_box(&near).iter().map(|it| *it.1 * f64::from(it.2)).sum::<f64>()
    };
    (0..x.len()).map(round).sum()
}

fn huge(x: &[f64]) -> f64 {
    let mut all = Vec::with_capacity(black_box(20 << 20));
    all.extend_from_slice(x);
    black_box(&all).iter().product()
}

/// A zeroed vector has no store to take the adjoints of what is read from it.
fn padded(x: &[f64]) -> f64 {
    (0..x.len()).fold(1.0, |product, i| {
        let mut row = vec![0.0; black_box(100)];
        row[i % 3] = x[i];
        product * row.iter().sum::<f64>()
    })
}

fn check(f: impl Fn(&[f64]) -> f64, slope: f64) {
    let x = vec![1.0; 4000];
    // The second call finds the first one's memory.
    for _ in 0..2 {
        assert!(grad(&f, &x[..]).iter().all(|&it| it == slope), "WRONG in reverse mode");
    }
    assert_eq!(jvp(&f, &x[..], &x[..]).1, 4000.0 * slope, "WRONG in forward mode");
}

fn peak_kilobytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let rest = status.split_once("VmHWM:").unwrap().1;
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

pub fn main() {
    let before = peak_kilobytes();
    check(pairs, 1.0);
    check(records, 2.0);
    check(huge, 1.0);
    check(padded, 1.0);
    let growth = peak_kilobytes() - before;
    assert!(growth < 10_000, "WRONG: {growth} kB for an input of 32 kB");
}
