//! Twins that are freed one by one, as their primals are.
//!
//! They are listed, so that those which a panic or an escaping primal leaves behind are freed when
//! the call ends.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;

use super::out_of_memory;

/// Stands just before each twin.
#[repr(C, align(16))]
struct Header {
    layout_size: usize,
    position: usize,
}

pub(super) struct Twins {
    live: Vec<*mut Header>,
}

impl Twins {
    pub fn new() -> Twins {
        Twins { live: Vec::new() }
    }

    pub fn allocate(&mut self, bytes: usize) -> *mut u8 {
        let layout_size = bytes.saturating_add(size_of::<Header>());
        let layout = Layout::from_size_align(layout_size, align_of::<Header>());
        // SAFETY: the size is not zero.
        let header = layout.map(|layout| unsafe { alloc_zeroed(layout) }.cast::<Header>());
        let Some(header) = header.ok().filter(|header| !header.is_null()) else {
            out_of_memory("shadows", bytes)
        };
        // SAFETY: the allocation starts with room for a header.
        unsafe { header.write(Header { layout_size, position: self.live.len() }) };
        self.live.push(header);
        header.wrapping_add(1).cast()
    }

    /// # Safety
    ///
    /// `twin` must come from `allocate`, and not have been freed.
    pub unsafe fn free(&mut self, twin: *mut u8) {
        // SAFETY: the twin has its header, as has every other in the list.
        unsafe {
            let Header { layout_size, position } = twin.cast::<Header>().sub(1).read();
            let header = self.live.swap_remove(position);
            if let Some(&moved) = self.live.get(position) {
                (*moved).position = position;
            }
            dealloc(
                header.cast(),
                Layout::from_size_align_unchecked(layout_size, align_of::<Header>()),
            );
        }
    }

    pub fn clear(&mut self) {
        while let Some(&header) = self.live.last() {
            // SAFETY: it is in the list, so it is live.
            unsafe { self.free(header.add(1).cast()) };
        }
    }
}
