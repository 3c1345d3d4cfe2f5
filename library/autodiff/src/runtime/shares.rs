//! Keeps apart what one loop adds to some twins, so that it can be scaled later.
//!
//! The loop uses the twins themselves. What they held before is set aside while it runs.

use alloc::vec::Vec;
use core::{ptr, slice};

use super::arena::{Arena, is_zero};
use super::push;

/// One loop's share of one twin.
struct Share {
    group: usize,
    twin: *mut u8,
    bytes: usize,
    width: usize,
    /// Whether the twin outlives a panic, and must then get back what it held.
    is_users: bool,
    /// Null until the loop starts.
    aside: *mut u8,
}

impl Share {
    /// # Safety
    ///
    /// The twin must be there, and the loop must have started.
    unsafe fn exchange(&self) {
        // SAFETY: both have these bytes, and `aside` is the share's own.
        unsafe { ptr::swap_nonoverlapping(self.twin, self.aside, self.bytes) }
    }
}

#[derive(Default)]
pub(super) struct Shares {
    /// A twin that was used again is here twice. Only its first share then holds anything while the
    /// loop runs, and only its last afterwards.
    all: Vec<Share>,
    running: Option<usize>,
}

impl Shares {
    pub fn enrol(
        &mut self,
        group: usize,
        twin: *mut u8,
        bytes: usize,
        width: usize,
        is_users: bool,
    ) {
        push(&mut self.all, Share { group, twin, bytes, width, is_users, aside: ptr::null_mut() });
    }

    fn started(&self, group: usize) -> impl DoubleEndedIterator<Item = &Share> {
        self.all.iter().filter(move |it| it.group == group && !it.aside.is_null())
    }

    /// # Safety
    ///
    /// The twins of the group must still be there.
    pub unsafe fn start(&mut self, group: usize, arena: &mut Arena) {
        self.running = Some(group);
        for share in self.all.iter_mut().filter(|it| it.group == group && it.bytes != 0) {
            share.aside = arena.zeroed(share.bytes);
            // SAFETY: the caller's promise.
            unsafe {
                if !is_zero(slice::from_raw_parts(share.twin, share.bytes)) {
                    share.exchange();
                }
            }
        }
    }

    /// # Safety
    ///
    /// As `start`.
    pub unsafe fn finish(&mut self, group: usize) {
        // SAFETY: the caller's promise.
        self.started(group).rev().for_each(|share| unsafe { share.exchange() });
        self.running = None;
    }

    /// # Safety
    ///
    /// As `start`.
    pub unsafe fn add_scaled(&self, group: usize, factor: f64) {
        for share in self.started(group).filter(|_| factor != 0.0) {
            // SAFETY: the caller's promise, and both hold floats of this width.
            unsafe {
                match share.width {
                    4 => add_multiple(share, factor as f32),
                    _ => add_multiple(share, factor),
                }
            }
        }
    }

    /// # Safety
    ///
    /// The user's shadows, and the arena, must still be there.
    pub unsafe fn clear(&mut self) {
        if let Some(group) = self.running.take() {
            let users = self.started(group).rev().filter(|it| it.is_users);
            // SAFETY: the caller's promise.
            users.for_each(|share| unsafe { share.exchange() });
        }
        self.all.clear();
    }
}

/// As everywhere in the chain rule, zero wins over a factor that is not finite.
unsafe fn add_multiple<F>(share: &Share, factor: F)
where
    F: Copy + Default + PartialEq + core::ops::Add<Output = F> + core::ops::Mul<Output = F>,
{
    let (sums, terms) = (share.twin.cast::<F>(), share.aside.cast::<F>());
    for at in 0..share.bytes / size_of::<F>() {
        // SAFETY: both have this many floats.
        unsafe {
            let term = terms.add(at).read_unaligned();
            let product = if term == F::default() { term } else { term * factor };
            sums.add(at).write_unaligned(sums.add(at).read_unaligned() + product);
        }
    }
}
