//! Abstract memory: one object for each place that allocates, and what its bytes may hold.

use autodiff_ir::{Symbol, Type};
use cranelift_entity::{EntitySet, PrimaryMap};

use super::content::{Content, Object};
use super::offsets::Offsets;
use crate::site::Site;

/// An object that has this many cells merges new ones into old ones, which bounds every lookup.
const MOST_CELLS: usize = 48;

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
        let (cells, unslotted, functions) = Default::default();
        self.objects.push(ObjectData { origin, align, cells, unslotted, functions })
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
        for &target in &pointer.targets {
            let grain = self.grain(target, extent);
            for cell in self.cells_at(target, extent.bytes) {
                found.join(&cell.content);
                found.floats |= cell.content.floats.cut(grain);
            }
        }
        found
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
        let cells = &mut self.objects[object].cells;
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
