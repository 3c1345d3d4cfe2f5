//! The built-in rule for a Euclidean norm, apart from any library.

use autodiff::{ViewMut, check_operation};
use autodiff_rules::Real;
use autodiff_rules::norm::Norm;

fn check<T: Real>() {
    let (mut x, mut norm) = ([3.0, -4.0, 0.0, 1.5].map(T::narrow), [T::ONE]);
    let x = ViewMut::vector(&mut x);
    let mut run = || (0..4).fold(T::ZERO, |sum, row| sum + x.get(row, 0) * x.get(row, 0)).sqrt();
    check_operation(&mut Norm(&mut run), [x], [ViewMut::vector(&mut norm)]).unwrap();
}

#[test]
fn the_rules_agree_with_differences() {
    check::<f32>();
    check::<f64>();
}
