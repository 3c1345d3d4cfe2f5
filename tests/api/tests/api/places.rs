//! Every place and form in which the attribute may stand.

use std::ops::Mul;

use autodiff::{Differentiable, autodiff};

#[derive(Debug, PartialEq, Differentiable)]
struct Spring {
    stiffness: f64,
}

/// Shares its name with an associated function, whose derivative must not pick it up.
fn potential(x: f64) -> f64 {
    -x
}

impl Spring {
    #[autodiff(d_energy, Reverse, Duplicated, Active, Active)]
    #[autodiff(force, Reverse, Const, Active, ActiveOnly)]
    #[autodiff(energy_along, Forward, Dual, Const, DualOnly)]
    fn energy(&self, x: f64) -> f64 {
        self.stiffness * x * x
    }

    #[autodiff(d_stiffen, Forward, Dual, Dual)]
    fn stiffen(&mut self, factor: f64) {
        self.stiffness *= factor;
    }

    #[autodiff(d_into_square, Reverse, Active, ActiveOnly)]
    fn into_square(mut self) -> f64 {
        self.stiffness *= self.stiffness;
        self.stiffness
    }

    #[autodiff(d_unbox, Reverse, Active, ActiveOnly)]
    #[expect(clippy::boxed_local)]
    fn unbox(self: Box<Self>) -> f64 {
        self.stiffness * 2.0
    }

    #[autodiff(d_new, Forward, Dual, DualOnly)]
    fn new(root: f64) -> Self {
        Self { stiffness: root * root }
    }

    #[autodiff(Self::d_potential, Reverse, Active, Active)]
    fn potential(x: f64) -> f64 {
        x * x
    }
}

#[test]
fn methods() {
    let mut spring = Spring { stiffness: 2.0 };
    let mut shadow = spring.zeroed();
    assert_eq!(spring.d_energy(&mut shadow, 3.0, 1.0), (18.0, 12.0));
    assert_eq!(shadow.stiffness, 9.0);
    assert_eq!(spring.force(3.0, -1.0), -12.0);
    assert_eq!(spring.energy_along(&Spring { stiffness: 1.0 }, 3.0), 9.0);

    spring.d_stiffen(&mut shadow, 3.0, 1.0);
    assert_eq!((spring.stiffness, shadow.stiffness), (6.0, 29.0));
    assert_eq!(spring.d_into_square(1.0).stiffness, 12.0);
    assert_eq!(Box::new(shadow).d_unbox(1.0).stiffness, 2.0);
}

#[test]
fn associated_functions() {
    assert_eq!(Spring::d_new(3.0, 1.0), Spring { stiffness: 6.0 });
    assert_eq!(Spring::d_potential(3.0, 1.0), (9.0, 6.0));
    assert_eq!(potential(3.0), -3.0);
}

trait Curve {
    fn height(&self, x: f64) -> f64;

    #[autodiff(slope, Reverse, Const, Active, ActiveOnly)]
    #[autodiff(sensitivity, Reverse, Duplicated, Const, ActiveOnly)]
    fn area(&self, x: f64) -> f64 {
        x * self.height(x)
    }
}

impl Curve for Spring {
    fn height(&self, x: f64) -> f64 {
        self.stiffness * x
    }
}

struct Triangle;

impl Curve for Triangle {
    fn height(&self, x: f64) -> f64 {
        x
    }

    fn area(&self, x: f64) -> f64 {
        x * self.height(x) / 2.0
    }
}

#[test]
fn default_methods_follow_overrides() {
    let spring = Spring { stiffness: 2.0 };
    let curves: [&dyn Curve; 2] = [&spring, &Triangle];
    assert_eq!(curves.map(|curve| curve.slope(3.0, 1.0)), [12.0, 3.0]);

    let mut shadow = spring.zeroed();
    spring.sensitivity(&mut shadow, 3.0, 1.0);
    assert_eq!(shadow.stiffness, 9.0);
}

#[autodiff(d_square, Reverse, Active, Active)]
fn square<T>(x: T) -> T
where
    T: Mul<Output = T> + Copy,
{
    x * x
}

#[autodiff(d_power, Forward, Dual, DualOnly)]
fn power<const N: i32>(x: f64) -> f64 {
    x.powi(N)
}

struct Pair<T>(T, T);

impl<T: Mul<Output = T> + Copy> Pair<T> {
    #[autodiff(d_scaled, Forward, Const, Dual, DualOnly)]
    fn scaled(&self, by: T) -> [T; 2] {
        [self.0 * by, self.1 * by]
    }
}

#[test]
fn generics() {
    assert_eq!(d_square(3.0_f64, 1.0), (9.0, 6.0));
    assert_eq!(d_square::<f32>(3.0, 1.0), (9.0, 6.0));
    assert_eq!(d_power::<3>(2.0, 1.0), 12.0);
    assert_eq!(Pair(2.0, 3.0).d_scaled(5.0, 1.0), [2.0, 3.0]);
}

#[autodiff(d_apply, Reverse, Const, Duplicated, Active)]
fn apply(map: impl Fn(f64) -> f64, x: &(impl AsRef<[f64]> + ?Sized)) -> f64 {
    x.as_ref().iter().map(|v| map(*v)).sum()
}

#[autodiff(d_visit, Forward, Const, Dual, Dual)]
fn visit(visitor: &mut dyn FnMut(f64) -> f64, x: f64) -> f64 {
    visitor(x) * x
}

#[test]
fn impl_trait_parameters() {
    let mut dx = vec![0.0; 2];
    assert_eq!(d_apply(|v| v * v, &vec![1.0, 2.0], &mut dx, 1.0), 5.0);
    assert_eq!(dx, [2.0, 4.0]);
}

#[test]
fn mutable_trait_object() {
    let mut calls = 0;
    let mut visitor = |x| {
        calls += 1;
        x + 1.0
    };
    assert_eq!(d_visit(&mut visitor, 3.0, 1.0), (12.0, 7.0));
    assert_eq!(calls, 1);
}

#[autodiff(d_patterns, Reverse, Active, Duplicated, Const, Active, ActiveOnly)]
fn patterns((a, b): (f64, f64), &[c, d]: &[f64; 2], _: u8, mut e: f64) -> f64 {
    e *= a;
    e + b * c * d
}

#[test]
fn parameters_that_are_patterns() {
    let mut shadow = [0.0; 2];
    assert_eq!(d_patterns((2.0, 3.0), &[4.0, 5.0], &mut shadow, 0, 6.0, 1.0), ((6.0, 20.0), 2.0));
    assert_eq!(shadow, [15.0, 12.0]);
}

#[autodiff(d_step, Forward, Dual, Const, Const, Dual, Const, Dual)]
#[autodiff(r#ref, Reverse, Active, Const, Const, Const, Const, ActiveOnly)]
fn step(x: f64, dx: f64, seed: f64, o: f64, step: f64) -> f64 {
    x * dx + seed + o * step
}

#[test]
fn names_do_not_collide() {
    assert_eq!(d_step(1.0, 1.0, 2.0, 3.0, 4.0, 1.0, 5.0), (25.0, 7.0));
    assert_eq!(r#ref(1.0, 2.0, 3.0, 4.0, 5.0, 10.0), 20.0);
}

#[autodiff(d_largest, Reverse, Duplicated, Const)]
fn largest(x: &[f64]) -> Option<&f64> {
    x.iter().max_by(|a, b| a.total_cmp(b))
}

#[autodiff(d_labelled, Forward, Dual, Const, Dual, Const)]
fn labelled<'a, 'b>(x: &'a [f64], label: &'b str, out: &'a mut f64) -> &'b str {
    *out = x[0] * x[1];
    label
}

#[test]
fn results_that_borrow() {
    assert_eq!(d_largest(&[1.0, 3.0, 2.0], &mut [0.0; 3]), Some(&3.0));
    let mut tangent = 0.0;
    assert_eq!(d_labelled(&[2.0, 3.0], &[1.0, 0.0], "area", &mut 0.0, &mut tangent), "area");
    assert_eq!(tangent, 3.0);
}

#[autodiff(d_unchecked, Reverse, Duplicated, Active)]
unsafe fn unchecked(x: &[f64]) -> f64 {
    unsafe { x.get_unchecked(0) * x.get_unchecked(1) }
}

#[autodiff(d_foreign_abi, Reverse, Active, Active)]
extern "C" fn foreign_abi(x: f64) -> f64 {
    x * x
}

#[autodiff(d_compile_time, Reverse, Active, Active)]
const fn compile_time(x: f64) -> f64 {
    x * x
}

#[test]
fn qualifiers() {
    let mut dx = [0.0; 2];
    assert_eq!(unsafe { d_unchecked(&[2.0, 3.0], &mut dx, 1.0) }, 6.0);
    assert_eq!(dx, [3.0, 2.0]);
    let pointer: fn(f64, f64) -> (f64, f64) = d_foreign_abi;
    assert_eq!(pointer(3.0, 1.0), (9.0, 6.0));
    assert_eq!(d_compile_time(3.0, 1.0), (const { compile_time(3.0) }, 6.0));
}

macro_rules! squares {
    ($visibility:vis $name:ident, $derivative:ident, $x:ident: $ty:ty => $result:ty, $mode:ident) => {
        #[autodiff($derivative, $mode, Duplicated, Active)]
        $visibility fn $name($x: $ty) -> $result {
            $x.iter().map(|v| v * v).sum()
        }
    };
}

mod generated {
    use autodiff::autodiff;

    squares!(pub single, d_single, x: &[f32] => f32, Reverse);
    squares!(pub(super) double, d_double, x: &[f64] => f64, Reverse);
}

#[test]
fn written_by_macro_rules() {
    let (mut single, mut double) = ([0.0], [0.0]);
    assert_eq!(generated::d_single(&[3.0], &mut single, 1.0), 9.0);
    assert_eq!(generated::d_double(&[4.0], &mut double, 1.0), 16.0);
    assert_eq!((single, double), ([6.0], [8.0]));
}

#[test]
fn nested_function() {
    #[autodiff(d_cube, Reverse, Active, Active)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
    assert_eq!(d_cube(2.0, 1.0), (8.0, 12.0));
}

#[autodiff(d_norm_fourth, Reverse, Duplicated, Active)]
fn norm_fourth(x: &[f64]) -> f64 {
    autodiff_api_tests::norm_squared(x).powi(2)
}

#[test]
fn across_crates() {
    let mut dx = [0.0; 2];
    assert_eq!(autodiff_api_tests::d_norm_squared(&[1.0, 2.0], &mut dx, 1.0), 5.0);
    assert_eq!(d_norm_fourth(&[1.0, 2.0], &mut dx, 1.0), 25.0);
    assert_eq!(dx, [22.0, 44.0]);
    assert_eq!(autodiff_api_tests::d_product([2.0, 3.0], [1.0, 0.0]), (6.0, 3.0));
}

#[autodiff(d_first, Reverse, Duplicated, Active)]
fn first<T: Differentiable + Copy>(x: &[T]) -> T {
    x[0]
}

#[test]
fn generic_function_that_states_the_bound_itself() {
    let mut dx = [[0.0; 2]];
    assert_eq!(d_first(&[[1.0, 2.0]], &mut dx, [3.0, 4.0]), [1.0, 2.0]);
    assert_eq!(dx, [[3.0, 4.0]]);
}
