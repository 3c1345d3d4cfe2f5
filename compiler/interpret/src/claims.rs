//! Checks what code tells the optimiser about its accesses, which changes no number here.

use rustc_hash::FxHashMap;

/// Watches that accesses of different groups never meet in a byte that one of them writes.
#[derive(Default)]
pub struct Apart {
    bytes: FxHashMap<u64, Uses>,
}

struct Uses {
    /// The one group that has used the byte, unless several have read it.
    group: Option<u64>,
    is_written: bool,
}

impl Apart {
    /// Notes an access, and says whether the claim still holds.
    pub fn allows(&mut self, group: u64, address: u64, bytes: u64, is_write: bool) -> bool {
        (address..address + bytes).all(|byte| {
            let first = Uses { group: Some(group), is_written: false };
            let uses = self.bytes.entry(byte).or_insert(first);
            uses.group.take_if(|&mut earlier| earlier != group);
            uses.is_written |= is_write;
            uses.group.is_some() || !uses.is_written
        })
    }

    pub fn forget(&mut self) {
        self.bytes.clear();
    }
}
