use autodiff::autodiff;

#[autodiff(d_regress, Forward, Dual, Dual)]
fn regress(x: f64) -> f64 {
    if x < 1.0 { x * x } else { d_regress(x / 2.0, 1.0).1 }
}

fn main() {
    println!("{:?}", d_regress(std::hint::black_box(3.0), 1.0));
}
