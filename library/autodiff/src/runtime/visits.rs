//! Tells whether another thread has visited a lock or an atomic where a derivative left active values.
//!
//! Such a visit leaves no trace in a lock. So the engine follows every atomic instruction of the
//! program by a call of [`notice`], which counts it if a derivative has *claimed* its address. The
//! derivative takes its own off that count.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use core::sync::atomic::{AtomicIsize, AtomicUsize, fence};

use super::{plain, push};

const WAYS: usize = 8;
const SETS: usize = if cfg!(feature = "std") { 1 << 11 } else { 1 << 2 };

struct Claim {
    /// Zero if it is free.
    address: AtomicUsize,
    owner: AtomicUsize,
    strangers: AtomicIsize,
}

static CLAIMS: [Claim; SETS * WAYS] = [const {
    Claim {
        address: AtomicUsize::new(0),
        owner: AtomicUsize::new(0),
        strangers: AtomicIsize::new(0),
    }
}; SETS * WAYS];

/// The claims of one call.
#[derive(Default)]
pub(super) struct Visits {
    claims: Vec<usize>,
    /// Whether an address found no room, and so counts as visited.
    is_full: bool,
    /// Whether another thread could have taken an active value by now.
    pub has_released: bool,
    /// Whether the call has read an atomic since then.
    pub has_acquired: bool,
    /// The message for the first read of what may be such a thread's answer.
    pub doubt: Option<&'static str>,
}

/// The numbers of the claims that could be of `address`.
#[inline]
fn set_of(address: usize) -> impl Iterator<Item = usize> {
    let set = ((address >> 2) as u32).wrapping_mul(0x9e37_79b1) >> (32 - SETS.ilog2());
    (0..WAYS).map(move |way| set as usize * WAYS + way)
}

impl Claim {
    #[inline]
    fn count(&self, visits: isize) {
        #[cfg(target_has_atomic = "ptr")]
        self.strangers.fetch_add(visits, Relaxed);
        #[cfg(not(target_has_atomic = "ptr"))]
        self.strangers.store(self.strangers.load(Relaxed) + visits, Relaxed);
    }

    fn take(&self, address: usize) -> bool {
        #[cfg(target_has_atomic = "ptr")]
        return self.address.compare_exchange(0, address, SeqCst, Relaxed).is_ok();
        #[cfg(not(target_has_atomic = "ptr"))]
        return self.address.load(Relaxed) == 0 && (self.address.store(address, SeqCst), true).1;
    }
}

#[inline]
pub(super) fn notice(address: usize) {
    // A thread that has seen a derivative's write must see its claim.
    fence(Acquire);
    let claims = set_of(address).map(|at| &CLAIMS[at]);
    claims.filter(|it| it.address.load(Relaxed) == address).for_each(|it| it.count(1));
}

impl Visits {
    /// Announces a visit by the derivative itself, and says whether it has claimed that address.
    pub fn announce(&mut self, address: usize, claims: bool) -> bool {
        let owner = plain((&raw const *self).addr() as u64) as usize;
        let is_own = |&at: &usize| {
            CLAIMS[at].address.load(Relaxed) == address && CLAIMS[at].owner.load(Relaxed) == owner
        };
        let found = set_of(address).find(is_own);
        let found = found.or_else(|| claims.then(|| self.claim(address, owner)).flatten());
        found.inspect(|&at| CLAIMS[at].count(-1)).is_some() || claims
    }

    #[cold]
    fn claim(&mut self, address: usize, owner: usize) -> Option<usize> {
        let free = set_of(address).find(|&at| !self.is_full && CLAIMS[at].take(address));
        self.is_full |= free.is_none();
        let at = free?;
        push(&mut self.claims, at);
        CLAIMS[at].owner.store(owner, Relaxed);
        CLAIMS[at].strangers.store(0, Relaxed);
        fence(SeqCst);
        Some(at)
    }

    /// The doubt, if another thread did come.
    #[inline]
    pub fn refusal(&self) -> Option<&'static str> {
        let is_visited = |&at: &usize| CLAIMS[at].strangers.load(SeqCst) > 0;
        self.doubt.filter(|_| self.is_full || self.claims.iter().any(is_visited))
    }

    pub fn clear(&mut self) {
        for at in self.claims.drain(..) {
            CLAIMS[at].owner.store(0, Relaxed);
            CLAIMS[at].address.store(0, SeqCst);
        }
        (self.is_full, self.has_released, self.has_acquired, self.doubt) = Default::default();
    }
}
