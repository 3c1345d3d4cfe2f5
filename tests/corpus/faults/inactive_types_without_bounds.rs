//! `#[inactive]` on types that are not `Differentiable`: what they own is constant afterwards, and
//! what they borrow is not.

use std::collections::BTreeMap;

use autodiff::{grad, inactive, jvp};

struct Log<'a> {
    mean: f32,
    calls: u32,
    history: Vec<f64>,
    watched: &'a [f64],
    by_name: BTreeMap<u8, Box<f64>>,
}

#[inactive]
fn note(log: &mut Log) {
    log.calls += 1;
}

#[inactive]
fn order<T: PartialOrd>(items: &mut Vec<T>) {
    items.sort_by(|a, b| a.partial_cmp(b).unwrap());
}

#[inactive]
fn same<T>(value: T) -> T {
    value
}

#[inactive]
fn each(values: Vec<f64>) -> impl Iterator<Item = f64> {
    values.into_iter()
}

#[track_caller]
fn slope_at_three(f: impl Fn(&f64) -> f64, want: f64) {
    let got = [grad(&f, &3.0), jvp(&f, &3.0, &1.0).1];
    assert!(got == [want; 2], "WRONG: got {got:?}, expected {want}");
}

pub fn main() {
    let through_log = |x: &f64| {
        let watched = vec![*x; std::hint::black_box(2)];
        let by_name = BTreeMap::from([(1, Box::new(*x))]);
        let mut log = Log { mean: *x as f32, calls: 0, history: vec![*x], watched: &watched, by_name };
        note(&mut log);
        log.history.push(2.0 * x);
        let owned = f64::from(log.mean) + log.history[0] + *log.by_name[&1];
        x * owned + log.history[1] + 10.0 * log.watched[1]
    };
    slope_at_three(through_log, 21.0);
    let through_vector = |x: &f64| {
        let mut items = vec![*x, 1.0, 5.0];
        order(&mut items);
        x * items[1]
    };
    slope_at_three(through_vector, 3.0);
    slope_at_three(|x| x * same(vec![vec![*x]])[0][0], 3.0);
    slope_at_three(|x| x * each(vec![*x; 2]).sum::<f64>(), 6.0);
}
