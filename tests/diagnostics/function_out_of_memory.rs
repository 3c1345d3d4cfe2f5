use std::hint::black_box;

use autodiff::autodiff;

#[autodiff(d_spread, Forward, Dual, Dual)]
fn spread(x: f64) -> f64 {
    black_box(vec![x; black_box(1 << 58)]).iter().sum()
}

fn main() {
    d_spread(black_box(1.5), 1.0);
}
