//! The suite builds this without clang, and reads the error.

unsafe extern "C" {
    safe fn damped(x: f64) -> f64;
}

fn main() {
    assert_eq!(autodiff::grad(|x: &f64| damped(*x), &0.0), -1.0);
}
