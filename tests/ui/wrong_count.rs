use autodiff::autodiff;

#[autodiff(d_too_few, Reverse, Active, Active)]
fn too_few(x: f64, y: f64) -> f64 {
    x * y
}

#[autodiff(d_too_many, Forward, Dual, Dual, Const)]
fn too_many(x: f64) -> f64 {
    x
}

#[autodiff(d_no_result, Reverse, Duplicated, Active)]
fn no_result(x: &mut f64) {
    *x *= 2.0;
}

fn main() {}
