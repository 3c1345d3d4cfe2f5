use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use autodiff::autodiff;

/// Has room for one large block: the function's own vector, but not its shadow.
struct Frugal(AtomicBool);

unsafe impl GlobalAlloc for Frugal {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let is_full = layout.size() > 1 << 20 && self.0.swap(true, Relaxed);
        if is_full { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Frugal = Frugal(AtomicBool::new(false));

#[autodiff(d_spread, Forward, Dual, Dual)]
fn spread(x: f64) -> f64 {
    black_box(vec![x; 1 << 18]).iter().sum()
}

fn main() {
    d_spread(black_box(1.5), 1.0);
}
