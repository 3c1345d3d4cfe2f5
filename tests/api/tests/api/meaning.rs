//! What a derivative means at the edges of calculus, and beside other effects.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use autodiff::{autodiff, grad, jvp, value_and_grad};

/// Asserts the slope in both modes. The point is hidden so that nothing is folded beforehand.
#[track_caller]
pub fn assert_slope(f: impl Fn(f64) -> f64, x: f64, expected: f64) {
    let x = black_box(x);
    assert_eq!(grad(|x: &f64| f(*x), &x), expected, "reverse mode");
    assert_eq!(jvp(|x: &f64| f(*x), &x, &1.0).1, expected, "forward mode");
}

#[test]
fn value_is_the_same_to_the_bit() {
    let f = |x: &[f64]| x.iter().map(|v| (v * 0.1 + 0.7) / 3.0).sum::<f64>();
    let x: Vec<f64> = (1..100).map(|i| f64::from(i).sqrt()).collect();
    assert_eq!(value_and_grad(f, &x[..]).0.to_bits(), f(&x).to_bits());
    assert_eq!(jvp(f, &x[..], &x).0.to_bits(), f(&x).to_bits());
}

#[test]
fn value_is_the_same_to_the_bit_when_iterations_run_side_by_side() {
    let x: Vec<f64> = (1..8).map(|i| f64::from(i).sqrt()).collect();
    for samples in 0..14 {
        let polynomial = |x: &[f64], t: f64| x.iter().fold(0.0, |sum, c| sum * t + c);
        let f = |x: &[f64]| (0..samples).map(|i| polynomial(x, 0.1 * f64::from(i))).sum::<f64>();
        assert_eq!(value_and_grad(f, &x[..]).0.to_bits(), f(&x).to_bits());
        assert_eq!(jvp(f, &x[..], &x).0.to_bits(), f(&x).to_bits());
    }
}

#[test]
fn a_float_may_be_packed_twice_into_one_register() {
    let product = black_box::<fn([f32; 2]) -> f32>(|[a, b]| a * b);
    let twice = black_box::<fn(f32) -> [f32; 2]>(|x| [x, x]);
    let second_twice = black_box::<fn([f32; 2]) -> [f32; 2]>(|[_, x]| [x, x]);
    assert_slope(|x| product(twice(x as f32)).into(), 3.0, 6.0);
    assert_slope(|x| product(second_twice([1.0, x as f32])).into(), 3.0, 6.0);
}

#[test]
fn an_integer_may_change_in_the_register_that_it_shares_with_a_float() {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Counted(f32, u32);
    type Step = fn([Counted; 1]) -> [Counted; 1];

    let steps: [(Step, f64); 4] = [
        (|[it]| [Counted(it.0, it.1 + 1)], 8.0),
        (|[it]| [Counted(it.0, it.1 - 2)], 5.0),
        (|[it]| [Counted(it.0, it.1 ^ 1)], 6.0),
        (|[it]| [Counted(it.0, it.1 & 3)], 3.0),
    ];
    for (step, count) in steps {
        let f = |x: f64| {
            let [it] = black_box(step)([Counted(x as f32, 7)]);
            f64::from(it.0) * f64::from(it.1)
        };
        assert_slope(f, 3.0, count);
    }
}

#[test]
fn effects_happen_once() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let counting = |x| x * f64::from(CALLS.fetch_add(1, Ordering::Relaxed) / 2 + 5);
    assert_slope(counting, 1.0, 5.0);
    assert_eq!(CALLS.load(Ordering::Relaxed), 2);
}

#[test]
fn branch_taken_is_differentiated_even_after_an_equality_test() {
    assert_slope(|x| if x == 1.0 { x * x * x } else { 0.0 }, 1.0, 3.0);
}

#[test]
fn zero_factor_wins() {
    assert_slope(|x| [x.sqrt(), 2.0 * x][black_box(1)], 0.0, 2.0);
    assert_slope(|x| x.sqrt() * black_box(0.0), 0.0, 0.0);
}

#[test]
fn zero_factor_wins_in_a_formula_whatever_its_seed() {
    #[autodiff(backwards, Reverse, Active, Active, ActiveOnly)]
    #[autodiff(forwards, Forward, Dual, Dual, DualOnly)]
    fn f(x: f64, y: f64) -> f64 {
        x * x * x * y
    }

    let [zero, huge, infinity] = black_box([0.0, 1e200, f64::INFINITY]);
    assert_eq!(backwards(2.0, black_box(3.0), 1.0), (36.0, 8.0));
    assert_eq!(backwards(zero, infinity, 1.0), (0.0, 0.0));
    assert_eq!(backwards(huge, zero, 1.0), (0.0, infinity));
    assert_eq!(backwards(infinity, infinity, zero), (0.0, 0.0));
    assert_eq!(backwards(zero, 1.0, infinity), (0.0, 0.0));
    assert_eq!(forwards(zero, 1.0, infinity, 1.0), 0.0);
    assert_eq!(forwards(huge, 1.0, zero, zero), 0.0);
    assert_eq!(forwards(zero, infinity, 1.0, 1.0), 0.0);
}

#[test]
fn statics_are_constant() {
    static TABLE: [f64; 2] = [2.0, 3.0];
    assert_slope(|x| x * TABLE[x as usize], 1.5, 3.0);
}

#[test]
fn steps_have_no_slope() {
    assert_slope(|x| f64::from(x as i32) + x.floor() + x.round() + f64::from(x > 1.0), 2.25, 0.0);
    assert_slope(|x| x * format!("{x}").len() as f64, 2.25, 4.0);
}

#[test]
fn corners() {
    assert_slope(f64::abs, 0.0, 0.0);
    assert_slope(|x| x.powi(0) + x.powi(2) + x.powf(2.0), 0.0, 0.0);
    for tie in [
        grad(|x: &[f64; 2]| x[0].max(x[1]), &[1.0; 2]),
        grad(|x: &[f64; 2]| x[0].min(x[1]), &[1.0; 2]),
    ] {
        assert!(tie == [1.0, 0.0] || tie == [0.0, 1.0], "{tie:?}");
    }
}

#[autodiff(d_power, Reverse, Active, Const, ActiveOnly)]
fn power(x: f64, n: u32) -> f64 {
    if n == 0 { 1.0 } else { x * power(x, n - 1) }
}

#[test]
fn many_threads_at_once() {
    std::thread::scope(|scope| {
        for n in 1..8 {
            let expected = f64::from(n << (n - 1));
            scope.spawn(move || (0..1000).for_each(|_| assert_eq!(d_power(2.0, n, 1.0), expected)));
        }
    });
}

#[autodiff(d_tower, Forward, Dual, Const, DualOnly)]
fn tower(x: f64, height: u32) -> f64 {
    x * x + if height == 0 { 0.0 } else { constant_slope(height - 1) * x }
}

#[autodiff::inactive]
fn constant_slope(height: u32) -> f64 {
    d_tower(1.0, 1.0, height) + d_power(1.0, height, 1.0)
}

#[test]
fn derivative_is_called_while_it_runs() {
    assert_eq!([0, 1, 2].map(|height| d_tower(1.0, 1.0, height)), [2.0, 4.0, 7.0]);
}
