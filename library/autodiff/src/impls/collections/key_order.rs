//! Puts keys that need not be `Ord` in an order that is the same for every map and in every run.
//!
//! They are sorted by what they feed a hasher. That is spelled so that integers, strings and tuples
//! of them come out as `Ord` would have them.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::hash::{Hash, Hasher};

/// The `buckets` in the order of their keys.
#[inline(never)]
pub fn sorted<'k, K: Hash + 'k>(
    buckets: impl Iterator<Item = usize>,
    key: impl Fn(usize) -> &'k K,
) -> Vec<usize> {
    let spelled = buckets.map(|bucket| {
        let mut spelling = Spelling::default();
        key(bucket).hash(&mut spelling);
        (spelling.bytes, bucket)
    });
    // A heap is little code, and the engine has to read this.
    let spelled = spelled.collect::<BinaryHeap<_>>().into_sorted_vec();
    assert!(
        spelled.windows(2).all(|pair| pair[0].0 != pair[1].0),
        "cannot differentiate this `HashMap`: two of its keys hash alike with every hasher, so its \
         floats have no order\nhelp: derive `Hash` for the keys, or use a `BTreeMap`"
    );
    spelled.into_iter().map(|(_, bucket)| bucket).collect()
}

#[derive(Default)]
struct Spelling {
    bytes: Vec<u8>,
    is_in_text: bool,
}

impl Spelling {
    fn number(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.is_in_text = false;
    }
}

macro_rules! integers {
    ($($method:ident: $integer:ty),+) => {$(
        fn $method(&mut self, number: $integer) {
            self.number(&(number ^ <$integer>::MIN).to_be_bytes());
        }
    )+};
}

impl Hasher for Spelling {
    fn finish(&self) -> u64 {
        self.bytes.iter().fold(0, |hash: u64, &byte| hash.rotate_left(7) ^ u64::from(byte))
    }

    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.is_in_text = true;
    }

    /// A string ends with 255, which must sort before every letter.
    fn write_u8(&mut self, byte: u8) {
        self.number(&[byte.wrapping_add(self.is_in_text.into())]);
    }

    integers!(write_u16: u16, write_u32: u32, write_u64: u64, write_u128: u128, write_usize: usize);
    integers!(write_i8: i8, write_i16: i16, write_i32: i32, write_i64: i64, write_i128: i128);
    integers!(write_isize: isize);
}
