//! Tells whether another thread has visited a lock or an atomic where a derivative left active values.
//!
//! Such a visit leaves no trace in a lock. So the engine follows every atomic instruction of the
//! program by a call of [`notice`], which counts it if a derivative has *claimed* its address. The
//! derivative takes its own off that count. From a visit until the call ends, the program is *alert*,
//! and reports all its writes too.

mod claims;
mod writes;

use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use core::sync::atomic::{AtomicUsize, fence};

use self::claims::{CLAIMS, Held, Table, update};
use self::writes::Writes;
pub(super) use self::writes::notice_write;

/// A claim here loses its thread when another one comes.
static ATOMICS: Table = Table::new();
static STRANGERS: [AtomicUsize; CLAIMS] = [const { AtomicUsize::new(0) }; CLAIMS];

/// Counts the claims that have lost their thread, and the calls whose claims found no room.
static ALERTS: AtomicUsize = AtomicUsize::new(0);

/// The claims of one call.
#[derive(Default)]
pub(super) struct Visits {
    /// An address that found no room counts as visited.
    atomics: Held,
    writes: Writes,
    /// Whether another thread could have taken an active value by now.
    pub has_released: bool,
    /// Whether the call has read an atomic since then.
    pub has_acquired: bool,
    /// The message for the first read of what may be such a thread's answer.
    pub doubt: Option<&'static str>,
}

#[inline]
fn add(count: &AtomicUsize, more: isize) {
    update(count, |it| it.wrapping_add_signed(more));
}

#[inline]
pub(super) fn alerts() -> usize {
    ALERTS.load(Relaxed)
}

/// Takes a claim's thread away. Whoever finds it gone takes an alert back.
#[inline]
fn disown(claim: usize) {
    if update(&ATOMICS.0[claim].thread, |_| 0) == 0 {
        add(&ALERTS, -1);
    }
}

#[inline]
pub(super) fn notice(address: usize) {
    // A thread that has seen a derivative's write must see its claim.
    fence(Acquire);
    for claim in ATOMICS.find(address) {
        add(&STRANGERS[claim], 1);
        if ATOMICS.0[claim].thread.load(SeqCst) != 0 && !ATOMICS.0[claim].is_of_this_thread() {
            add(&ALERTS, 1);
            disown(claim);
        }
    }
}

impl Visits {
    /// Announces a visit by the derivative itself, and says whether it has claimed that address.
    pub fn announce(&mut self, address: usize, claims: bool) -> bool {
        let (was_full, reset) = (self.atomics.is_full, |at: usize| STRANGERS[at].store(0, Relaxed));
        let found = self.atomics.find(&ATOMICS, address);
        let found =
            found.or_else(|| claims.then(|| self.atomics.claim(&ATOMICS, address, reset))?);
        if self.atomics.is_full && !was_full {
            add(&ALERTS, 1);
        }
        found.inspect(|&at| add(&STRANGERS[at], -1)).is_some() || claims
    }

    fn has_stranger_come(&self) -> bool {
        self.atomics.numbers.iter().any(|&at| STRANGERS[at].load(SeqCst) as isize > 0)
    }

    /// Notes that the call has just written these bytes of one word.
    pub fn renew(&mut self, bytes: Range<usize>) {
        self.writes.renew(bytes);
    }

    /// Whether another thread may have written them since.
    pub fn is_overwritten(&self, bytes: Range<usize>) -> bool {
        alerts() != 0 && self.writes.is_marked(bytes).unwrap_or_else(|| self.has_stranger_come())
    }

    /// The doubt, if another thread did come.
    #[inline]
    pub fn refusal(&self) -> Option<&'static str> {
        self.doubt.filter(|_| self.atomics.is_full || self.has_stranger_come())
    }

    pub fn clear(&mut self) {
        self.atomics.numbers.iter().for_each(|&claim| disown(claim));
        if self.atomics.is_full {
            add(&ALERTS, -1);
        }
        self.atomics.clear(&ATOMICS);
        self.writes.clear();
        (self.has_released, self.has_acquired, self.doubt) = Default::default();
    }
}
