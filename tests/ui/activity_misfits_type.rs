use autodiff::autodiff;

#[autodiff(d_reference, Reverse, Active, Active)]
fn reference(x: &f64) -> f64 {
    *x
}

#[autodiff(d_value, Reverse, Duplicated, Active)]
fn value(x: f64) -> f64 {
    x
}

#[autodiff(d_parameter, Reverse, ActiveOnly, Active)]
fn parameter(x: f64) -> f64 {
    x
}

#[autodiff(d_result, Reverse, Active, Duplicated)]
fn result(x: f64) -> f64 {
    x
}

#[autodiff(d_borrowed, Forward, Dual, Dual)]
fn borrowed(x: &f64) -> &f64 {
    x
}

#[autodiff(d_opaque, Reverse, Active, Active)]
fn opaque(x: f64) -> impl Copy {
    x
}

fn main() {}
