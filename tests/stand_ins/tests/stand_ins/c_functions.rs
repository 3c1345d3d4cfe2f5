//! C functions as targets, by their names and by the paths of their declarations.

use autodiff::{hessian, inactive, instead_of};

use crate::slope;

#[instead_of(unsafe "scalb")]
extern "C" fn scalb(x: f64, exponent: f64) -> f64 {
    // SAFETY: it takes any numbers.
    x * unsafe { original(1.0, exponent) }
}

#[test]
fn a_name_is_met_in_every_crate() {
    assert_eq!(slope!(other::eightfold, 3.0), 8.0);
    assert_eq!(slope!(|x| other::scalb(x, 2.0), 3.0), 4.0);
    assert_eq!(hessian(|x: &[f64]| other::eightfold(x[0] * x[0]), &[3.0][..])[0][0], 16.0);
}

#[instead_of(unsafe "logb")]
extern "C" fn exponent(x: f64) -> f64 {
    // SAFETY: it takes any number.
    unsafe { original(x) }
}

#[test]
fn a_stand_in_can_be_called_even_if_nothing_else_calls_its_target() {
    assert_eq!(scalb(3.0, 1.0), 6.0);
    assert_eq!(exponent(std::hint::black_box(9.0)), 3.0);
}

#[instead_of(unsafe other::significand)]
#[inactive]
extern "C" fn significand(x: f64) -> f64 {
    original(x)
}

#[test]
fn a_declaration_is_met_by_its_path() {
    assert_eq!(slope!(|x| x * other::significand(x), 6.0), 1.5);
}
