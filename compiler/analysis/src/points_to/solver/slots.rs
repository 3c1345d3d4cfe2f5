//! Keeps apart the values on an inner derivative's tape.
//!
//! The tape is one object, and its offsets are unknown. Without this, an address that is read back
//! could be any that was saved, and every saved integer could be a float.

use autodiff_ir::{Access, Op, Owner};

use super::Solver;
use crate::memory::Content;
use crate::site::Site;

impl Solver<'_> {
    /// The slot that a load or a store is known to touch.
    pub fn slot(&self, site: Site) -> Option<u32> {
        match self.found.instances.instruction(site).op {
            Op::Load(Access { owner: Owner::Slot(slot), .. })
            | Op::Store(Access { owner: Owner::Slot(slot), .. }) => Some(slot),
            _ => None,
        }
    }

    /// A store may have lost its slot to the optimiser, so any such counts too.
    pub fn read_slot(&mut self, site: Site, pointer: &Content, slot: u32) -> Content {
        self.subscribe(site, pointer.objects());
        let (held, readers) = self.slots.entry(slot).or_default();
        readers.insert(site);
        let mut found = held.clone();
        pointer.objects().for_each(|it| _ = found.join(&self.found.memory.objects[it].unslotted));
        found
    }

    pub fn write_slot(&mut self, slot: u32, new: &Content) {
        if self.slots.entry(slot).or_default().0.join(new) {
            self.pending.extend(&self.slots[&slot].1);
        }
    }
}
