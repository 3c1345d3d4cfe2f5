//! A stand-in serves the instances that it names, in whichever crate they were made.

use std::ops::Mul;

use autodiff::{Float, inactive, instead_of, stop_gradient};

use crate::{imitate, slope};

#[instead_of(unsafe other::square, T = [f32, f64])]
fn square<T>(x: T) -> T
where
    T: Float + Mul<Output = T>,
{
    let _ = original(x);
    x * stop_gradient(x)
}

#[derive(Clone, Copy)]
struct Metres(f64);

impl Mul for Metres {
    type Output = Metres;
    fn mul(self, other: Metres) -> Metres {
        Metres(self.0 * other.0)
    }
}

#[test]
fn each_listed_instance_is_met_and_no_other() {
    assert_eq!(slope!(other::square::<f32>, 3.0), 3.0);
    assert_eq!(slope!(other::square::<f64>, 3.0), 3.0);
    assert_eq!(slope!(|x| other::square(Metres(x)).0, 3.0), 6.0);
}

#[test]
fn the_other_crates_copy_is_met() {
    assert_eq!(slope!(other::cube, 3.0), 18.0);
}

#[instead_of(unsafe other::first::<T, N>, N = [2, 3], T = [f64])]
#[inactive]
fn first<T: Copy, const N: usize>(x: [T; N]) -> T {
    original(x)
}

#[test]
fn constants_are_listed_like_types() {
    assert_eq!(slope!(|x: f64| other::first([x; 2]) + other::first([x; 3]), 3.0), 0.0);
    assert_eq!(slope!(|x: f64| other::first([x; 4]), 3.0), 1.0);
}

#[instead_of(unsafe other::checked::<f64>)]
fn checked(x: f64) -> f64 {
    imitate(original(x), 5.0 * x)
}

#[test]
fn a_target_may_track_its_caller() {
    assert_eq!(slope!(other::checked::<f64>, 3.0), 5.0);
    assert_eq!(slope!(other::checked::<f32>, 3.0), 1.0);
}
