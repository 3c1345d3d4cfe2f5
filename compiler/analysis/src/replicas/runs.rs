//! Settles what each access moves.
//!
//! In doubt bytes are floats. An integer that is taken for one leaves a zero in a replica, whereas a
//! float that is taken for an integer would lose its derivative.

use autodiff_ir::{Op, Role, Width};
use rustc_hash::FxHashMap;

use super::usage::{
    Evidence, F32, F64, FLOAT, INTEGER, POINTER, Program, UNKNOWN, Usage, Uses, of_width,
};
use super::{Holds, Run};
use crate::memory::{Extent, Object};
use crate::site::Site;
use crate::touch::{Source, Touch};

/// A longer field is not looked at word by word.
const LONGEST_RECORD: u64 = 1024;

pub fn of_all_accesses(program: Program) -> FxHashMap<Site, Vec<Run>> {
    let usage = Usage::infer(program);
    let of_site = |site: Site| {
        if matches!(program.instances.role(site), Some(Role::Free { .. })) {
            let text = vec![Run { start: 0, bytes: None, holds: Holds::Integers }];
            return usage.buffers.contains(&program.instances.arg(site, 0)).then_some((site, text));
        }
        let is_marker = program.instances.instruction(site).op.marker().is_some();
        let touch = program.instances.touch(site).filter(|_| !is_marker)?;
        Some((site, usage.runs(site, touch)))
    };
    program.instances.sites().filter_map(of_site).collect()
}

fn settle(uses: Uses) -> Option<Holds> {
    Some(match uses & !INTEGER {
        F32 => Holds::Floats(Width::F32),
        F64 => Holds::Floats(Width::F64),
        POINTER => Holds::Pointers,
        0 if uses == 0 => return None,
        0 => Holds::Integers,
        _ => Holds::Unclear,
    })
}

fn append(runs: &mut Vec<Run>, start: u64, length: u64, holds: Holds) {
    match runs.last_mut() {
        Some(Run { bytes: Some(bytes), holds: last, .. }) if *last == holds => *bytes += length,
        _ => runs.push(Run { start, bytes: Some(length), holds }),
    }
}

fn is_clear(declared: Uses) -> bool {
    declared.is_power_of_two() && declared != UNKNOWN
}

impl Usage<'_> {
    fn runs(&self, site: Site, touch: Touch) -> Vec<Run> {
        let (pointer, extent) = (site.with(touch.pointer()), touch.extent());
        if self.moves_text(site) {
            return vec![Run { start: 0, bytes: extent.bytes, holds: Holds::Integers }];
        }
        let value = match touch {
            Touch::Read { .. } => site,
            Touch::Write { source: Source::Value(value), .. } => site.with(value),
            Touch::Write { source, .. } => {
                return self.by_words(site, extent, matches!(source, Source::Memory(_)));
            }
        };
        let instruction = self.program.instances.instruction(value);
        let is_constant = matches!(instruction.op, Op::Constant(_));
        let mut runs = match self.of_register(site, value, pointer, extent) {
            Some(holds) => vec![Run { start: 0, bytes: extent.bytes, holds }],
            None => self.by_words(site, extent, !is_constant),
        };
        if matches!(touch, Touch::Write { also_reads: true, .. }) {
            let holds =
                if runs[0].holds == Holds::Integers { Holds::Integers } else { Holds::Unclear };
            runs = vec![Run { start: 0, bytes: extent.bytes, holds }];
        }
        runs
    }

    /// What a load or a store moves, unless only the memory can tell.
    fn of_register(&self, site: Site, value: Site, pointer: Site, extent: Extent) -> Option<Holds> {
        let function = self.program.instances.function(value);
        let (instruction, content) = (&function[value.value], self.program.content(value));
        let (uses, memory) = (self.of_value(value), self.of_memory(pointer, 0, extent.bytes));
        let is_typed = site != value || !self.program.is_untyped(pointer);
        let held = self.program.held(value);
        let has_twin = |it: Object| it != Object::FOREIGN && !self.program.memory.is_constant(it);
        let address = if is_typed && content.objects().any(has_twin) { POINTER } else { 0 };
        if !instruction.ty.is_int() {
            let direct =
                if site != value { content.floats.pure().map_or(0, of_width) } else { uses.direct };
            return settle(self.judge(value, direct));
        }
        if self.is_packing(site, value) {
            return None;
        }
        if instruction.ty.bytes() < 8 && self.is_piece_of_double(site, value, pointer, extent) {
            return Some(Holds::Unclear);
        }
        if instruction.ty.bytes() < 4 {
            // A loop may copy floats byte by byte.
            let is_moved = uses.direct == 0 && matches!(instruction.op, Op::Load(_));
            let is_float = is_moved && (uses.stored | memory.best()) & FLOAT != 0;
            let is_piece = is_float || uses.direct & FLOAT != 0 && site == value;
            return Some(if is_piece { Holds::Unclear } else { Holds::Integers });
        }
        if let Some(bits) = function.signed_of(value.value) {
            let is_small = bits != 0 && bits.unsigned_abs() < 1 << 20;
            return (is_small && memory.sharp & FLOAT == 0).then_some(Holds::Integers);
        }
        let is_computed = matches!(instruction.op, Op::Int(..) | Op::Cast(..));
        let by_weight = [
            uses.direct & !INTEGER,
            held,
            memory.sharp & !INTEGER,
            address,
            Some(self.declared(site, 0, extent.bytes)).filter(|&it| is_clear(it)).unwrap_or(0),
            uses.direct | memory.sharp,
            uses.stored | memory.all,
            if is_computed { INTEGER } else { 0 },
        ];
        by_weight.into_iter().find_map(|uses| settle(self.judge(value, uses)))
    }

    /// Whether a narrow integer is a part of an `f64`. Taken for an integer, it would lose its derivative.
    fn is_piece_of_double(&self, site: Site, value: Site, pointer: Site, extent: Extent) -> bool {
        if site == value {
            let uses = self.of_value(value);
            return uses.direct & F64 != 0 || uses.direct == 0 && uses.stored == F64;
        }
        let is_double =
            |distance| self.of_memory(pointer, distance, extent.bytes).best() & F64 != 0;
        let was_cut = self.program.content(value).floats.origin() == Some(Width::F64);
        // A member of a union would begin where the `f64` does.
        let is_edit = matches!(self.program.instances.instruction(value).op, Op::Int(..));
        is_double(0) && (was_cut || is_edit && is_double(-4))
    }

    /// Splits an access by what is known of the memory on its sides.
    fn by_words(&self, access: Site, extent: Extent, has_source: bool) -> Vec<Run> {
        let at = |distance: u64, bytes: Option<u64>, is_sharp: bool| {
            let found =
                self.program.sides(access).map(|it| self.of_memory(it, distance as i64, bytes));
            let Evidence { sharp, all, declared: around } =
                found.fold(Evidence::default(), Evidence::or);
            match self.declared(access, distance, bytes) {
                // The offsets are too vague to tell the fields apart, and so are those of the uses.
                declared if around & !declared != 0 => declared & !UNKNOWN,
                declared if !is_sharp => all | declared & !UNKNOWN,
                // Use counts more, since any type may hold a float's bits or an address.
                _ if sharp & !INTEGER != 0 => sharp,
                declared if is_clear(declared) => declared,
                _ if sharp != 0 => sharp,
                declared => all | declared & !UNKNOWN,
            }
        };
        // Clearing needs no width, and a null pointer is a zero in the replica too.
        let judge = |uses: Uses| match settle(uses) {
            Some(Holds::Unclear) if !has_source => Some(Holds::Floats(Width::F32)),
            holds => holds,
        };
        // A copy through `void *` hints at no width, so only the function's arithmetic can.
        let is_blind = extent.align < 4 && !matches!(self.widths, F32 | F64);
        let guess = |width| match has_source {
            true if is_blind => Holds::Unclear,
            true => Holds::PerhapsFloats(width),
            false => Holds::Floats(width),
        };
        let is_wide = extent.grain != 4 || extent.bytes.is_some();
        let likely = match self.widths {
            F32 => Width::F32,
            F64 if is_wide => Width::F64,
            _ if extent.align == 4 || !is_wide => Width::F32,
            _ => Width::F64,
        };
        let whole = |start: u64, bytes: Option<u64>| {
            // An integer at the start, such as a count, says nothing of what follows it.
            let last = bytes.map_or(LONGEST_RECORD, |it| start + it - 1);
            let is_known = |&it: &Holds| it != Holds::Integers || at(last, Some(1), false) != 0;
            judge(at(start, bytes, false)).filter(is_known).unwrap_or(guess(likely))
        };
        let Some(bytes) = extent.bytes else {
            return vec![Run { start: 0, bytes: None, holds: whole(0, None) }];
        };
        let (mut runs, mut start) = (Vec::new(), 0);
        let ends = self.field_ends(access, bytes);
        while start < bytes {
            let (left, end) =
                (bytes - start, ends.range(start + 1..).next().map_or(bytes, |&it| it));
            if end - start > LONGEST_RECORD {
                append(&mut runs, start, end - start, whole(start, Some(end - start)));
                start = end;
                continue;
            }
            let is_free_pair = left >= 8 && at(start, Some(8), true) == 0;
            // In a packed struct a float may start anywhere.
            let is_integer = |&length: &u64| self.declared(access, start, Some(length)) == INTEGER;
            let step = (1..=left.min(4)).take_while(is_integer).last().unwrap_or(left.min(4));
            let holds = match judge(at(start, Some(step), true)) {
                _ if step < 4 => Holds::Integers,
                Some(Holds::Floats(Width::F64) | Holds::Pointers) if left < 8 => Holds::Unclear,
                Some(holds) => holds,
                None if is_free_pair => guess(likely),
                None if !self.has_narrow_floats => Holds::Integers,
                None => guess(Width::F32),
            };
            let is_long = holds == Holds::Pointers || holds.width() == Some(Width::F64);
            let length = if is_long { 8 } else { step };
            append(&mut runs, start, length, holds);
            start += length;
        }
        runs
    }
}
