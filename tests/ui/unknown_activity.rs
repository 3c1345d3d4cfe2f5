use autodiff::autodiff;

#[autodiff(df, Reverse, Activ, Active)]
fn f(x: f64) -> f64 {
    x
}

#[autodiff(dg, Forward, Dual, dual)]
fn g(x: f64) -> f64 {
    x
}

fn main() {}
