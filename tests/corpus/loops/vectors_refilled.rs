//! Sums over rows with one vector that each row fills again: wholly, or leaving something of the last.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9, 1.1];

/// `fill` is given the vector and the row's number, and `read` makes a term of the vector.
fn over_rows(x: &[f64], fill: impl Fn(&mut Vec<f64>, usize), read: impl Fn(&[f64]) -> f64) -> f64 {
    let (mut scratch, mut total) = (x[..2].to_vec(), 0.0);
    for row in 0..black_box(5) {
        fill(&mut scratch, row);
        total += read(&scratch).sin();
    }
    total
}

pub fn f(x: &[f64]) -> f64 {
    let terms = |row: usize| x.iter().take(1 + 3 * row % 5).map(move |it| it * x[row]);
    let squares = |all: &[f64]| all.iter().map(|it| it * it).sum();
    let paired = |all: &[f64]| all.iter().zip(&x[1..]).map(|(a, b)| a * b).sum();
    let backwards = |all: &[f64]| all.iter().rev().fold(0.0, |sum, it| 0.5 * sum + it);
    let push = |all: &mut Vec<f64>, row| terms(row).for_each(|it| all.push(it));
    let overwrite = |all: &mut Vec<f64>, row| {
        all.resize(5, 0.0);
        all.iter_mut().zip(terms(row)).for_each(|(slot, it)| *slot = it);
    };
    let push_positive = |all: &mut Vec<f64>, row| {
        all.clear();
        terms(row).filter(|&it| it > 0.0).for_each(|it| all.push(it));
    };
    over_rows(x, |all, row| (all.clear(), push(all, row)).1, paired)
        + over_rows(x, |all, row| (all.clear(), all.extend(terms(row))).1, squares)
        + over_rows(x, push_positive, squares)
        + over_rows(x, |all, row| (all.truncate(1), push(all, row)).1, squares)
        + over_rows(x, |all, row| (all.truncate(row % 3), push(all, row)).1, paired)
        + over_rows(x, |all, row| (all.truncate(1), push(all, row)).1, backwards)
        + over_rows(x, |all, row| (all.pop(), push(all, row)).1, squares)
        + over_rows(x, overwrite, squares)
}
