//! A table in which any thread can find, without a lock, what the running derivatives watch.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicUsize, fence};

use crate::runtime::{plain, push};

const WAYS: usize = 8;
const SETS: usize = if cfg!(feature = "std") { 1 << 11 } else { 1 << 2 };
pub(super) const CLAIMS: usize = SETS * WAYS;

pub(super) struct Claim {
    /// Zero if it is free.
    key: AtomicUsize,
    owner: AtomicUsize,
    /// The thread that made it.
    pub thread: AtomicUsize,
}

pub(super) struct Table(pub [Claim; CLAIMS]);

/// The claims that one call has in a table, by their numbers.
#[derive(Default)]
pub(super) struct Held {
    pub numbers: Vec<usize>,
    /// Whether a key found no room.
    pub is_full: bool,
}

/// Replaces an atomic's value, and gives the old one.
#[inline]
pub(super) fn update(atomic: &AtomicUsize, change: impl Fn(usize) -> usize) -> usize {
    #[cfg_attr(not(target_has_atomic = "ptr"), expect(unused_mut))]
    let mut old = atomic.load(SeqCst);
    #[cfg(target_has_atomic = "ptr")]
    while let Err(now) = atomic.compare_exchange_weak(old, change(old), SeqCst, SeqCst) {
        old = now;
    }
    #[cfg(not(target_has_atomic = "ptr"))]
    atomic.store(change(old), SeqCst);
    old
}

/// A number for this thread, other than zero.
#[inline]
fn thread() -> usize {
    #[cfg(feature = "std")]
    {
        std::thread_local!(static PLACE: u8 = const { 0 });
        PLACE.try_with(|it| core::ptr::from_ref(it).addr()).unwrap_or(1)
    }
    #[cfg(not(feature = "std"))]
    1
}

/// The numbers of the claims that could be of `key`.
#[inline]
fn set_of(key: usize) -> impl Iterator<Item = usize> {
    let set = ((key >> 2) as u32).wrapping_mul(0x9e37_79b1) >> (32 - SETS.ilog2());
    (0..WAYS).map(move |way| set as usize * WAYS + way)
}

impl Claim {
    /// Without std, threads cannot be told apart.
    #[inline]
    pub fn is_of_this_thread(&self) -> bool {
        cfg!(feature = "std") && self.thread.load(SeqCst) == thread()
    }
}

impl Table {
    pub const fn new() -> Table {
        const fn zero() -> AtomicUsize {
            AtomicUsize::new(0)
        }
        Table([const { Claim { key: zero(), owner: zero(), thread: zero() } }; CLAIMS])
    }

    /// The claims of any call on `key`.
    #[inline]
    pub fn find(&self, key: usize) -> impl Iterator<Item = usize> {
        set_of(key).filter(move |&at| self.0[at].key.load(Relaxed) == key)
    }
}

impl Held {
    fn owner(&self) -> usize {
        plain((&raw const *self).addr() as u64) as usize
    }

    pub fn find(&self, table: &Table, key: usize) -> Option<usize> {
        table.find(key).find(|&at| table.0[at].owner.load(Relaxed) == self.owner())
    }

    /// `reset` clears what the claim's last owner has left beside the table.
    #[cold]
    pub fn claim(&mut self, table: &Table, key: usize, reset: impl FnOnce(usize)) -> Option<usize> {
        let takes =
            |&at: &usize| update(&table.0[at].key, |it| if it == 0 { key } else { it }) == 0;
        let free = set_of(key).filter(|_| !self.is_full).find(takes);
        self.is_full |= free.is_none();
        let at = free?;
        table.0[at].owner.store(self.owner(), Relaxed);
        table.0[at].thread.store(plain(thread() as u64) as usize, SeqCst);
        push(&mut self.numbers, at);
        reset(at);
        fence(SeqCst);
        Some(at)
    }

    pub fn clear(&mut self, table: &Table) {
        for at in self.numbers.drain(..) {
            table.0[at].owner.store(0, Relaxed);
            table.0[at].key.store(0, SeqCst);
        }
        self.is_full = false;
    }
}
