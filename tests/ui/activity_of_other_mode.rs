use autodiff::autodiff;

#[autodiff(df, Reverse, Dual, Active)]
fn f(x: f64) -> f64 {
    x
}

#[autodiff(dg, Forward, Dual, Active)]
fn g(x: f64) -> f64 {
    x
}

fn main() {}
