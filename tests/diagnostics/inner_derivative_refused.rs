use autodiff::autodiff;

#[autodiff(d_double, Forward, Dual, Dual)]
fn double(mut x: f64) -> f64 {
    unsafe { std::arch::asm!("addsd {0}, {0}", inout(xmm_reg) x) };
    x
}

#[autodiff(d_slope, Reverse, Active, Active)]
fn slope(x: f64) -> f64 {
    d_double(x, 1.0).1
}

fn main() {
    d_slope(std::hint::black_box(1.5), 1.0);
}
