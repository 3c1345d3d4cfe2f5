use autodiff::autodiff;

#[autodiff(d_square, Reverse, Active, Active)]
fn square(x: f64) -> f64 {
    unsafe { std::arch::asm!("jmp {}", label { return x * x }) };
    x
}

fn main() {
    d_square(std::hint::black_box(1.5), 1.0);
}
