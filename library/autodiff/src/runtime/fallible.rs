//! Boxes and vectors for a derivative's own use, which panic for want of memory where std's abort.

use alloc::alloc::{Layout, alloc};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ptr::NonNull;

use super::out_of_memory;

/// Room for `count` items of the derivative's `what`.
#[inline]
fn allocate<T>(count: usize, what: &str) -> *mut T {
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

/// `Vec::with_capacity`, for what a rule keeps or works in.
#[inline]
pub fn reserved<T>(count: usize) -> Vec<T> {
    // SAFETY: the memory has the layout that a vector would give it.
    unsafe { Vec::from_raw_parts(allocate::<T>(count, "tape"), 0, count) }
}

/// `vec![item; count]`, for a table of shadows.
pub fn filled<T: Copy>(count: usize, item: T) -> Vec<T> {
    // SAFETY: the memory has the layout that a vector would give it.
    let mut items = unsafe { Vec::from_raw_parts(allocate::<T>(count, "shadows"), 0, count) };
    items.resize(count, item);
    items
}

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
