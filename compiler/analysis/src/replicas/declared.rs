//! What the program's structs say of bytes. That speaks for the fields that it only copies.

use std::collections::BTreeSet;
use std::ops::BitOr;

use autodiff_ir::{Field, Kind, Layout, Op};

use super::usage::{FLOAT, INTEGER, Note, POINTER, Program, UNKNOWN, Usage, Uses, of_width};
use crate::memory::Offsets;
use crate::site::Site;

fn of_kind(kind: Kind) -> Uses {
    match kind {
        Kind::Float(width) => of_width(width),
        Kind::Pointer | Kind::Text => POINTER,
        Kind::Integer => INTEGER,
        Kind::Unknown => UNKNOWN,
    }
}

impl Program<'_> {
    fn layout(&self, access: Site) -> Option<Layout> {
        match self.instances.instruction(access).op {
            Op::Load(access) | Op::Store(access) | Op::Fill(access) | Op::Copy { access, .. } => {
                access.layout
            }
            _ => None,
        }
    }
}

impl Usage<'_> {
    /// What is declared of `bytes` that start `distance` into an access. Its own layout counts most.
    pub fn declared(&self, access: Site, distance: u64, bytes: Option<u64>) -> Uses {
        let part = Offsets::exactly(distance as i64);
        let met = self
            .own_fields(access)
            .filter(|it| Offsets::exactly(it.start).overlaps(it.bytes, part, bytes));
        let around = |side| self.of_memory(side, distance as i64, bytes).declared;
        let own = met.map(|it| of_kind(it.kind)).reduce(BitOr::bitor);
        own.unwrap_or_else(|| self.program.sides(access).map(around).fold(0, BitOr::bitor))
    }

    /// The places in an access of `bytes` where its own layout has a field end.
    pub fn field_ends(&self, access: Site, bytes: u64) -> BTreeSet<u64> {
        let ends = self.own_fields(access).map(|it| it.start + it.bytes as i64);
        ends.filter(|&it| 0 < it && it < bytes as i64).map(|it| it as u64).collect()
    }

    pub fn own_fields(&self, access: Site) -> impl Iterator<Item = &Field> {
        self.program.layout(access).into_iter().flat_map(|it| &self.fields[&it])
    }

    /// Whether an integer stands for a float and other fields, as when a struct is passed in registers.
    pub fn is_packing(&self, access: Site, value: Site) -> bool {
        let ty = self.program.instances.instruction(value).ty;
        let [all, first, last] = [(0, ty.bytes()), (0, 1), (ty.bytes() - 1, 1)]
            .map(|(start, bytes)| self.declared(access, start, Some(bytes)));
        ty.is_int() && all & (FLOAT | UNKNOWN) != 0 && (first != all || last != all)
    }

    pub fn note_fields(&mut self, access: Site) {
        let Some(layout) = self.program.layout(access) else { return };
        let fields = self.fields.entry(layout).or_insert_with(|| self.program.host.fields(layout));
        let sides: Vec<Site> = self.program.sides(access).collect();
        // Of a copy it is not known which side is the struct.
        let touch = self.program.instances.touch(access).filter(|_| sides.len() > 1);
        let length = touch.map(|it| it.extent().bytes.map_or(i64::MAX, |bytes| bytes as i64));
        for Field { start, bytes, kind } in fields.clone() {
            let end = start + bytes as i64;
            let (start, end) = length.map_or((start, end), |it| (start.max(0), end.min(it)));
            let places =
                sides.iter().filter(|_| start < end).flat_map(|&it| self.program.places(it));
            for (object, offsets) in Vec::from_iter(places) {
                let (offsets, bytes) =
                    (offsets.plus(Offsets::exactly(start)), (end - start) as u64);
                self.note(object, Note { offsets, bytes, uses: of_kind(kind), is_declared: true });
            }
        }
    }
}
