//! Twins that are freed one by one, as their primals are.
//!
//! They are listed, so that those which a panic or an escaping primal leaves behind are freed when
//! the call ends.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;
use core::mem::ManuallyDrop;
use core::ops::Range;

use super::{out_of_memory, prefetch, push};

/// Stands just before each twin.
#[repr(C)]
#[cfg_attr(target_pointer_width = "64", repr(align(16)))]
#[cfg_attr(not(target_pointer_width = "64"), repr(align(8)))]
struct Header {
    layout_size: usize,
    position: usize,
    /// The bytes of the allocation that come before the header.
    padding: usize,
    align: u32,
    holds_adjoints: bool,
}

/// What the system's allocator gives anyway. Asked for more, it writes every zero itself.
pub(super) const ALIGN: usize = align_of::<Header>();

/// The optimiser drops the lowest byte of an address that is aligned to this, and so that of its
/// distance to the twin, which must therefore be zero too.
pub(super) const BYTE_ALIGN: usize = 256;

/// The most that [`padding`] can be. Only a size that is a multiple of an alignment can have it.
/// A huge twin is padded anyway, so that the directions of a float share a cache line.
pub(super) fn most_padding(bytes: usize) -> usize {
    if bytes != 0 && bytes.is_multiple_of(BYTE_ALIGN) || bytes >= SMALLEST_SPARE / 2 {
        BYTE_ALIGN - align_of::<Header>()
    } else {
        0
    }
}

/// How far past `start`, which is aligned to [`ALIGN`], a twin of `bytes` must begin.
pub(super) fn padding(start: *mut u8, bytes: usize) -> usize {
    start.addr().wrapping_neg() & most_padding(bytes)
}

/// No type is aligned to more whole bytes.
const MOST_ALIGN: usize = 1 << 24;

/// Memory for a twin of `bytes`.
fn zeroed(size: usize, align: usize, bytes: usize) -> *mut u8 {
    // SAFETY: the size includes a header, so it is not zero.
    let start = Layout::from_size_align(size, align).map(|layout| unsafe { alloc_zeroed(layout) });
    start.ok().filter(|start| !start.is_null()).unwrap_or_else(|| out_of_memory("shadows", bytes))
}

#[inline(always)]
fn size_for(bytes: usize) -> usize {
    bytes.saturating_add(size_of::<Header>() + most_padding(bytes))
}

pub(super) struct Twins {
    live: Vec<*mut Header>,
    /// The memory of a twin that outlived the last call, as that of a result does.
    spare: Option<Spare>,
    /// Whether that twin is all zeros.
    is_clear: bool,
    /// Whether this call would have had a use for it.
    recycles: bool,
    /// The latest run of parts that were vacated, and whether they were cleared.
    vacated: (Range<usize>, bool),
}

/// An allocator takes memory of this size from the system each time, a page at a time.
pub(crate) const SMALLEST_SPARE: usize = 1 << 24;

struct Spare(*mut u8, Layout);

impl Drop for Spare {
    fn drop(&mut self) {
        // SAFETY: the memory was allocated with this layout.
        unsafe { dealloc(self.0, self.1) }
    }
}

impl Twins {
    pub fn new() -> Twins {
        Twins {
            live: Vec::new(),
            spare: None,
            is_clear: false,
            recycles: false,
            vacated: (0..0, false),
        }
    }

    pub fn allocate(&mut self, bytes: usize) -> *mut u8 {
        self.place(zeroed(size_for(bytes), align_of::<Header>(), bytes), bytes)
    }

    /// As `allocate`, in the spare memory if that has just the size.
    pub fn recycle(&mut self, bytes: usize) -> *mut u8 {
        self.recycles = true;
        let layout = Layout::from_size_align(size_for(bytes), align_of::<Header>());
        let Some(spare) = self.spare.take_if(|spare| Ok(spare.1) == layout) else {
            return self.allocate(bytes);
        };
        let Spare(start, layout) = *ManuallyDrop::new(spare);
        if !self.is_clear {
            // SAFETY: the memory has that size.
            unsafe { start.write_bytes(0, layout.size()) };
        }
        self.place(start, bytes)
    }

    /// Clears the next part of the twin that will be the spare, and fetches the one after it.
    ///
    /// # Safety
    ///
    /// Unless it is null, the part must be a twin's, and not be used again in this call.
    #[inline]
    pub unsafe fn vacate(&mut self, part: *mut u8, bytes: usize) {
        if part.addr() != self.vacated.0.end {
            self.vacated = (part.addr()..part.addr(), self.next_spare() == Some(part));
            self.recycles |= self.vacated.1;
        }
        self.vacated.0.end += bytes;
        if self.vacated.1 {
            // SAFETY: the caller's promise.
            unsafe { part.write_bytes(0, bytes) };
            prefetch(part.wrapping_add(2 * bytes), bytes);
        }
    }

    /// The latest large twin.
    fn next_spare(&self) -> Option<*mut u8> {
        // SAFETY: a live twin has its header.
        let is_large = |header: &&*mut Header| unsafe { (***header).layout_size >= SMALLEST_SPARE };
        self.live.iter().rfind(is_large).map(|header| header.wrapping_add(1).cast())
    }

    /// Keeps the memory of the latest large twin for the next call, as this one ends.
    #[inline]
    pub fn keep_spare(&mut self) {
        if !core::mem::take(&mut self.recycles) {
            return;
        }
        let (twin, (run, was_cleared)) = (self.next_spare(), core::mem::take(&mut self.vacated));
        // SAFETY: it is live.
        self.spare = twin.map(|twin| unsafe { self.remove(twin) });
        self.is_clear = was_cleared
            && twin.is_some_and(|it| it.addr() == run.start)
            && self.spare.as_ref().is_some_and(|it| it.1.size() == size_for(run.len()));
    }

    #[inline(always)]
    fn place(&mut self, start: *mut u8, bytes: usize) -> *mut u8 {
        let layout_size = size_for(bytes);
        let padding = padding(start.wrapping_add(size_of::<Header>()), bytes);
        let (position, align) = (self.live.len(), align_of::<Header>() as u32);
        self.add(start, Header { layout_size, position, padding, align, holds_adjoints: false })
    }

    /// `bytes` must be a multiple of `align`, which is large.
    #[cold]
    pub fn allocate_aligned(
        &mut self,
        bytes: usize,
        align: usize,
        holds_adjoints: bool,
    ) -> *mut u8 {
        let align = align.min(MOST_ALIGN);
        let (layout_size, padding) = (bytes.saturating_add(align), align - size_of::<Header>());
        let start = zeroed(layout_size, align, bytes);
        let (position, align) = (self.live.len(), align as u32);
        self.add(start, Header { layout_size, position, padding, align, holds_adjoints })
    }

    fn add(&mut self, start: *mut u8, header: Header) -> *mut u8 {
        let place = start.wrapping_add(header.padding).cast::<Header>();
        // SAFETY: the allocation has room for the padding and a header.
        unsafe { place.write(header) };
        push(&mut self.live, place);
        place.wrapping_add(1).cast()
    }

    /// Zeroes those that hold adjoints.
    pub fn zero_again(&mut self) {
        for &header in &self.live {
            // SAFETY: a live twin follows its header, and one that is aligned fills the rest.
            unsafe {
                let Header { layout_size, align, holds_adjoints, .. } = header.read();
                if holds_adjoints {
                    header.add(1).cast::<u8>().write_bytes(0, layout_size - align as usize);
                }
            }
        }
    }

    /// # Safety
    ///
    /// `twin` must come from `allocate`, and not have been freed.
    pub unsafe fn free(&mut self, twin: *mut u8) {
        // SAFETY: the caller's promise.
        drop(unsafe { self.remove(twin) });
    }

    /// # Safety
    ///
    /// As `free`.
    #[inline(always)]
    unsafe fn remove(&mut self, twin: *mut u8) -> Spare {
        // SAFETY: the twin has its header, as has every other in the list.
        unsafe {
            let Header { layout_size, position, padding, align, .. } =
                twin.cast::<Header>().sub(1).read();
            let header = self.live.swap_remove(position);
            if let Some(&moved) = self.live.get(position) {
                (*moved).position = position;
            }
            Spare(
                header.cast::<u8>().sub(padding),
                Layout::from_size_align_unchecked(layout_size, align as usize),
            )
        }
    }

    /// # Safety
    ///
    /// `twin` must come from `allocate` of some list, and not have been freed.
    pub unsafe fn holds(&self, twin: *mut u8) -> bool {
        let header = twin.cast::<Header>().wrapping_sub(1);
        // SAFETY: the caller's promise.
        self.live.get(unsafe { (*header).position }) == Some(&header)
    }

    /// Takes over all the twins of another list.
    pub fn absorb(&mut self, other: &mut Twins) {
        while let Some(&header) = other.live.last() {
            push(&mut self.live, header);
            other.live.pop();
            // SAFETY: it is in a list, so it is live.
            unsafe { (*header).position = self.live.len() - 1 };
        }
    }

    pub fn clear(&mut self) {
        while let Some(&header) = self.live.last() {
            // SAFETY: it is in the list, so it is live.
            unsafe { self.free(header.add(1).cast()) };
        }
    }
}
