use std::ffi::{c_char, c_void};

use autodiff::autodiff;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> extern "C" fn(f64) -> f64;
}

#[autodiff(d_apply, Forward, Const, Dual, Dual)]
fn apply(f: extern "C" fn(f64) -> f64, x: f64) -> f64 {
    f(x)
}

fn main() {
    let loaded = unsafe { dlsym(dlopen(c"libm.so.6".as_ptr(), 1), c"significand".as_ptr()) };
    d_apply(loaded, 3.0, 1.0);
}
