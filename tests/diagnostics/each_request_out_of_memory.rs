//! Turns down each of a derivative's requests for memory in turn. None may abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::hint::black_box;
use std::panic;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use autodiff::autodiff;

/// Counts down to the one request that fails.
struct Fickle(AtomicIsize);

unsafe impl GlobalAlloc for Fickle {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let fails = self.0.fetch_sub(1, Relaxed) == 0;
        if fails { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Fickle = Fickle(AtomicIsize::new(-1));

thread_local!(static TABLE: [Cell<f64>; 4096] = const { [const { Cell::new(0.0) }; 4096] });

/// The shadows of a thread-local lie in pages.
#[autodiff(d_paged, Forward, Dual, Dual)]
fn paged(x: f64) -> f64 {
    TABLE.with(|table| {
        table.iter().for_each(|cell| cell.set(x));
        black_box(table).iter().map(Cell::get).sum()
    })
}

/// The runtime remembers what the middle values of a blend are made of.
#[autodiff(d_blended, Forward, Dual, Dual)]
fn blended(x: f64) -> f64 {
    let (a, b) = ((x * x).to_bits(), (0.3 * x).to_bits());
    f64::from_bits(black_box(a ^ b) & black_box(u64::MAX) ^ b)
}

fn exhaust(name: &str, derivative: fn(f64, f64) -> (f64, f64), slope: f64) {
    let mut messages = BTreeSet::new();
    for request in 0.. {
        autodiff::release_memory();
        ALLOCATOR.0.store(request, Relaxed);
        let outcome = panic::catch_unwind(|| derivative(black_box(1.5), 1.0));
        let was_enough = ALLOCATOR.0.swap(-1, Relaxed) >= 0;
        match outcome.map_err(|payload| payload.downcast::<String>().unwrap()) {
            Ok((_, tangent)) => assert_eq!(tangent, slope),
            Err(message) => drop(messages.insert(message.split(':').next().unwrap().to_owned())),
        }
        if was_enough {
            break;
        }
    }
    messages.iter().for_each(|message| eprintln!("{name}: {message}"));
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    exhaust("paged", d_paged, 4096.0);
    exhaust("blended", d_blended, 3.0);
    eprintln!("nothing aborted");
}
