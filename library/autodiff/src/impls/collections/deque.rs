//! `VecDeque`. A deque and its shadow may wrap around at different places.

use alloc::collections::VecDeque;

use crate::difference::{Difference, same_length};
use crate::differentiable::{Contents, Differentiable, Walker, walk_items};
use crate::layout::pointer_word;

/// Where a deque keeps its items.
struct Ring<T> {
    cell: *const *const u8,
    start: *const T,
    head: usize,
    capacity: usize,
}

impl<T> Ring<T> {
    /// # Safety
    ///
    /// The deque must be valid, and its items must have a size.
    #[inline]
    unsafe fn of(deque: *const VecDeque<T>) -> Self {
        // SAFETY: that word is the pointer to the buffer, in which the first slice lies.
        unsafe {
            let word = const { pointer_word::<_, 4>(VecDeque::<T>::new()) };
            let cell = deque.cast::<*const u8>().add(word);
            let start = (*cell).cast::<T>();
            let head = (*deque).as_slices().0.as_ptr().offset_from_unsigned(start);
            Self { cell, start, head, capacity: (*deque).capacity() }
        }
    }

    /// The item at `index`, and how many places follow from there to the end of the buffer.
    #[inline]
    fn run(&self, index: usize) -> (*const T, usize) {
        let place = (self.head + index) % self.capacity;
        (self.start.wrapping_add(place), self.capacity - place)
    }
}

// SAFETY: the one pointer is declared with its whole allocation, and every item is walked.
unsafe impl<T: Differentiable> Differentiable for VecDeque<T> {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        self.iter().map(T::zeroed).collect()
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        same_length(self.len(), shadow.len())?;
        if const { matches!(T::CONTENTS, Contents::Mixed) } {
            for (index, (item, shadow)) in self.iter().zip(shadow).enumerate() {
                item.compare_shape(shadow).map_err(|e: E| e.within(format_args!("[{index}]")))?;
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        if size_of::<T>() == 0 {
            return;
        }
        // SAFETY: both deques are valid and equally long, and no run passes the end of a buffer.
        unsafe {
            let (mut ours, theirs, length) = (Ring::of(this), Ring::of(shadow), (*this).len());
            let entered = walker.allocation(ours.start.cast(), ours.capacity * size_of::<T>());
            walker.pointer(ours.cell, entered);
            ours.start = entered.cast();
            let mut done = 0;
            while done < length {
                let ((items, room), (shadows, shadow_room)) = (ours.run(done), theirs.run(done));
                let count = room.min(shadow_room).min(length - done);
                walk_items(items, shadows, count, walker);
                done += count;
            }
        }
    }

    crate::__fit_tangent_by_replacing!();
}
