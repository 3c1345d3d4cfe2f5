//! Turns down each large request of the functions that give whole matrices, in turn. None may abort.
//!
//! It is a program of its own, for its allocator, and is slow to optimise.

#![cfg(debug_assertions)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{self, RefUnwindSafe};

use autodiff::{
    check_gradient, hessian, hessian_sparsity, jacobian, sparse_hessian, sparse_jacobian, sparsity,
};

const SIZE: usize = 100;
const X: &[f64] = &[2.0; SIZE];

thread_local! {
    /// Counts down to the one request that fails, among those that are as large as the point.
    static LEFT: Cell<isize> = const { Cell::new(-1) };
}

struct Fickle;

unsafe impl GlobalAlloc for Fickle {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let fails = layout.size() >= size_of_val(X) && LEFT.replace(LEFT.get() - 1) == 0;
        if fails { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Fickle = Fickle;

fn energy(x: &[f64]) -> f64 {
    x.windows(2).map(|pair| pair[0] * pair[1] * pair[1]).sum()
}

fn short(x: &[f64]) -> Vec<f64> {
    vec![energy(x), x[1]]
}

#[track_caller]
fn exhaust(expected: f64, work: impl Fn() -> f64 + RefUnwindSafe) {
    for request in 0.. {
        autodiff::release_memory();
        LEFT.set(request);
        let outcome = panic::catch_unwind(&work);
        let was_enough = LEFT.replace(-1) >= 0;
        match outcome.map_err(|payload| payload.downcast::<String>().unwrap()) {
            Ok(found) => assert!(found == expected && was_enough && request > 0),
            Err(message) => assert!(message.starts_with("out of memory for the derivative's ")),
        }
        if was_enough {
            break;
        }
    }
}

#[test]
fn no_request_aborts() {
    let usual = panic::take_hook();
    // A backtrace for each would take most of the time.
    panic::set_hook(Box::new(move |info| {
        if !info.payload_as_str().is_some_and(|it| it.starts_with("out of memory")) {
            usual(info);
        }
    }));
    exhaust(4.0, || jacobian(short, X)[0][0]);
    exhaust(4.0, || hessian(energy, X)[0][1]);
    exhaust(1.0, || check_gradient(|x: &[f64]| x[0], X).is_ok().into());
    exhaust(4.0, || sparse_jacobian(short, X, &sparsity(short, X)).get(0, 0));
    exhaust(4.0, || sparse_hessian(energy, X, &hessian_sparsity(energy, X)).get(0, 1));
}
