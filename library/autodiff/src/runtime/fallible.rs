//! Boxes and vectors for a derivative's own use, which panic for want of memory where std's abort.

use alloc::alloc::{Layout, alloc, alloc_zeroed};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ptr::NonNull;

use super::out_of_memory;
use crate::markers::call_chosen;

/// Room for `count` items of the derivative's `what`.
#[inline]
fn allocate<T>(count: usize, what: &str) -> *mut T {
    allocate_by(alloc, count, what)
}

#[inline(always)]
fn allocate_by<T>(alloc: unsafe fn(Layout) -> *mut u8, count: usize, what: &str) -> *mut T {
    let Ok(layout) = Layout::array::<T>(count) else { out_of_memory(what, usize::MAX) };
    if layout.size() == 0 {
        return NonNull::dangling().as_ptr();
    }
    // SAFETY: the size is not zero.
    let memory = unsafe { alloc(layout) };
    if memory.is_null() {
        out_of_memory(what, layout.size());
    }
    memory.cast()
}

#[inline]
fn new_box<T>(value: T, what: &str) -> Box<T> {
    let memory = allocate::<T>(1, what);
    // SAFETY: the memory is new, and has the layout that a box would give it.
    unsafe {
        memory.write(value);
        Box::from_raw(memory)
    }
}

#[inline]
pub fn boxed<T>(record: T) -> Box<T> {
    new_box(record, "tape")
}

#[inline]
pub fn boxed_shadow<T>(shadow: T) -> Box<T> {
    new_box(shadow, "shadows")
}

#[inline]
pub fn push<T>(records: &mut Vec<T>, record: T) {
    if records.try_reserve(1).is_err() {
        out_of_memory("tape", size_of_val(&records[..]).max(size_of::<T>()).saturating_mul(2));
    }
    records.push(record);
}

/// `push`, for a sparsity pattern or what is made from one.
#[inline]
pub fn note<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        grow(items, 1);
    }
    items.push(item);
}

/// `extend_from_slice`, likewise.
#[inline]
pub fn note_all<T: Copy>(items: &mut Vec<T>, more: &[T]) {
    if more.len() > items.capacity() - items.len() {
        grow(items, more.len());
    }
    items.extend_from_slice(more);
}

#[cold]
fn grow<T>(items: &mut Vec<T>, more: usize) {
    if items.try_reserve(more).is_err() {
        out_of_memory("pattern", items.len().saturating_add(more).saturating_mul(size_of::<T>()));
    }
    prefer_huge_pages(items);
}

/// `collect`, likewise.
pub fn listed<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let items = items.into_iter();
    let mut list = Vec::new();
    grow(&mut list, items.size_hint().0);
    items.for_each(|item| note(&mut list, item));
    list
}

/// `vec![item; count]`, likewise.
pub fn table<T: Copy>(count: usize, item: T) -> Vec<T> {
    let mut items = Vec::new();
    grow(&mut items, count);
    items.resize(count, item);
    items
}

#[inline]
fn with_room<T>(count: usize, what: &str) -> Vec<T> {
    // SAFETY: the memory has the layout that a vector would give it.
    unsafe { Vec::from_raw_parts(allocate::<T>(count, what), 0, count) }
}

/// `Vec::with_capacity`, for what a rule keeps or works in.
#[inline]
pub fn reserved<T>(count: usize) -> Vec<T> {
    with_room(count, "tape")
}

/// `vec![item; count]`, for a table of shadows.
pub fn filled<T: Copy>(count: usize, item: T) -> Vec<T> {
    let mut items = with_room(count, "shadows");
    items.resize(count, item);
    items
}

/// `vec![0.0; count]`, for a whole matrix of derivatives or its directions.
pub fn zeros(count: usize) -> Vec<f64> {
    let memory = allocate_by(alloc_zeroed, count, "shadows");
    // SAFETY: the memory has the layout that a vector would give it, and zero bytes are a float.
    let floats = unsafe { Vec::from_raw_parts(memory, count, count) };
    prefer_huge_pages(&floats);
    floats
}

/// `Vec::with_capacity`, likewise.
pub fn room(count: usize) -> Vec<f64> {
    let floats = with_room(count, "shadows");
    prefer_huge_pages(&floats);
    floats
}

/// For a vector that will be filled. An allocator takes a large one from the system each time, and in small
/// pages that can take longer than the derivative.
fn prefer_huge_pages<T>(items: &Vec<T>) {
    let bytes = items.capacity() * size_of::<T>();
    if bytes >= 1 << 24 {
        // An enclosing derivative must not see its floats go to the system.
        let nothing: fn(_) = |_| {};
        call_chosen((items.as_ptr().addr(), bytes), advise, [nothing; 2], [nothing; 2]);
    }
}

#[cfg(all(feature = "std", target_os = "linux"))]
fn advise((start, bytes): (usize, usize)) {
    unsafe extern "C" {
        fn madvise(start: *mut u8, bytes: usize, advice: i32) -> i32;
    }
    const MADV_HUGEPAGE: i32 = 14;

    let before = start % (1 << 12);
    let page = core::ptr::without_provenance_mut(start - before);
    // SAFETY: this advice changes no byte, and does no harm if it is turned down.
    unsafe { madvise(page, before + bytes, MADV_HUGEPAGE) };
}

#[cfg(not(all(feature = "std", target_os = "linux")))]
fn advise(_: (usize, usize)) {}

/// What `shadow_of` gives for each item.
#[inline]
pub fn shadows<T>(items: &[T], shadow_of: impl Fn(&T) -> T) -> Vec<T> {
    let memory = allocate::<T>(items.len(), "shadows");
    // SAFETY: the memory has the layout that a vector would give it, and each item is written before
    // it is counted.
    unsafe {
        let mut shadows = Vec::from_raw_parts(memory, 0, items.len());
        for (index, item) in items.iter().enumerate() {
            shadows.as_mut_ptr().add(index).write(shadow_of(item));
            shadows.set_len(index + 1);
        }
        shadows
    }
}
