//! Functions that are marked as computing only constants.

use std::fmt::Debug;

use autodiff::{Differentiable, grad, inactive, jvp};

/// Asserts the value and the slope at 3, in both modes.
#[track_caller]
fn assert_at_three(f: impl Fn(&f64) -> f64, value: f64, slope: f64) {
    assert_eq!(jvp(&f, &3.0, &1.0), (value, slope), "forward mode");
    assert_eq!(grad(&f, &3.0), slope, "reverse mode");
}

#[inactive]
#[inline(always)]
fn squares(x: f64) -> Option<Vec<f64>> {
    let square = (x > 0.0).then_some(x * x)?;
    Some(vec![square; 2])
}

#[inactive]
fn identity(x: Vec<f64>) -> Vec<f64> {
    x
}

#[test]
fn result_is_constant() {
    assert_at_three(|x| x * squares(*x).unwrap()[1], 27.0, 9.0);
    assert_at_three(|x| x * identity(vec![*x])[0], 9.0, 3.0);
    assert_at_three(|x| x * autodiff_api_tests::constant_double(*x), 18.0, 6.0);
}

#[derive(Differentiable)]
struct Tracker {
    seen: Vec<f64>,
    largest: f64,
}

impl Tracker {
    #[inactive]
    fn note(&mut self, [last, _]: &mut [f64; 2], x: &f64) {
        self.largest = self.largest.max(*x);
        *last = *x;
    }
}

#[test]
fn mutable_arguments_are_constant_afterwards_even_where_they_are_not_written() {
    let f = |x: &f64| {
        let (mut tracker, mut pair) = (Tracker { seen: vec![*x], largest: x - 1.0 }, [*x; 2]);
        tracker.note(&mut pair, x);
        x * (tracker.seen[0] + tracker.largest + pair[0] + pair[1])
    };
    assert_at_three(f, 36.0, 12.0);
}

#[inactive]
fn on_a_thread(x: &[f64]) -> f64 {
    std::thread::scope(|scope| scope.spawn(|| x.iter().sum()).join().unwrap())
}

#[inactive]
fn through_assembly(x: f64) -> f64 {
    let mut bits = x.to_bits();
    // SAFETY: the template holds no instruction.
    #[cfg(target_pointer_width = "64")]
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) bits);
    }
    #[cfg(not(target_pointer_width = "64"))]
    std::hint::black_box(&mut bits);
    f64::from_bits(bits)
}

#[inactive]
unsafe extern "C" {
    safe fn nextafter(x: f64, towards: f64) -> f64;
}

#[test]
fn what_it_calls_is_no_obstacle() {
    assert_at_three(|x| x * on_a_thread(&[*x, 1.0]), 12.0, 4.0);
    assert_at_three(|x| x * through_assembly(*x), 9.0, 3.0);
    assert_at_three(|x| x * nextafter(*x, *x), 9.0, 3.0);
}

#[inactive]
fn log<T: Debug>(lines: &mut dyn Journal, value: T) -> &str {
    lines.add(format!("{value:?}"))
}

trait Journal {
    fn add(&mut self, line: String) -> &str;
}

impl Journal for Vec<String> {
    fn add(&mut self, line: String) -> &str {
        self.push(line);
        &self[self.len() - 1]
    }
}

#[test]
fn types_need_no_bounds() {
    assert_at_three(|x| x * log(&mut Vec::new(), [*x]).len() as f64, 15.0, 5.0);
}

#[test]
fn c_may_be_given_what_has_been_stopped() {
    unsafe extern "C" {
        safe fn scalb(x: f64, exponent: f64) -> f64;
    }

    let f = |x: &[f64; 2]| {
        let [a, b] = autodiff::stop_gradient(*x);
        x[0] * x[0] * scalb(autodiff::stop_gradient(x[1]), 1.0) * scalb(a, b)
    };
    assert_eq!(autodiff::grad(f, &[3.0, 2.0]), [288.0, 0.0]);
    assert_eq!(autodiff::hvp(f, &[3.0, 2.0], &[1.0, 1.0]), [96.0, 0.0]);
}
