//! Where the interpreter meets real memory and the library's runtime. It must not know the IR.
//!
//! Each thread has one region of memory, which its [`Heap`] divides. The global allocator serves
//! the runtime from there too. The runtime trusts its arguments, so wrong code can still crash it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::Once;

use autodiff::runtime::{Suspended, TABLE};
use autodiff_ir::Helper;

use crate::heap::{Allocation, Heap, Kind};
use crate::stop::{Outcome, Stop, fault};

const REGION_BYTES: u64 = 1 << 28;
/// As a float of either width it is finite, and far from any expected number.
const GARBAGE: u8 = 0x5a;

/// Runs function number n of [`TRAMPOLINES`] on its integer arguments.
pub type Callback<'a> = &'a dyn Fn(usize, [u64; 4]) -> Outcome<u64>;

thread_local! {
    static REGION: Cell<u64> = const { Cell::new(0) };
    static IS_IN_RUNTIME: Cell<bool> = const { Cell::new(false) };
    static CALLBACK: Cell<Option<Callback<'static>>> = const { Cell::new(None) };
    static HEAP: RefCell<Heap> = RefCell::default();
    /// The first fault that came up where nothing may unwind.
    static DEFERRED: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

/// Forgets all allocations of this thread's last run.
pub fn reset() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_IN_RUNTIME.get() {
                usual(info)
            }
        }));
    });
    autodiff::release_memory();
    if REGION.get() == 0 {
        REGION.set(vec![0u8; REGION_BYTES as usize].leak().as_mut_ptr().expose_provenance() as u64);
    }
    HEAP.set(Heap::new(REGION.get()..REGION.get() + REGION_BYTES));
    DEFERRED.set(None);
}

fn with_region<T>(range: Range<u64>, work: impl FnOnce(&mut [u8]) -> T) -> T {
    if range.is_empty() {
        return work(&mut []);
    }
    assert!(REGION.get() <= range.start && range.end <= REGION.get() + REGION_BYTES);
    let length = (range.end - range.start) as usize;
    // SAFETY: the region is this thread's and is never freed, and the runtime does not run meanwhile.
    work(unsafe { std::slice::from_raw_parts_mut(pointer(range.start as usize), length) })
}

pub fn check(address: u64, bytes: u64, is_write: bool) -> Outcome<()> {
    HEAP.with_borrow(|heap| heap.check(address, bytes, is_write))
}

pub fn read<T>(address: u64, bytes: u64, take: impl FnOnce(&[u8]) -> T) -> Outcome<T> {
    check(address, bytes, false)?;
    Ok(with_region(address..address + bytes, |memory| take(memory)))
}

pub fn write(address: u64, bytes: &[u8]) -> Outcome<()> {
    check(address, bytes.len() as u64, true).map(|()| initialise(address, bytes))
}

/// Writes to a new allocation, which may be constant.
pub fn initialise(address: u64, bytes: &[u8]) {
    with_region(address..address + bytes.len() as u64, |memory| memory.copy_from_slice(bytes));
}

fn spoil(allocation: Allocation) -> Allocation {
    with_region(allocation.start..allocation.gap().end, |memory| memory.fill(GARBAGE));
    allocation
}

pub fn allocate(bytes: u64, align: u64, kind: Kind) -> Option<u64> {
    Some(spoil(HEAP.with_borrow_mut(|heap| heap.allocate(bytes, align, kind))?).start)
}

pub fn free(address: u64, fits: impl Fn(&Allocation) -> bool) -> Outcome<Allocation> {
    HEAP.with_borrow_mut(|heap| heap.free(address, fits)).map(spoil)
}

pub fn take_from_c(address: u64) -> Option<Allocation> {
    HEAP.with_borrow_mut(|heap| heap.take_from_c(address))
}

/// The size of the allocation that starts at `address`, or zero.
pub fn size_at(address: u64) -> u64 {
    HEAP.with_borrow(|heap| {
        heap.all().iter().rfind(|it| it.start == address).map_or(0, |it| it.bytes)
    })
}

pub fn is_rusts(allocation: &Allocation, bytes: u64, align: u64) -> bool {
    matches!(allocation.kind, Kind::Rust { .. })
        && [allocation.bytes, allocation.align] == [bytes, align]
}

/// All allocations so far, unless the runtime wrote beside one or to one that was freed.
pub fn allocations() -> Outcome<Vec<Allocation>> {
    let all = HEAP.with_borrow(|heap| heap.all().to_vec());
    let is_intact = |it: &Allocation| {
        let unused = if it.is_live { it.gap() } else { it.start..it.gap().end };
        with_region(unused, |memory| memory.chunks(256).all(|it| *it == [GARBAGE; 256][..it.len()]))
    };
    if all.iter().all(is_intact) { Ok(all) } else { fault("the runtime wrote out of bounds") }
}

fn as_runtime<T>(is_in_runtime: bool, work: impl FnOnce() -> T) -> T {
    let before = IS_IN_RUNTIME.replace(is_in_runtime);
    let result = work();
    IS_IN_RUNTIME.set(before);
    result
}

fn defer(stop: Stop) {
    DEFERRED.with_borrow_mut(|first| _ = first.get_or_insert(stop));
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: a heap hands out each byte of its region once, with the alignment that was asked for. It
// is reset only when the runtime holds nothing.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !IS_IN_RUNTIME.get() {
            // SAFETY: the caller's promise.
            return unsafe { System.alloc(layout) };
        }
        let (bytes, align) = (layout.size() as u64, layout.align() as u64);
        let start = as_runtime(false, || allocate(bytes, align, Kind::Rust { by_runtime: true }));
        pointer(start.unwrap_or(0) as usize)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise, and new memory has the layout's size.
        unsafe {
            if !IS_IN_RUNTIME.get() {
                return System.alloc_zeroed(layout);
            }
            let memory = self.alloc(layout);
            memory.write_bytes(0, if memory.is_null() { 0 } else { layout.size() });
            memory
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        let address = memory.addr() as u64;
        if REGION.get() == 0 || address.wrapping_sub(REGION.get()) >= REGION_BYTES {
            // SAFETY: all that is not in the region came from there.
            return unsafe { System.dealloc(memory, layout) };
        }
        let fits = |it: &Allocation| is_rusts(it, layout.size() as u64, layout.align() as u64);
        as_runtime(false, || free(address, fits).map_or_else(defer, drop));
    }
}

/// Runs code of the runtime's, which may call back and may panic.
fn enter<T>(callback: Callback, work: impl FnOnce() -> T) -> Outcome<T> {
    // SAFETY: the reference is taken out again before this function returns.
    let outer =
        CALLBACK.replace(Some(unsafe { std::mem::transmute::<Callback, Callback>(callback) }));
    let result = as_runtime(true, || panic::catch_unwind(AssertUnwindSafe(work)));
    CALLBACK.set(outer);
    let result = result.map_err(|payload| match payload.downcast_ref::<Stop>() {
        Some(stop) => stop.clone(),
        None => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            Stop::Panic(text.or(payload.downcast_ref().copied()).unwrap_or_default().to_owned())
        }
    });
    DEFERRED.take().map_or(result, Err)
}

pub fn call_helper(helper: Helper, args: &[u64], callback: Callback) -> Outcome<u64> {
    // SAFETY: generated code passes these arguments, which is all that the runtime asks.
    enter(callback, || unsafe { TABLE.call(helper, args) })
}

/// Runs the reverse sweep that a split derivative has left in the zeros at `data`, or drops it.
pub fn resume(data: u64, runs: bool, callback: Callback) -> Outcome<()> {
    let bytes = size_of::<Option<Suspended>>() as u64;
    if read(data, bytes, |slot| slot.iter().all(|&byte| byte == 0))? {
        return if runs { fault("no reverse sweep is waiting") } else { Ok(()) };
    }
    // SAFETY: only `suspend` writes there, and all that the derivative was given still lasts.
    enter(callback, || unsafe {
        match &mut *pointer::<Option<Suspended>>(data as usize) {
            Some(suspended) if runs => suspended.reverse(),
            slot => *slot = None,
        }
    })
}

/// The runtime calls it with up to four integers or pointers, and reads at most one. The C ABIs of
/// 64-bit targets pass those in the same registers, however many there are.
extern "C-unwind" fn trampoline<const N: usize>(a: u64, b: u64, c: u64, d: u64) -> u64 {
    let callback = CALLBACK.get().expect("only the runtime calls a trampoline");
    IS_IN_RUNTIME.set(false);
    let result = match callback(N, [a, b, c, d]) {
        // A second panic would abort.
        Err(stop) if std::thread::panicking() => {
            defer(stop);
            Ok(0)
        }
        result => result.map_err(Box::new),
    };
    IS_IN_RUNTIME.set(true);
    result.unwrap_or_else(|stop| panic::resume_unwind(stop))
}

macro_rules! trampolines {
    ($($eight:literal)*) => {
        [$(
            trampoline::<{ $eight }>, trampoline::<{ $eight + 1 }>, trampoline::<{ $eight + 2 }>,
            trampoline::<{ $eight + 3 }>, trampoline::<{ $eight + 4 }>, trampoline::<{ $eight + 5 }>,
            trampoline::<{ $eight + 6 }>, trampoline::<{ $eight + 7 }>,
        )*]
    };
}

/// The addresses that interpreted functions can have.
pub static TRAMPOLINES: [extern "C-unwind" fn(u64, u64, u64, u64) -> u64; 64] =
    trampolines!(0 8 16 24 32 40 48 56);

// The markers that the runtime itself calls, as they are outside every derivative.

#[unsafe(export_name = "__autodiff_v1_detach_bytes__build_with_cargo_+enzyme")]
extern "C" fn detach_bytes(_: *mut u8, _: usize, _: u8, _: u8) {}

#[unsafe(export_name = "__autodiff_v1_width__build_with_cargo_+enzyme")]
extern "C" fn width(one: usize) -> usize {
    one
}

#[unsafe(export_name = "__autodiff_v1_choose__build_with_cargo_+enzyme")]
extern "C" fn choose(plain: *const (), _: usize, _: usize, _: usize, _: usize) -> *const () {
    plain
}
