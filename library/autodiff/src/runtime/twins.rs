//! Twins that are freed one by one, as their primals are.
//!
//! They are listed, so that those which a panic or an escaping primal leaves behind are freed when
//! the call ends.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;

use super::{out_of_memory, push};

/// Stands just before each twin.
#[repr(C, align(16))]
struct Header {
    layout_size: usize,
    position: usize,
    /// The bytes of the allocation that come before the header.
    padding: usize,
}

/// The optimiser drops the lowest byte of an address that is aligned to this, and so that of its
/// distance to the twin, which must therefore be zero too.
pub(super) const BYTE_ALIGN: usize = 256;

/// The most that [`padding`] can be. Only a size that is a multiple of an alignment can have it.
pub(super) fn most_padding(bytes: usize) -> usize {
    if bytes != 0 && bytes.is_multiple_of(BYTE_ALIGN) {
        BYTE_ALIGN - align_of::<Header>()
    } else {
        0
    }
}

/// How far past `start`, which is aligned to 16, a twin of `bytes` must begin.
pub(super) fn padding(start: *mut u8, bytes: usize) -> usize {
    start.addr().wrapping_neg() & most_padding(bytes)
}

pub(super) struct Twins {
    live: Vec<*mut Header>,
}

impl Twins {
    pub fn new() -> Twins {
        Twins { live: Vec::new() }
    }

    pub fn allocate(&mut self, bytes: usize) -> *mut u8 {
        let layout_size = bytes.saturating_add(size_of::<Header>() + most_padding(bytes));
        let layout = Layout::from_size_align(layout_size, align_of::<Header>());
        // SAFETY: the size is not zero.
        let start = layout.map(|layout| unsafe { alloc_zeroed(layout) });
        let Some(start) = start.ok().filter(|start| !start.is_null()) else {
            out_of_memory("shadows", bytes)
        };
        let padding = padding(start.wrapping_add(size_of::<Header>()), bytes);
        let header = start.wrapping_add(padding).cast::<Header>();
        // SAFETY: the allocation has room for the padding and a header.
        unsafe { header.write(Header { layout_size, position: self.live.len(), padding }) };
        push(&mut self.live, header);
        header.wrapping_add(1).cast()
    }

    /// # Safety
    ///
    /// `twin` must come from `allocate`, and not have been freed.
    pub unsafe fn free(&mut self, twin: *mut u8) {
        // SAFETY: the twin has its header, as has every other in the list.
        unsafe {
            let Header { layout_size, position, padding } = twin.cast::<Header>().sub(1).read();
            let header = self.live.swap_remove(position);
            if let Some(&moved) = self.live.get(position) {
                (*moved).position = position;
            }
            dealloc(
                header.cast::<u8>().sub(padding),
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
