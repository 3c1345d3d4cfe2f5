//! Marks what other threads write over a derivative's own writes. The new bits may equal the old, as when a
//! zero is doubled, so the memory itself cannot tell.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::claims::{CLAIMS, Held, Table, update};

/// A mark stands for this many bytes, and a word of marks for a line.
const UNIT: usize = 4;
const LINE: usize = UNIT * usize::BITS as usize;

/// A claim is on one block.
const LINES: usize = if cfg!(feature = "std") { 16 } else { 1 };
const BLOCK: usize = LINES * LINE;

static BLOCKS: Table = Table::new();
static MARKS: [[AtomicUsize; LINES]; CLAIMS] =
    [const { [const { AtomicUsize::new(0) }; LINES] }; CLAIMS];

/// The blocks that one call has written.
#[derive(Default)]
pub(super) struct Writes(Held);

/// The key of an address's block. Neighbours get different sets.
#[inline]
fn key(address: usize) -> usize {
    (address / BLOCK) << 2 | 1
}

/// The word that has the marks of some bytes within one line, and their bits in it.
#[inline]
fn marks(claim: usize, bytes: &Range<usize>) -> (&'static AtomicUsize, usize) {
    let from = |address: usize| usize::MAX << (address % LINE / UNIT);
    (&MARKS[claim][bytes.start % BLOCK / LINE], from(bytes.start) & !(from(bytes.end - 1) << 1))
}

#[inline]
pub(in crate::runtime) fn notice_write(mut bytes: Range<usize>) {
    while !bytes.is_empty() {
        let line = bytes.start..bytes.end.min((bytes.start | (LINE - 1)).saturating_add(1));
        for claim in BLOCKS.find(key(line.start)).filter(|&it| !BLOCKS.0[it].is_of_this_thread()) {
            let (word, bits) = marks(claim, &line);
            update(word, |it| it | bits);
        }
        bytes.start = line.end;
    }
}

impl Writes {
    /// Notes that the call has just written these bytes of one word.
    pub fn renew(&mut self, bytes: Range<usize>) {
        let (key, reset) =
            (key(bytes.start), |at: usize| MARKS[at].iter().for_each(|it| it.store(0, Relaxed)));
        let claim = self.0.find(&BLOCKS, key).or_else(|| self.0.claim(&BLOCKS, key, reset));
        if let Some((word, bits)) = claim.map(|it| marks(it, &bytes))
            && word.load(SeqCst) & bits != 0
        {
            update(word, |it| it & !bits);
        }
    }

    /// Whether another thread has been seen to write there since. `None` if they found no room.
    pub fn is_marked(&self, bytes: Range<usize>) -> Option<bool> {
        let claim = self.0.find(&BLOCKS, key(bytes.start));
        let marked =
            claim.map(|it| marks(it, &bytes)).map(|(word, bits)| word.load(SeqCst) & bits != 0);
        marked.or((!self.0.is_full).then_some(false))
    }

    pub fn clear(&mut self) {
        self.0.clear(&BLOCKS);
    }
}
