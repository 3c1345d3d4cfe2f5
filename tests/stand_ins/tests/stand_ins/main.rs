//! `#[instead_of]`, with the crate `other` as somebody else's.

mod c_functions;
mod generics;
mod methods;
mod operations;
mod reach;

use autodiff_stand_in_tests as _;

/// The slope of a function of one number, on which both modes must agree.
macro_rules! slope {
    ($function:expr, $at:expr) => {{
        let at = std::hint::black_box($at);
        let (value, reverse) = autodiff::value_and_grad(|x: &_| $function(*x), &at);
        assert_eq!(autodiff::jvp(|x: &_| $function(*x), &at, &1.0), (value, reverse));
        assert_eq!(value, $function(at));
        reverse
    }};
}
use slope;

/// Has the value of `value` and the slopes of `model`.
fn imitate(value: f64, model: f64) -> f64 {
    autodiff::stop_gradient(value) + (model - autodiff::stop_gradient(model))
}
