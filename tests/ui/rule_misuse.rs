use autodiff::rule;

#[rule(Forward, Dual, Dual)]
fn unnamed(x: f64) -> f64 {
    x
}

#[rule(slope, Forward, 4, Dual, Dual)]
fn batched(x: f64) -> f64 {
    x
}

#[rule(slope, Forward, Dual, Dual)]
#[rule(other_slope, Forward, Dual, Dual)]
fn twice(x: f64) -> f64 {
    x
}

fn slope(_: f64, dx: f64, _: &f64) -> f64 {
    dx
}

#[rule(slope, Forward, Dual, Dual)]
const fn constant(x: f64) -> f64 {
    x
}

#[rule(slope, Forward, Const, Dual, Dual)]
fn counting(calls: &mut u32, x: f64) -> f64 {
    *calls += 1;
    x
}

#[rule(slope, Reverse, Duplicated, Active)]
unsafe fn pointer(x: *const f64) -> f64 {
    unsafe { *x }
}

#[rule(slope, Forward, Dual, Const)]
fn borrowing(x: &[f64]) -> &f64 {
    &x[0]
}

#[rule(slope, Forward, Dual, Dual)]
unsafe extern "C" {
    fn j0(x: f64) -> f64;
    fn j1(x: f64) -> f64;
}

#[rule(slope, Forward, Dual, Dual)]
pub struct Point;

fn main() {}
