//! Smooth functions that their crates compute by cases, at and around those cases.
//!
//! Each case is a function of `x`, and is at its special point when `x` is zero.

use autodiff::{hvp, jvp, value_and_grad};

const U: [f64; 4] = [0.7, -0.4, 0.5, 0.3];
const V: [f64; 4] = [-0.2, 0.6, 0.9, -0.8];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// One number that depends on each entry in its own way.
fn blend<T: Into<f64>>(entries: impl IntoIterator<Item = T>) -> f64 {
    entries.into_iter().fold(0.0, |sum, entry| entry.into() - 0.8 * sum)
}

/// Along `U`, and along `U` and `V`. The steps are long, so they keep clear of the special point.
fn differences(f: impl Fn(&[f64; 4]) -> f64, x: [f64; 4]) -> [f64; 2] {
    let at = |u: f64, v: f64| f(&std::array::from_fn(|i| x[i] + u * U[i] + v * V[i]));
    let first = |h| (at(h, 0.0) - at(-h, 0.0)) / (2.0 * h);
    let second = |h| (at(h, h) - at(h, -h) - at(-h, h) + at(-h, -h)) / (4.0 * h * h);
    let limit = |of: &dyn Fn(f64) -> f64| 1.5 * of(0.01) - 0.6 * of(0.02) + 0.1 * of(0.03);
    [limit(&first), limit(&second)]
}

/// Compares the derivatives of each case of `f` with differences of the same case of `exact`.
fn check(
    cases: &[&str],
    f: impl Fn(usize, &[f64; 4]) -> f64,
    exact: impl Fn(usize, &[f64; 4]) -> f64,
    tolerance: f64,
) {
    let mut faults = String::new();
    for (case, name) in cases.iter().enumerate() {
        for distance in [0.0, 1e-17, 1e-9, 1e-6, 1e-3, 0.025, 0.07, 0.3] {
            let x = [0.5, 0.8, -0.3, 0.4].map(|it| it * distance);
            let f = |x: &[f64; 4]| f(case, x);
            let ((value, gradient), (again, tangent)) = (value_and_grad(f, &x), jvp(f, &x, &U));
            let found = [dot(&gradient, &U), tangent, dot(&hvp(f, &x, &V), &U)];
            let [first, second] = differences(|x| exact(case, x), x);
            let expected = [first, first, second];
            let agree =
                |i: usize| (found[i] - expected[i]).abs() < tolerance * expected[i].abs().max(1.0);
            // Where the crate's own value is NaN, there is nothing to compare.
            let own = f(&x);
            if !own.is_nan() && ([value, again] != [own; 2] || !(0..3).all(agree)) {
                faults +=
                    &format!("{name} at {distance:e}: {value} {found:?}, not {own} {expected:?}\n");
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

/// The cases' texts, and one function that runs any of them, so that it is differentiated once.
macro_rules! cases {
    ($real:ty, |$x:pat_param| { $(let $name:pat = $value:expr;)* [$($case:expr,)*] }) => {{
        let function = |case: usize, x: &[f64; 4]| {
            let $x = x.map(|it| it as $real);
            $(let $name = $value;)*
            let mut places = 0..;
            $(if places.next() == Some(case) {
                return blend($case);
            })*
            unreachable!()
        };
        (&[$(stringify!($case)),*], function)
    }};
}

#[test]
fn nalgebra_rotations() {
    use nalgebra::{
        Isometry3, Matrix2, Quaternion, Rotation2, Rotation3, UnitDualQuaternion, UnitQuaternion,
        Vector3,
    };

    let (names, f) = cases!(f64, |[a, b, c, d]| {
        let (v, t) = (Vector3::new(a, b, c), 0.3 + d);
        let (q, r) = (UnitQuaternion::new(v), Rotation3::new(v));
        let (axis, start) = (Vector3::z(), UnitQuaternion::from_euler_angles(0.3, -0.5, 1.0));
        let quaternion = |q: Quaternion<f64>| q.coords.data.0[0];
        let matrix = |r: Rotation3<f64>| r.into_inner().data.0.into_iter().flatten();
        let screw = |shift, turn| UnitDualQuaternion::from(Isometry3::from_parts(shift, turn));
        let near = r.matrix() + v * axis.transpose();
        [
            quaternion(*q),
            q.scaled_axis().data.0[0],
            UnitQuaternion::new_unchecked(-*q).scaled_axis().data.0[0],
            [q.angle().powi(2), r.angle().powi(2), start.angle_to(&(q * start)).powi(2)],
            quaternion(q.ln()),
            quaternion(*q.powf(t)),
            quaternion(*start.slerp(&(q * start), t)),
            quaternion(*UnitQuaternion::scaled_rotation_between(&axis, &(axis + v), t).unwrap()),
            quaternion(Quaternion::from_parts(2.0 + d, v).ln()),
            quaternion(Quaternion::from_parts(t, v).sin() + Quaternion::from_parts(t, v).cos()),
            matrix(r),
            r.scaled_axis().data.0[0],
            matrix(r.powf(t)),
            matrix(Rotation3::from_axis_angle(&nalgebra::Unit::new_normalize(axis + v), d)),
            matrix(Rotation3::scaled_rotation_between(&axis, &(axis + v), t).unwrap()),
            matrix(Rotation3::from_matrix(&near)),
            matrix(Rotation3::from_matrix_eps(&near, 1e-13, 200, Rotation3::identity())),
            [Rotation2::from_matrix(&Matrix2::new(1.0 + a, b, c, 1.0 + d)).angle()],
            {
                let end = screw((v + Vector3::new(1.0, 2.0, d)).into(), q * start);
                let between = screw(axis.into(), start).sclerp(&end, t);
                quaternion(between.real + between.dual)
            },
        ]
    });
    check(names, f, f, 1e-6);
}

#[test]
fn glam_rotations() {
    macro_rules! rotations {
        ($real:ty, $quat:ident, $vec2:ident, $vec3:ident, $wide:ident) => {
            cases!($real, |[a, b, c, d]| {
                let (v, t) = (glam::$vec3::new(a, b, c), 0.3 + d);
                let (flat, right) = (glam::$vec2::new(1.0 + a, b), glam::$vec2::X);
                let (up, wide) = (glam::$vec3::Z, glam::$wide::new(a, b, 2.0 + c));
                let q = glam::$quat::from_scaled_axis(v);
                let start = glam::$quat::from_rotation_y(0.8);
                [
                    q.to_array(),
                    q.to_scaled_axis().to_array(),
                    [start.angle_between(q * start).powi(2)],
                    start.slerp(-(q * start), t).to_array(),
                    start.slerp_long(q * start, t).to_array(),
                    start.rotate_towards(q * start, 1.0).to_array(),
                    glam::$quat::from_rotation_arc(up, (up + v).normalize()).to_array(),
                    glam::$quat::from_rotation_arc_2d(right, flat.normalize()).to_array(),
                    glam::$wide::Z.slerp(wide, t).to_array(),
                    glam::$wide::Z.rotate_towards(wide, 1.0).to_array(),
                    [right.angle_to(flat)],
                    right.rotate_towards(flat, 1.0).to_array(),
                ]
            })
        };
    }
    let (names, double) = rotations!(f64, DQuat, DVec2, DVec3, DVec3);
    check(names, double, double, 1e-6);
    check(names, rotations!(f32, Quat, Vec2, Vec3, Vec3A).1, double, 1e-3);
}

#[test]
fn complex_functions_on_the_axes() {
    macro_rules! functions {
        ($real:ty) => {
            cases!($real, |[a, b, c, d]| {
                let z = |re: $real, im: $real| num_complex::Complex::new(re + a, im + b);
                let w = num_complex::Complex::new(c, d);
                let parts = |z: num_complex::Complex<$real>| [z.re, z.im];
                [
                    parts(z(2.0, 0.0).sqrt() + z(0.0, -3.0).sqrt()),
                    parts(z(2.0, 0.0).cbrt() + z(0.0, 3.0).cbrt()),
                    parts(z(2.0, 1.0).powf(c)),
                    parts(z(2.0, 1.0).powc(w)),
                    parts(z(0.0, 0.0).powf(2.0) + z(0.0, 0.0).powc(1.0.into())),
                    parts(z(0.0, 0.0).exp() + z(0.0, 2.0).ln()),
                    parts(z(0.0, 0.0).asin() + z(0.5, 0.0).acos() + z(0.0, 0.0).atan()),
                    parts(z(0.0, 0.0).asinh() + z(2.0, 0.0).acosh() + z(0.0, 0.0).atanh()),
                ]
            })
        };
    }
    let (names, double) = functions!(f64);
    check(names, double, double, 1e-6);
    check(names, functions!(f32).1, double, 1e-3);
}

#[test]
fn a_root_on_the_branch_cut_has_the_slope_of_its_side() {
    for side in [1.0, -1.0] {
        let root = |im: &f64| num_complex::Complex::new(-4.0, *im).sqrt().re;
        assert!((value_and_grad(root, &(0.0 * side)).1 - 0.25 * side).abs() < 1e-15);
    }
}

#[test]
fn statrs_functions() {
    use statrs::distribution::{ContinuousCDF, Normal};
    use statrs::function::{beta, erf, gamma};

    let (names, f) = cases!(f64, |[a, b, c, _]| {
        let normal = Normal::new(a, 1.0 + b).unwrap();
        [
            [erf::erf(a), erf::erfc(b)],
            [erf::erf_inv(a), erf::erfc_inv(1.0 + b)],
            [gamma::gamma(1.0 + a), gamma::gamma(-1.5 + b), gamma::ln_gamma(0.5 + c)],
            [normal.cdf(c), normal.inverse_cdf(0.5 + c)],
            [gamma::gamma_lr(1.0 + a, 1.5 + b), gamma::gamma_ur(3.0 + a, 4.0 + b)],
            [beta::beta_reg(1.5 + a, 2.0 + b, 0.3 + c), beta::beta_reg(1.0 + a, 0.7 + b, 0.6 + c)],
        ]
    });
    check(names, f, f, 1e-6);
}

#[test]
fn a_pole_keeps_the_value_of_the_crate() {
    let gamma = |x: &f64| statrs::function::gamma::gamma(*x);
    assert_eq!(value_and_grad(gamma, &-1.0), (gamma(&-1.0), f64::INFINITY));
}
