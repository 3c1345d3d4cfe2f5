use autodiff::autodiff;

#[autodiff(df, Backward, Active, Active)]
fn f(x: f64) -> f64 {
    x
}

// The function survives a bad attribute.
fn main() {
    f(1.0);
}
