//! A trait's derivative of a method that only its implementations define.

use autodiff::{Differentiable, autodiff, autodiff_forward};

trait Law {
    #[autodiff(stress, Reverse, Const, Active, Active)]
    #[autodiff_forward(stresses, 2, Const, Dual, DualOnly)]
    #[autodiff(by_stiffness, Reverse, Duplicated, Const, ActiveOnly)]
    fn energy(&self, strain: f64) -> f64;
}

trait Shape<const N: usize> {
    type Scalar;

    #[autodiff(d_volume, Reverse, Active, Const, ActiveOnly)]
    fn volume<T: Into<f64>>(sides: [f64; N], scale: T) -> f64;

    #[autodiff(d_square, Forward, Dual, Dual)]
    fn square(_: Self::Scalar) -> Self::Scalar;
}

#[derive(Differentiable)]
struct Linear(f64);

impl Law for Linear {
    fn energy(&self, strain: f64) -> f64 {
        0.5 * self.0 * strain * strain
    }
}

impl Shape<2> for Linear {
    type Scalar = f32;

    fn volume<T: Into<f64>>(sides: [f64; 2], scale: T) -> f64 {
        sides[0] * sides[1] * scale.into()
    }

    fn square(x: f32) -> f32 {
        x * x
    }
}

#[test]
fn the_trait_stays_usable_as_an_object() {
    let law: &dyn Law = std::hint::black_box(&Linear(4.0));
    assert_eq!(law.stress(3.0, 1.0), (18.0, 12.0));
    assert_eq!(law.stresses(3.0, 1.0, 2.0), [12.0, 24.0]);
}

#[test]
fn the_receiver_may_be_differentiated() {
    let mut gradient = Linear(0.0);
    Linear(4.0).by_stiffness(&mut gradient, 3.0, 1.0);
    assert_eq!(gradient.0, 4.5);
}

#[test]
fn generic_functions_without_a_receiver() {
    assert_eq!(Linear::d_volume([2.0, 3.0], 2_u8, 1.0), [6.0, 4.0]);
    assert_eq!(Linear::d_square(3.0, 1.0), (9.0, 6.0));
}
