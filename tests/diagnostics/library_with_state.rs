//! One C function is handed an active value, and another gives a float that could be made from it.

use autodiff::autodiff;

unsafe extern "C" {
    fn gcvt(x: f64, digits: i32, text: *mut u8) -> *mut u8;
    fn drand48() -> f64;
}

#[autodiff(df, Reverse, Active, Active)]
fn f(x: f64) -> f64 {
    let mut text = [0; 32];
    unsafe { gcvt(x, 3, text.as_mut_ptr()) };
    x * x + unsafe { drand48() }
}

fn main() {
    assert_eq!(df(3.0, 1.0).1, 6.0);
}
