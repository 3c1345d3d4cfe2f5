//! `sparsity` and `hessian_sparsity`: the entries of the path taken, whatever the values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;

use autodiff::{Pattern, grad, hessian_sparsity, sparsity, stop_gradient};

/// The columns of each row.
#[track_caller]
pub fn assert_rows(pattern: &Pattern, expected: &[&[usize]]) {
    let mut rows = vec![Vec::new(); pattern.rows()];
    pattern.pairs().for_each(|(row, column)| rows[row].push(column));
    assert_eq!(rows, expected);
}

#[test]
fn values_do_not_matter() {
    let zero = black_box(0.0);
    let f = |x: &[f64]| {
        vec![
            x[0] * x[1],
            zero * x[2],
            (x[0] + x[3]) - x[3],
            x[1].max(x[2]),
            x[0].abs() + x[3].min(-1.0),
            x[2].clamp(1.0, 2.0) * 3.0,
            x[0].clamp(x[1].min(-9.0), x[2].max(9.0)),
            f64::from((x[3] as f32).clamp(1.0, 2.0).powi(3)),
            x[0].sqrt() / x[1],
            x[1].mul_add(x[2], x[3]).cos(),
            x[0].floor() + stop_gradient(x[1]) + 2.0_f64.copysign(x[2]),
        ]
    };
    for x in [[0.0; 4], [1.5, -2.0, 7.0, 4.0], [f64::NAN, f64::INFINITY, -1e308, 1e-310]] {
        assert_rows(
            &sparsity(f, &x),
            &[
                &[0, 1],
                &[2],
                &[0, 3],
                &[1, 2],
                &[0, 3],
                &[2],
                &[0, 1, 2],
                &[3],
                &[0, 1],
                &[1, 2, 3],
                &[],
            ],
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_maximum_of_vectors_has_both_sides() {
    use std::arch::x86_64::{_mm_loadu_pd, _mm_max_pd, _mm_storeu_pd};

    let f = |x: &[f64]| {
        let mut y = vec![0.0; 2];
        // SAFETY: each pointer leads to two floats.
        unsafe {
            let [a, b] = [&x[..2], &x[2..4]].map(|pair| _mm_loadu_pd(pair.as_ptr()));
            _mm_storeu_pd(y.as_mut_ptr(), _mm_max_pd(a, b));
        }
        y
    };
    assert_rows(&sparsity(f, &[0.0; 4]), &[&[0, 2], &[1, 3]]);
}

#[test]
fn a_branch_is_part_of_the_path() {
    let f =
        |x: &[f64]| vec![if x[0] > 0.0 { x[1] } else { x[2] }, if x[0] > 0.0 { x[0] } else { 0.0 }];
    let (above, below) = (sparsity(f, &[1.0; 3]), sparsity(f, &[-1.0; 3]));
    assert_rows(&above, &[&[1], &[0]]);
    assert_rows(&below, &[&[2], &[]]);
    assert_rows(&above.merge(&below), &[&[1, 2], &[0]]);
}

#[test]
fn dependence_follows_floats_through_any_memory() {
    enum Cell {
        Wide(f64),
        Narrow(u8, f32),
    }
    let log = RefCell::new(vec![0.0; 2]);
    let f = |x: &[f64]| {
        let cells = black_box(vec![Cell::Wide(x[0]), Cell::Narrow(2, x[1] as f32)]);
        let map: HashMap<_, _> = [("a", x[2]), ("b", x[3])].into();
        log.borrow_mut()[1] = x[3] * x[0];
        let boxed: Box<dyn Fn() -> f64> = black_box(Box::new(|| x[1] + map["a"]));
        let mut y = Vec::from_iter(cells.iter().map(|cell| match *cell {
            Cell::Wide(value) => value,
            Cell::Narrow(count, value) => f64::from(f32::from(count) * value),
        }));
        y.extend([boxed(), black_box(&log).borrow()[1]]);
        y.push(f64::from_bits(black_box(x[2].to_bits()) + (3 << 52)));
        y.push(f64::from_bits(black_box(x[3].to_bits()) ^ 1 << 63));
        y.push(f64::from_le_bytes(black_box(x[0].to_le_bytes())));
        y
    };
    assert_rows(&sparsity(f, &[1.5; 4]), &[&[0], &[1], &[1, 2], &[0, 3], &[2], &[3], &[0]]);
}

#[test]
fn second_derivatives_need_curvature_that_reaches_the_result() {
    let f = |x: &[f64]| {
        let unused = black_box(x[0] * x[7]);
        let linear = 3.0 * x[0] + x[7].abs() / 2.0 + x[0].max(x[7]) + unused.floor();
        linear + x[1] * (x[2] + x[3]) + x[4] / x[5] + f64::from((x[6] as f32).sin())
    };
    let pattern = hessian_sparsity(f, &[0.0; 8]);
    assert_rows(&pattern, &[&[], &[2, 3], &[1], &[1], &[5], &[4, 5], &[6], &[]]);
}

#[test]
fn an_inner_gradient_has_the_pattern_of_the_hessian() {
    let f = |x: &[f64]| x[0].max(x[1]).powi(2) + x[2] * x[3] + x[3].clamp(1.0, 2.0).exp();
    let expected: &[&[usize]] = &[&[0, 1], &[0, 1], &[3], &[2, 3]];
    assert_rows(&hessian_sparsity(f, &[1.0, 0.0, 0.0, 0.0]), expected);
    assert_rows(&sparsity(|x| grad(f, x), &[1.0, 0.0, 0.0, 0.0]), expected);
}
