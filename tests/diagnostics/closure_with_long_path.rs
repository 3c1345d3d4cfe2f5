use std::hint::black_box;

fn double(mut x: f64) -> f64 {
    unsafe { std::arch::asm!("addsd {0}, {0}", inout(xmm_reg) x) };
    x
}

macro_rules! chain {
    ($last:ident) => {};
    ($caller:ident $callee:ident $($rest:ident)*) => {
        fn $caller(x: f64) -> f64 {
            $callee(x).sin()
        }
        chain!($callee $($rest)*);
    };
}

chain!(a b c d e f g h double);

fn main() {
    autodiff::grad(|x: &f64| a(*x), &black_box(1.5));
}
