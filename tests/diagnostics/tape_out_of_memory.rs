use std::alloc::{GlobalAlloc, Layout, System};

use autodiff::autodiff;

struct Frugal;

unsafe impl GlobalAlloc for Frugal {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > 1 << 20 { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Frugal = Frugal;

#[autodiff(d_orbit, Reverse, Active, Active)]
fn orbit(mut x: f64) -> f64 {
    while x > 1e-3 {
        x = x.sin();
    }
    x
}

fn main() {
    d_orbit(std::hint::black_box(1.5), 1.0);
}
