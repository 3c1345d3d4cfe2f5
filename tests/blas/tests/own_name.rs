//! A function that the program defines is its own, whatever it is called.

use std::hint::black_box;

use autodiff::grad;

#[link(name = "openblas")]
unsafe extern "C" {}

mod definition {
    #[unsafe(no_mangle)]
    #[inline(never)]
    extern "C" fn dasum_(_: &i32, x: &[f64; 2], _: &i32) -> f64 {
        x[0] * x[1]
    }
}

#[test]
fn its_body_is_differentiated_beside_the_librarys_routines() {
    // SAFETY: there are two entries.
    let f = |x: &[f64; 2]| unsafe {
        let (n, x) = (&black_box(2), x.as_ptr());
        blas_sys::dasum_(n, x, &1) + blas_sys::ddot_(n, x, &1, x, &1)
    };
    assert_eq!(grad(f, &[3.0, 5.0]), [11.0, 13.0]);
}
