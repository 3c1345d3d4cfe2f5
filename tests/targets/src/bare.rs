//! What a program needs on a Cortex-M without a system. The emulator answers Linux's `exit`.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicUsize, Ordering};

const HEAP: usize = 1 << 22;
const PANIC: i32 = 101;

/// Hands out memory in order, and takes none back.
struct Heap {
    bytes: UnsafeCell<[u8; HEAP]>,
    used: AtomicUsize,
}

// SAFETY: each allocation has bytes of its own.
unsafe impl Sync for Heap {}

// SAFETY: an allocation is aligned, lies within the heap, and is never handed out again.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let room = layout.size() + layout.align();
        let used = self.used.fetch_add(room, Ordering::Relaxed);
        if used + room > HEAP {
            return core::ptr::null_mut();
        }
        let start = self.bytes.get().cast::<u8>().wrapping_add(used);
        start.wrapping_add(start.align_offset(layout.align()))
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: Heap = Heap { bytes: UnsafeCell::new([0; HEAP]), used: AtomicUsize::new(0) };

fn exit(status: i32) -> ! {
    // SAFETY: the call does not return.
    unsafe { core::arch::asm!("mov r7, #1", "svc 0", in("r0") status, options(noreturn)) }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(PANIC)
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    crate::main();
    exit(0)
}
