//! A vector with room for 256 MB holds two floats, and its shadow must not fill that room.
//! not on: wasm32 windows

use autodiff::{autodiff, vjp};

const ROOM: usize = 1 << 25;

#[autodiff(reverse, Reverse, Duplicated, Active)]
#[autodiff(forward, Forward, Dual, Dual)]
fn product(x: &mut Vec<f64>) -> f64 {
    x.push(x[0] * x[1]);
    std::hint::black_box(&mut *x).pop().unwrap()
}

fn with_room(items: &[f64]) -> Vec<f64> {
    let mut vector = Vec::with_capacity(ROOM);
    vector.extend(items);
    vector
}

fn peak_kilobytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

pub fn main() {
    let (mut x, mut gradient) = (with_room(&[2.0, 3.0]), vec![0.0; 2]);
    assert_eq!((reverse(&mut x, &mut gradient, 1.0), gradient), (6.0, vec![3.0, 2.0]));
    assert_eq!(forward(&mut x, &mut vec![1.0, 0.0]), (6.0, 3.0));
    let pullback = vjp(|x: &[f64]| product(&mut with_room(x)), &x[..]).1;
    assert_eq!([pullback(&1.0), pullback(&2.0)], [[3.0, 2.0], [6.0, 4.0]]);
    // Valgrind's allocator writes every zero itself.
    let is_under_valgrind = std::env::var("LD_PRELOAD").is_ok_and(|it| it.contains("vgpreload"));
    assert!(is_under_valgrind || peak_kilobytes() < 100_000, "{} kB", peak_kilobytes());
}
