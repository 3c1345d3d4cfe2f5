//! Every place and form in which a rule may stand. Most rules are wrong on purpose, to be noticed.

use std::ops::Add;

use autodiff::{Differentiable, autodiff, check_gradient, grad, hessian, jvp, rule};

#[rule(bessel::forward, Forward, Const, Dual, Dual)]
#[rule(bessel::reverse, Reverse, Const, Active, Active)]
unsafe extern "C" {
    safe fn jn(n: i32, x: f64) -> f64;
}

mod bessel {
    use super::jn;

    pub fn forward(n: i32, x: f64, dx: f64, _: &f64) -> f64 {
        dx * (jn(n - 1, x) - jn(n + 1, x)) / 2.0
    }

    pub fn reverse(n: i32, x: f64, y: &f64, seed: f64) -> f64 {
        forward(n, x, seed, y)
    }
}

#[test]
fn function_of_the_c_library() {
    assert_eq!(check_gradient(|x: &f64| jn(2, x * x), &1.5), Ok(()));
    // Bessel's equation, at order 2 and x = 3.
    let (value, slope) = jvp(|x: &f64| jn(2, *x), &3.0, &1.0);
    let curvature = hessian(|x| jn(2, x[0]), &[3.0])[0][0];
    assert!((9.0 * curvature + 3.0 * slope + 5.0 * value).abs() < 1e-12);
}

#[autodiff(d_split, Forward, Dual, Dual, Dual)]
#[rule(split_forward, Forward, Dual, Dual, Dual)]
#[link(name = "m")]
unsafe extern "C" {
    /// Returns the fraction.
    #[link_name = "modf"]
    fn split(_: f64, whole: &mut f64) -> f64;
}

fn split_forward(_: f64, dx: f64, _: &mut f64, dwhole: &mut f64, _: &f64) -> f64 {
    *dwhole = 7.0;
    dx
}

#[test]
fn unsafe_foreign_function_that_writes() {
    let (mut whole, mut dwhole) = (0.0, 0.0);
    assert_eq!(unsafe { d_split(2.5, 3.0, &mut whole, &mut dwhole) }, (0.5, 3.0));
    assert_eq!((whole, dwhole), (2.0, 7.0));
}

#[test]
fn rule_in_another_crate() {
    let f = |x: &f64| x * autodiff_api_tests::quantise(*x);
    assert_eq!((grad(f, &2.5), jvp(f, &2.5, &1.0)), (4.5, (5.0, 4.5)));
}

#[derive(Clone, Debug, PartialEq, Differentiable)]
struct Spring {
    stiffness: f64,
    history: Vec<f32>,
}

fn spring(stiffness: f64) -> Spring {
    Spring { stiffness, history: vec![1.0] }
}

impl Spring {
    #[rule(Self::energy_reverse, Reverse, Duplicated, Active, Active)]
    #[rule(Self::energy_forward, Forward, Const, Dual, Dual)]
    fn energy(&self, x: f64) -> f64 {
        assert!(x >= 0.0, "{self:?} is compressed");
        self.stiffness * x
    }

    fn energy_reverse(&self, shadow: &mut Self, x: f64, _: &f64, seed: f64) -> f64 {
        shadow.stiffness += 10.0 * x * seed;
        100.0 * self.stiffness * seed
    }

    fn energy_forward(&self, _: f64, dx: f64, _: &f64) -> f64 {
        1000.0 * self.stiffness * dx
    }

    #[rule(Self::stiffen_either, Reverse, Duplicated)]
    #[rule(Self::stiffen_either, Forward, Dual)]
    fn stiffen(&mut self) {
        struct Factor(f64);
        impl Factor {
            fn get(&self) -> f64 {
                self.0
            }
        }
        assert_eq!(self.history.len(), self::spring(0.0).history.len());
        self.stiffness *= Factor(2.0).get();
    }

    fn stiffen_either(&mut self, shadow: &mut Self) {
        shadow.stiffness *= 20.0;
    }

    #[rule(Self::into_reverse, Reverse, Active, Active)]
    fn into_stiffness(mut self) -> f64 {
        self.stiffness += 1.0;
        self.stiffness
    }

    fn into_reverse(self, _: &f64, seed: f64) -> Self {
        Self { stiffness: 3.0 * seed, ..self.zeroed() }
    }

    #[rule(Self::rest_forward, Forward, Dual, Dual)]
    fn rest(x: f64) -> f64 {
        x
    }

    fn rest_forward(_: f64, dx: f64, _: &f64) -> f64 {
        5.0 * dx
    }
}

#[test]
fn methods() {
    let energy = |x: &[f64; 2]| spring(x[0]).energy(x[1]);
    assert_eq!(grad(energy, &[2.0, 3.0]), [30.0, 200.0]);
    assert_eq!(jvp(energy, &[2.0, 3.0], &[1.0, 1.0]), (6.0, 2000.0));

    let stiffened = |x: &f64| {
        let mut spring = spring(*x);
        spring.stiffen();
        spring.into_stiffness()
    };
    assert_eq!((grad(stiffened, &2.0), jvp(stiffened, &2.0, &1.0)), (60.0, (5.0, 20.0)));
    assert_eq!(jvp(|x: &f64| Spring::rest(*x), &2.0, &1.0), (2.0, 5.0));
}

trait Curve {
    fn height(&self, x: f64) -> f64;
}

impl Curve for Spring {
    #[rule(Self::energy_forward, Forward, Const, Dual, Dual)]
    fn height(&self, x: f64) -> f64 {
        x
    }
}

#[test]
fn method_of_a_trait_object() {
    let spring = spring(2.0);
    let curve: &dyn Curve = std::hint::black_box(&spring);
    assert_eq!(jvp(|x: &f64| curve.height(*x), &3.0, &1.0), (3.0, 2000.0));
}

trait Loss {
    fn energy(&self, x: f64) -> f64;
    fn stiffen(&mut self);
}

impl Loss for Spring {
    #[rule(loss_forward, Forward, Const, Dual, Dual)]
    #[rule(loss_reverse, Reverse, Duplicated, Active, Active)]
    fn energy(&self, x: f64) -> f64 {
        self.energy(x).powi(2)
    }

    #[rule(Self::stiffen_either, Forward, Dual)]
    fn stiffen(&mut self) {
        self.stiffness += 1.0;
    }
}

fn loss_forward(_: &Spring, _: f64, dx: f64, loss: &f64) -> f64 {
    loss * dx
}

fn loss_reverse(_: &Spring, _: &mut Spring, _: f64, loss: &f64, seed: f64) -> f64 {
    2.0 * loss * seed
}

#[test]
fn trait_method_that_an_inherent_one_hides() {
    let loss = |x: &f64| Loss::energy(&spring(2.0), *x);
    assert_eq!(jvp(loss, &3.0, &1.0), (36.0, 36.0));
    assert_eq!(autodiff::value_and_grad(loss, &3.0), (36.0, 72.0));

    // The rules read the result, so the outer derivative must meet them in turn.
    let (forward, reverse) = (|x: &f64| jvp(loss, x, &1.0).1, |x: &f64| grad(loss, x));
    assert_eq!((jvp(forward, &3.0, &1.0).1, grad(forward, &3.0)), (36.0, 72.0));
    assert_eq!((jvp(reverse, &3.0, &1.0).1, grad(reverse, &3.0)), (72.0, 144.0));

    let stiffened = |x: &f64| {
        let mut spring = spring(*x);
        Loss::stiffen(&mut spring);
        spring.stiffness
    };
    assert_eq!(jvp(stiffened, &2.0, &1.0), (3.0, 20.0));
}

#[rule(double_reverse::<T, N>, Reverse, Active, Const, Active)]
fn double<T, const N: usize>(x: T, label: &'static str) -> T
where
    T: Differentiable + Add<Output = T> + Copy + 'static,
{
    if label.len() == N {
        return x + x;
    }
    x
}

fn double_reverse<T: Add<Output = T> + Copy, const N: usize>(_: T, _: &str, _: &T, seed: T) -> T {
    (0..N).fold(seed, |sum, _| sum + seed)
}

#[rule(apply_forward, Forward, Const, Dual, Dual)]
fn apply(map: &impl Fn(f64) -> f64, x: f64) -> f64 {
    map(x)
}

fn apply_forward(map: &impl Fn(f64) -> f64, _: f64, dx: f64, _: &f64) -> f64 {
    map(dx)
}

#[test]
fn generics() {
    assert_eq!(autodiff::value_and_grad(|x: &f32| double::<_, 2>(*x, "ab"), &4.0), (8.0, 3.0));
    assert_eq!(jvp(|x: &f64| apply(&|v| v + 1.0, *x), &4.0, &1.0), (5.0, 2.0));
}

#[rule(step_reverse, Reverse, Active, Const, Duplicated, Active, Active)]
unsafe fn step((a, b): (f64, f64), _: u8, x: &[f64], mut step: f64) -> f64 {
    step *= unsafe { x.get_unchecked(0) };
    step + a + b
}

unsafe fn step_reverse(
    _: (f64, f64),
    flag: u8,
    _: &[f64],
    dx: &mut [f64],
    _: f64,
    _: &f64,
    seed: f64,
) -> ((f64, f64), f64) {
    dx[0] += 4.0 * seed;
    ((seed, 2.0 * seed), f64::from(flag) * seed)
}

#[test]
fn unsafe_function_with_patterns() {
    let f = |x: &[f64; 4]| unsafe { step((x[0], x[1]), 3, &x[3..], x[2]) };
    assert_eq!(autodiff::value_and_grad(f, &[1.0, 2.0, 3.0, 4.0]), (15.0, [1.0, 2.0, 3.0, 4.0]));
}

#[rule(lower_either, Forward, Dual, Const, Const)]
#[inline]
#[rule(lower_either, Reverse, Duplicated, Const, Const)]
fn lower<'a>(x: &'a mut [f64], floors: &'a [f64], map: impl Fn(f64) -> f64 + Copy + 'static) {
    let longer: &[f64] = if x.len() > floors.len() { x } else { floors };
    x[0] = map(x[0] - longer[1]);
}

fn lower_either(_: &mut [f64], shadow: &mut [f64], _: &[f64], map: impl Fn(f64) -> f64) {
    shadow[0] *= map(5.0);
}

#[test]
fn mutable_parameter_that_shares_its_lifetime() {
    let f = |x: &f64| {
        let mut values = [*x];
        lower(&mut values, &[0.0, 1.0], |v| 2.0 * v);
        values[0]
    };
    assert_eq!((jvp(f, &4.0, &1.0), grad(f, &4.0)), ((6.0, 10.0), 10.0));
}
