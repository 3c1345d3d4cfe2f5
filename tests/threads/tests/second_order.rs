//! Second derivatives through the function's own threads. Their build grows with all the destructors
//! of the program, so they have one to themselves.

#![cfg(feature = "full")]

use std::sync::Mutex;
use std::thread;

use autodiff::hvp;
// It links the sanitiser, when that is asked for.
use autodiff_thread_tests as _;

#[test]
fn threads_multiply_under_a_lock() {
    let f = |x: &[f64]| {
        let product = &Mutex::new(1.0);
        thread::scope(|scope| {
            for factor in x {
                scope.spawn(move || *product.lock().unwrap() *= factor * factor);
            }
        });
        *product.lock().unwrap()
    };
    for _ in 0..200 {
        assert_eq!(hvp(f, &[2.0, 3.0][..], &[1.0, 0.0][..]), [18.0, 24.0]);
    }
}
