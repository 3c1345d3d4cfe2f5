//! glam's types, padded and not.

use autodiff::{grad, jvp};

use super::this::{DQuat, Vec3A};

#[test]
fn vectors_and_quaternions() {
    let f = |(v, q): &(Vec3A, DQuat)| f64::from(v.length_squared()) * q.w;
    let x = (Vec3A::new(1.0, 2.0, 3.0), DQuat::from_xyzw(0.0, 0.0, 0.0, 2.0));
    assert_eq!(grad(f, &x), (4.0 * x.0, DQuat::from_xyzw(0.0, 0.0, 0.0, 14.0)));
    assert_eq!(jvp(f, &x, &x), (28.0, 84.0));
}
