use autodiff::autodiff;

#[autodiff(d_double, Reverse, Active, Active)]
fn double(mut x: f64) -> f64 {
    unsafe { std::arch::asm!("addsd {0}, {0}", inout(xmm_reg) x) };
    x
}

fn main() {
    println!("{:?}", d_double(1.5, 1.0));
}
