//! Shows the runtime every atomic instruction of the program, so that it learns of other threads.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::Host;
use crate::api::{Cursor, Node};
use crate::known::Special;
use crate::writes::{self, atomic_address};

impl Host {
    /// Follows each by a call with its address, if a derivative needs that. The runtime's own are left out.
    pub(crate) fn announce_atomics(&mut self) {
        let Some([notice, alerts, notice_write]) = self.derived.notices else { return };
        notice.add_flag("noinline");
        writes::keep(alerts, notice_write);
        let (functions, mut exempt) =
            (Vec::from_iter(self.module.functions()), FxHashSet::default());
        for &function in &functions {
            if self.facts(function).special == Some(Special::Runtime) {
                exempt.extend(self.copies.get(function).map(|it| it.function));
                exempt.insert(function);
            }
        }
        for function in functions.into_iter().filter(|it| !exempt.contains(it)) {
            // A call that can be inlined needs a location, if its function has any.
            let anywhere = LazyCell::new(|| function.instructions().find_map(Node::location));
            for instruction in Vec::from_iter(function.instructions()) {
                let Some(address) = atomic_address(instruction) else { continue };
                let next = instruction.next_instruction().expect("it ends no block");
                let cursor = Cursor::before(next);
                cursor.set_location(instruction.location().or_else(|| *anywhere));
                cursor.call(notice, &[address], None);
            }
        }
    }
}
