use autodiff::autodiff;

#[autodiff(d_zero, Forward, 0, Dual, Dual)]
fn zero(x: f64) -> f64 {
    x
}

#[autodiff(d_batch, Forward, 4, Dual, Dual)]
fn batch(x: f64) -> f64 {
    x
}

#[autodiff(d_lanes, Forward, Dualv, Dual)]
fn lanes(x: &[f64]) -> f64 {
    x[0]
}

fn main() {}
