use autodiff::rule;

#[rule(without_result, Reverse, Duplicated, Active, Active)]
fn scaled(x: &[f64], by: f64) -> f64 {
    x[0] * by
}

fn without_result(x: &[f64], dx: &mut [f64], by: f64, seed: f64) -> f64 {
    dx[0] += by * seed;
    x[0] * seed
}

#[rule(with_value, Forward, Dual, Dual)]
fn double(x: f64) -> f64 {
    2.0 * x
}

fn with_value(_: f64, dx: f64, y: &f64) -> (f64, f64) {
    (*y, 2.0 * dx)
}

#[rule(unchecked, Forward, Dual, Dual)]
fn safe(x: f64) -> f64 {
    x
}

unsafe fn unchecked(_: f64, dx: f64, _: &f64) -> f64 {
    dx
}

fn main() {}
