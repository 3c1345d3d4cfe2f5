//! needs: num-integer = "0.1"

use autodiff::autodiff;

#[autodiff(d_rough_root, Forward, Dual, Dual)]
fn rough_root(x: f64) -> f64 {
    f64::from_bits(num_integer::average_floor(x.to_bits(), 1.0_f64.to_bits()))
}

fn main() {
    d_rough_root(std::hint::black_box(1.5), 1.0);
}
