//! Abstract memory: one object for each place that allocates, and what its bytes may hold.

use std::mem::take;

use autodiff_ir::{Symbol, Type};
use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::FxHashMap;

use super::content::{Content, Object};
use super::offsets::Offsets;
use crate::site::Site;

/// An object that has this many cells merges new ones into old ones, which bounds every lookup.
const MOST_CELLS: usize = 48;
/// An object with more cells than this remembers what its reads found.
const FEW_CELLS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Foreign,
    Plain,
    /// Constant globals that are not plain.
    Constant,
    /// One or more functions.
    Code,
    /// Stack and heap objects that were merged, because one pointer could lead to too many.
    Merged,
    Stack(Site),
    Heap(Site),
    Adopted(Site),
    /// The user's shadow can serve as its twin.
    Lent(Site),
    /// Everything behind differentiated raw pointers, which may alias each other.
    LentRaw(Site),
    /// The user's memory whose shadow is a replica.
    Paired(Site),
}

/// `bytes` at each of `offsets` may hold `content`.
#[derive(Clone, Debug)]
pub struct Cell {
    pub offsets: Offsets,
    pub bytes: u64,
    pub content: Content,
}

pub struct ObjectData {
    pub origin: Origin,
    /// What its address is known to be a multiple of.
    pub align: u64,
    pub cells: Vec<Cell>,
    /// All that is written to it, other than to a known slot of a tape.
    pub unslotted: Content,
    /// The functions that it stands for, if it is code.
    pub functions: Vec<Symbol>,
    /// What reads of some offsets, length and grain have found since the cells last changed.
    reads: FxHashMap<(Offsets, Option<u64>, u64), Content>,
}

/// The bytes that one instruction touches, from wherever its pointer leads.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// `None` if only the run can tell.
    pub bytes: Option<u64>,
    /// What the length is a multiple of.
    pub grain: u64,
    /// What the address is a multiple of.
    pub align: u64,
}

impl Extent {
    pub fn fixed(bytes: u64, align: u64) -> Extent {
        Extent { bytes: Some(bytes), grain: 1 << (bytes | 8).trailing_zeros(), align }
    }
}

pub struct Memory {
    pub objects: PrimaryMap<Object, ObjectData>,
}

impl Default for Memory {
    fn default() -> Memory {
        let mut memory = Memory { objects: PrimaryMap::new() };
        let foreign = memory.add(Origin::Foreign, 1);
        memory.write(foreign, Offsets::ANY, 1, &Content::foreign());
        let plain = memory.add(Origin::Plain, 1);
        memory.write(plain, Offsets::ANY, 1, &Content::pointer(plain, Offsets::ANY));
        memory
    }
}

impl Memory {
    pub fn add(&mut self, origin: Origin, align: u64) -> Object {
        // 32-bit x86 aligns an `f64` to four, so there its place counts from the object's start.
        let align = if align == Type::word().bytes() { 8 } else { align };
        let (cells, unslotted, functions, reads) = Default::default();
        self.objects.push(ObjectData { origin, align, cells, unslotted, functions, reads })
    }

    pub fn is_constant(&self, object: Object) -> bool {
        matches!(self.objects[object].origin, Origin::Plain | Origin::Constant | Origin::Code)
    }

    /// Where an access may cut floats: both of its ends are multiples of this.
    pub fn grain(&self, (object, offsets): (Object, Offsets), extent: Extent) -> u64 {
        let by_offset = offsets.alignment().min(self.objects[object].align);
        extent.align.max(by_offset).min(extent.grain)
    }

    pub fn cells_at(
        &self,
        (object, offsets): (Object, Offsets),
        bytes: Option<u64>,
    ) -> impl Iterator<Item = &Cell> {
        let cells = self.objects[object].cells.iter();
        cells.filter(move |cell| cell.offsets.overlaps(cell.bytes, offsets, bytes))
    }

    /// What an access through `pointer` may find.
    pub fn read(&self, pointer: &Content, extent: Extent) -> Content {
        let mut found = Content::default();
        pointer.targets.iter().for_each(|&target| self.gather(&mut found, target, extent));
        found
    }

    /// The same, for one who reads the same places again and again.
    pub fn read_often(&mut self, pointer: &Content, extent: Extent) -> Content {
        let mut found = Content::default();
        for &target in &pointer.targets {
            let (object, key) =
                (&self.objects[target.0], (target.1, extent.bytes, self.grain(target, extent)));
            if object.cells.len() <= FEW_CELLS {
                self.gather(&mut found, target, extent);
            } else if let Some(held) = object.reads.get(&key) {
                found.join(held);
            } else {
                let mut held = Content::default();
                self.gather(&mut held, target, extent);
                found.join(&held);
                self.objects[target.0].reads.insert(key, held);
            }
        }
        found
    }

    fn gather(&self, found: &mut Content, target: (Object, Offsets), extent: Extent) {
        let grain = self.grain(target, extent);
        self.cells_at(target, extent.bytes).for_each(|cell| found.join_cut(&cell.content, grain));
    }

    /// Points to `leader` wherever memory pointed to one of `members`.
    pub fn rename(&mut self, members: &EntitySet<Object>, leader: Object) {
        for holder in self.objects.values_mut() {
            for cell in &mut holder.cells {
                if cell.content.objects().any(|it| members.contains(it)) {
                    cell.content.rename(members, leader);
                    holder.reads.clear();
                }
            }
            holder.unslotted.rename(members, leader);
        }
    }

    /// Moves all that `member` holds to `leader`, and says whether that changed the leader.
    pub fn absorb(&mut self, leader: Object, member: Object) -> bool {
        let ObjectData { cells, unslotted, functions, reads, .. } = &mut self.objects[member];
        let (cells, unslotted, functions, _) =
            (take(cells), take(unslotted), take(functions), take(reads));
        self.objects[leader].functions.extend(functions);
        let has_grown = self.objects[leader].unslotted.join(&unslotted);
        cells.iter().fold(has_grown, |has_grown, cell| {
            self.write_cell(leader, cell.offsets, cell.bytes, &cell.content) | has_grown
        })
    }

    /// Adds to what an object may hold, and says whether that changed anything.
    pub fn write(&mut self, object: Object, offsets: Offsets, bytes: u64, new: &Content) -> bool {
        self.objects[object].unslotted.join(new) | self.write_cell(object, offsets, bytes, new)
    }

    /// The same, for what a load from a slot need not find.
    pub fn write_cell(
        &mut self,
        object: Object,
        offsets: Offsets,
        bytes: u64,
        new: &Content,
    ) -> bool {
        if new.is_empty() {
            return false;
        }
        let (offsets, bytes) = match object {
            Object::FOREIGN => (Offsets::ANY, 1),
            _ => (offsets, bytes),
        };
        let ObjectData { cells, reads, .. } = &mut self.objects[object];
        let has_grown = add_to_cells(cells, offsets, bytes, new);
        if has_grown {
            reads.clear();
        }
        has_grown
    }

    /// The objects that can be reached from `roots` by following pointers.
    pub fn reach(&self, roots: impl IntoIterator<Item = Object>) -> Vec<Object> {
        let mut seen = EntitySet::new();
        let mut found: Vec<Object> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&object) = found.get(next) {
            let held = self.objects[object].cells.iter().flat_map(|cell| cell.content.objects());
            found.extend(held.filter(|&target| seen.insert(target)));
            next += 1;
        }
        found
    }

    pub fn holds_floats(&self, object: Object) -> bool {
        self.objects[object].cells.iter().any(|cell| !cell.content.floats.is_none())
    }
}

fn add_to_cells(cells: &mut Vec<Cell>, offsets: Offsets, bytes: u64, new: &Content) -> bool {
    let same_place = |cell: &Cell| cell.bytes == bytes && cell.offsets == offsets;
    if let Some(cell) = cells.iter_mut().find(|cell| same_place(cell)) {
        return cell.content.join(new);
    }
    let has_it = |cell: &Cell| cell.content.covers(new);
    let spans_it = |cell: &Cell| cell.bytes >= bytes && cell.offsets.covers(offsets);
    if cells.iter().any(|cell| spans_it(cell) && has_it(cell)) {
        return false;
    }
    if cells.len() < MOST_CELLS {
        cells.push(Cell { offsets, bytes, content: new.clone() });
        return true;
    }
    let alike = cells.iter().position(|cell| cell.content == *new);
    let cell = alike.or_else(|| cells.iter().position(has_it)).unwrap_or(MOST_CELLS - 1);
    let cell = &mut cells[cell];
    cell.bytes = cell.bytes.max(bytes);
    cell.offsets.join(offsets);
    cell.content.join(new);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_read_sees_later_writes_and_merges() {
        let mut memory = Memory::default();
        let [holder, old, new, leader] = [(); 4].map(|()| memory.add(Origin::Merged, 8));
        let to = |object| Content::pointer(object, Offsets::ZERO);
        for field in 0..=FEW_CELLS as i64 {
            memory.write(holder, Offsets::exactly(8 * field), 8, &to(old));
        }
        let read = |memory: &mut Memory, object| {
            Vec::from_iter(memory.read_often(&to(object), Extent::fixed(8, 8)).objects())
        };
        assert_eq!(read(&mut memory, holder), [old]);
        memory.write(holder, Offsets::ZERO, 8, &to(new));
        assert_eq!(read(&mut memory, holder), [old, new]);
        let mut members = EntitySet::new();
        members.insert(old);
        memory.rename(&members, leader);
        assert_eq!(read(&mut memory, holder), [new, leader]);
        assert!(memory.absorb(leader, holder));
        assert_eq!(read(&mut memory, leader), [new, leader]);
    }
}
