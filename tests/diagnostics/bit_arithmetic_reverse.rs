use autodiff::autodiff;

#[autodiff(d_rough_root, Reverse, Active, Active)]
fn rough_root(x: f64) -> f64 {
    f64::from_bits((x.to_bits() >> 1) + (1023 << 51))
}

fn main() {
    println!("{:?}", d_rough_root(std::hint::black_box(1.5), 1.0));
}
