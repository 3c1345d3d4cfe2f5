// Tasks in the form that the engine knows: numbered, and with all their results in one array.

use std::alloc::{alloc, alloc_zeroed, dealloc, handle_alloc_error, Layout};
use std::mem::{align_of, needs_drop, size_of};

use super::place::{threads, Visit, POOL};
use crate::__autodiff::threads::run_tasks;

/// Room for some items, which different threads may put and take. Those that are left are dropped with
/// it, as after a panic. It is no `Vec<Option<T>>`, since that is far more code for each type.
pub struct Slots<T> {
    items: *mut T,
    /// Null if an item needs no dropping.
    is_full: *mut bool,
    count: usize,
}

#[inline]
fn layout(count: usize, size: usize, align: usize) -> Layout {
    let bytes = count.checked_mul(size).filter(|&it| it <= isize::MAX as usize - align);
    // SAFETY: the alignment is a type's, and the size has been checked.
    unsafe { Layout::from_size_align_unchecked(bytes.expect("too many tasks").max(align), align) }
}

#[inline]
fn allocate(layout: Layout, is_zeroed: bool) -> *mut u8 {
    // SAFETY: no layout of `layout` is empty.
    let memory = unsafe {
        if is_zeroed {
            alloc_zeroed(layout)
        } else {
            alloc(layout)
        }
    };
    if memory.is_null() {
        handle_alloc_error(layout);
    }
    memory
}

impl<T> Slots<T> {
    #[inline]
    pub fn new(count: usize) -> Self {
        let items = allocate(layout(count, size_of::<T>(), align_of::<T>()), false) as *mut T;
        let is_full = if needs_drop::<T>() {
            allocate(layout(count, 1, 1), true)
        } else {
            std::ptr::null_mut()
        };
        Slots { items, is_full: is_full as *mut bool, count }
    }

    /// Runs `task` once for each number below `count`, perhaps on many threads at once.
    ///
    /// # Safety
    ///
    /// The task must allow that. `is_summed` promises floats, of which only the sum is used.
    #[inline]
    pub unsafe fn of_tasks(count: usize, is_summed: bool, task: impl Fn(usize) -> T) -> Self {
        let (results, threads) = (Slots::new(count), threads());
        let (share, is_full) = ((threads / count).max(1), results.is_full);
        let task = move |number: usize| {
            let _visit = Visit::task(share);
            let result = task(number);
            if needs_drop::<T>() {
                *is_full.add(number) = true;
            }
            result
        };
        run_tasks(&task, results.items, 0, count, &POOL, threads, is_summed as usize);
        results
    }

    /// # Safety
    ///
    /// The slot must be full, and no other thread use it.
    #[inline]
    pub unsafe fn take(&self, number: usize) -> T {
        if needs_drop::<T>() {
            *self.is_full.add(number) = false;
        }
        self.items.add(number).read()
    }

    /// # Safety
    ///
    /// The slot must be there and empty, and no other thread use it.
    #[inline]
    pub unsafe fn put(&self, number: usize, item: T) {
        self.items.add(number).write(item);
        if needs_drop::<T>() {
            *self.is_full.add(number) = true;
        }
    }
}

impl<T> Drop for Slots<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the flags say which slots are full, and `new` allocated both so.
        unsafe {
            if needs_drop::<T>() {
                for number in 0..self.count {
                    if *self.is_full.add(number) {
                        self.items.add(number).drop_in_place();
                    }
                }
                dealloc(self.is_full as *mut u8, layout(self.count, 1, 1));
            }
            dealloc(self.items as *mut u8, layout(self.count, size_of::<T>(), align_of::<T>()));
        }
    }
}
