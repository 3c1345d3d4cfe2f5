//! Infers what bytes are from their use.
//!
//! Arithmetic shows floats and integers, and an access shows a pointer. That knowledge goes back
//! from each use to where the value was loaded, and from there along copies in both directions.
//! It only grows, and an object keeps a bounded number of notes, so the rounds end.

use autodiff_ir::{Cast, Field, IntOp, Layout, Marker, Op, Terminator, Value, Width};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::instance::Instances;
use crate::memory::{Content, Extent, Memory, Object, Offsets, Origin};
use crate::operands::moved_operands;
use crate::site::{Instance, Site};
use crate::touch::{Source, Touch};

/// An object that has this many notes widens old ones instead.
const MOST_NOTES: usize = 96;

/// A set of the things that bytes are used as.
pub(super) type Uses = u8;
pub(super) const F32: Uses = 1;
pub(super) const F64: Uses = 2;
pub(super) const FLOAT: Uses = F32 | F64;
pub(super) const POINTER: Uses = 4;
pub(super) const INTEGER: Uses = 8;
/// Declared as a union, or as mere bytes.
pub(super) const UNKNOWN: Uses = 16;

pub(super) fn of_width(width: Width) -> Uses {
    if width == Width::F32 { F32 } else { F64 }
}

/// What the points-to analysis has found so far.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub host: &'a dyn autodiff_ir::Program,
    pub instances: &'a Instances,
    pub memory: &'a Memory,
    pub contents: &'a PrimaryMap<Instance, SecondaryMap<Value, Content>>,
    /// The objects that a rule may fill with anything.
    pub revealed: &'a EntitySet<Object>,
}

impl Program<'_> {
    pub(super) fn content(&self, site: Site) -> &Content {
        &self.contents[site.instance][site.value]
    }

    /// The pointers through which an access reads and writes.
    pub(super) fn sides(&self, access: Site) -> impl Iterator<Item = Site> {
        let touch = self.instances.touch(access);
        let source = match touch {
            Some(Touch::Write { source: Source::Memory(from), .. }) => Some(from),
            _ => None,
        };
        touch.map(|it| it.pointer()).into_iter().chain(source).map(move |it| access.with(it))
    }

    fn is_paired(&self, object: Object) -> bool {
        matches!(self.memory.objects[object].origin, Origin::Paired(_))
    }

    /// Whether a pointer may lead to bytes that were put there unseen.
    pub fn is_untyped(&self, pointer: Site) -> bool {
        self.content(pointer).objects().any(|it| self.is_paired(it) || self.revealed.contains(it))
    }

    /// The float that a value is known to be. What it was read as from untyped memory is only what
    /// an earlier round has said.
    pub(super) fn held(&self, value: Site) -> Uses {
        let instruction = self.instances.instruction(value);
        let is_untyped = matches!(instruction.op, Op::Load(_))
            && self.is_untyped(value.with(instruction.args[0]));
        self.content(value).floats.pure().filter(|_| !is_untyped).map_or(0, of_width)
    }

    /// Where a pointer leads. Any pointer in the user's memory may seem to lead to all that the
    /// function has put there, which says nothing of its type.
    pub(super) fn places(&self, pointer: Site) -> Vec<(Object, Offsets)> {
        let mut places = self.content(pointer).targets.to_vec();
        let is_users = places.iter().any(|it| self.is_paired(it.0));
        places.retain(|&(object, _)| match is_users {
            true => self.is_paired(object),
            false => object != Object::FOREIGN && !self.memory.is_constant(object),
        });
        places
    }
}

/// `bytes` at each of `offsets` are used so.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Note {
    pub offsets: Offsets,
    pub bytes: u64,
    pub uses: Uses,
    /// Whether only a type says so.
    pub is_declared: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ValueUses {
    /// In registers.
    pub direct: Uses,
    /// After a store.
    pub stored: Uses,
}

/// What is known of some bytes of memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    /// From accesses that are sure to mean just these bytes.
    pub sharp: Uses,
    pub all: Uses,
    /// By the structs that they are taken to be a part of.
    pub declared: Uses,
}

impl Evidence {
    pub fn or(self, other: Evidence) -> Evidence {
        let Evidence { sharp, all, declared } = other;
        Evidence {
            sharp: self.sharp | sharp,
            all: self.all | all,
            declared: self.declared | declared,
        }
    }

    pub fn best(self) -> Uses {
        if self.sharp != 0 { self.sharp } else { self.all }
    }
}

pub(super) struct Usage<'a> {
    pub program: Program<'a>,
    values: SecondaryMap<Instance, SecondaryMap<Value, ValueUses>>,
    notes: SecondaryMap<Object, Vec<Note>>,
    pub fields: FxHashMap<Layout, Vec<Field>>,
    /// The pointers into strings.
    pub buffers: FxHashSet<Site>,
    /// The widths of all float arithmetic.
    pub widths: Uses,
    /// Whether any of the program moves an `f32`.
    pub has_narrow_floats: bool,
    has_grown: bool,
}

impl<'a> Usage<'a> {
    pub fn infer(program: Program<'a>) -> Usage<'a> {
        let (values, notes, fields, buffers) = Default::default();
        let has_narrow_floats = program.host.float_alignment(Width::F32).is_some();
        let mut usage = Usage {
            program,
            values,
            notes,
            fields,
            buffers,
            widths: 0,
            has_narrow_floats,
            has_grown: true,
        };
        for (instance, data) in program.instances.all.iter() {
            for &block in &data.graph.order {
                if let Terminator::Switch(value, ..) = data.function()[block].end {
                    usage.mark(Site { instance, value }, INTEGER);
                }
            }
        }
        let sites: Vec<Site> = program.instances.sites().collect();
        sites.iter().for_each(|&site| usage.note_fields(site));
        usage.buffers = usage.find_buffers();
        while std::mem::take(&mut usage.has_grown) {
            sites.iter().rev().for_each(|&site| usage.visit(site));
        }
        usage
    }

    pub fn of_value(&self, site: Site) -> ValueUses {
        self.values[site.instance][site.value]
    }

    /// What is known of `bytes` that start `distance` past where `pointer` leads.
    pub fn of_memory(&self, pointer: Site, distance: i64, bytes: Option<u64>) -> Evidence {
        let mut found = Evidence::default();
        for (object, offsets) in self.program.places(pointer) {
            let offsets = offsets.plus(Offsets::exactly(distance));
            let meets = |note: &&Note| note.offsets.overlaps(note.bytes, offsets, bytes);
            for note in self.notes[object].iter().filter(meets) {
                if note.is_declared {
                    found.declared |= note.uses;
                    continue;
                }
                let are_exact = note.offsets.only().and(offsets.only()).is_some();
                if are_exact || note.offsets == offsets && offsets.alignment() >= 4 {
                    found.sharp |= note.uses;
                }
                found.all |= note.uses;
            }
        }
        found
    }

    fn mark(&mut self, site: Site, direct: Uses) {
        self.grow(site, ValueUses { direct, stored: 0 });
    }

    fn grow(&mut self, site: Site, more: ValueUses) {
        // One constant serves many purposes.
        if matches!(self.program.instances.instruction(site).op, Op::Constant(_)) {
            return;
        }
        let known = &mut self.values[site.instance][site.value];
        let both =
            ValueUses { direct: known.direct | more.direct, stored: known.stored | more.stored };
        self.has_grown |= std::mem::replace(known, both) != both;
    }

    pub fn note(&mut self, object: Object, new: Note) {
        let notes = &mut self.notes[object];
        if new.uses == 0 || notes.contains(&new) {
            return;
        }
        let is_full =
            notes.iter().filter(|it| it.is_declared == new.is_declared).count() >= MOST_NOTES;
        let is_alike = |it: &&mut Note| is_full && Note { offsets: new.offsets, ..**it } == new;
        match notes.iter_mut().rfind(is_alike) {
            Some(alike) => self.has_grown |= alike.offsets.join(new.offsets),
            None => {
                notes.push(new);
                self.has_grown = true;
            }
        }
    }

    /// Notes a use of each `unit` among the `bytes` behind a pointer.
    fn note_run(&mut self, pointer: Site, unit: u64, bytes: Option<u64>, uses: Uses) {
        let pieces = if bytes == Some(unit) { Offsets::ZERO } else { Offsets::pieces(unit, bytes) };
        for (object, offsets) in self.program.places(pointer) {
            let offsets = offsets.plus(pieces);
            self.note(object, Note { offsets, bytes: unit, uses, is_declared: false });
        }
    }

    fn visit(&mut self, site: Site) {
        let instances = self.program.instances;
        let (function, instruction) = (instances.function(site), instances.instruction(site));
        if let Some(touch) = instances.touch(site) {
            return self.visit_access(site, touch);
        }
        let (args, own) = (&instruction.args, self.of_value(site));
        let mark_all = |usage: &mut Self, values: &[Value]| {
            for &value in values {
                let ty = function[value].ty;
                let integer = if ty.is_int() { INTEGER } else { POINTER };
                usage.widths |= ty.width().map_or(0, of_width);
                usage.mark(site.with(value), ty.width().map_or(integer, of_width));
            }
        };
        match instruction.op {
            Op::Math(..) | Op::IntCompare(_) | Op::FloatCompare(_) | Op::Offset(_) => {
                return mark_all(self, args);
            }
            Op::Cast(Cast::Bits | Cast::Truncate | Cast::ZeroExtend | Cast::PointerToInt, _) => {}
            Op::Cast(Cast::IntToPointer, _) => return self.mark(site.with(args[0]), POINTER),
            Op::Cast(..) => return mark_all(self, args),
            Op::Int(IntOp::And | IntOp::Or | IntOp::Xor | IntOp::ShiftRight, _) => {}
            Op::Int(..) => mark_all(self, args),
            Op::Result(_) => {
                return instances.returned_to(site).into_iter().for_each(|it| self.grow(it, own));
            }
            Op::Call(_) => {
                let Some(instance) = instances.callee(site) else { return mark_all(self, args) };
                let parameters = &instances.all[instance].function().parameters;
                for (&value, &arg) in parameters.iter().zip(args) {
                    self.grow(site.with(arg), self.of_value(Site { instance, value }));
                }
            }
            _ => {}
        }
        for &operand in moved_operands(function, site.value) {
            self.grow(site.with(operand), own);
        }
    }

    fn visit_access(&mut self, site: Site, touch: Touch) {
        let instances = self.program.instances;
        let (pointer, extent) = (site.with(touch.pointer()), touch.extent());
        let ty = |value: Site| instances.instruction(value).ty;
        let instruction = instances.instruction(site);
        match (touch, instruction.op.marker()) {
            (_, Some(Marker::Compute(width))) => {
                for &side in &instruction.args[..2] {
                    self.note_run(site.with(side), width.bytes(), None, of_width(width));
                }
            }
            (_, Some(Marker::Seed(width) | Marker::Harvest(width))) => {
                self.note_run(pointer, width.bytes(), extent.bytes, of_width(width));
            }
            (_, Some(_))
            | (Touch::Write { source: Source::Constants | Source::Inputs(_), .. }, _) => {}
            (Touch::Read { .. }, _) if self.is_packing(site, site) => {}
            (Touch::Write { source: Source::Value(it), .. }, _)
                if self.is_packing(site, site.with(it)) => {}
            (Touch::Read { .. }, _) => {
                let uses = self.of_value(site);
                let uses = if uses.direct != 0 { uses.direct } else { uses.stored };
                self.note_value(pointer, site, uses);
            }
            (Touch::Write { source: Source::Value(value), .. }, _) => {
                let value = site.with(value);
                let held = self.program.held(value);
                let direct = self.of_value(value).direct;
                self.note_value(pointer, value, if direct != 0 { direct } else { held });
                let stored = self.of_memory(pointer, 0, extent.bytes).best();
                if ty(value).is_int() {
                    self.grow(value, ValueUses { direct: 0, stored });
                }
            }
            (Touch::Write { source: Source::Memory(_), .. }, _) if self.moves_text(site) => {}
            (Touch::Write { source: Source::Memory(from), .. }, _) => {
                self.copy_notes(pointer, site.with(from), extent);
                self.copy_notes(site.with(from), pointer, extent);
            }
        }
    }

    /// The use that counts, of a value that is loaded or stored. Its type speaks unless it is an integer.
    pub fn judge(&self, value: Site, uses: Uses) -> Uses {
        let ty = self.program.instances.instruction(value).ty;
        let uses = if ty.bytes().is_multiple_of(8) { uses } else { uses & !(F64 | POINTER) };
        match (ty.width().map(of_width), uses & FLOAT) {
            _ if ty.is_pointer() => POINTER,
            // Vector code loads two `f32`s as one `f64`.
            (Some(_), only @ (F32 | F64)) => only,
            (Some(own), _) => own,
            (None, 0) if uses & POINTER != 0 => POINTER,
            (None, 0) => uses,
            (None, floats) => floats,
        }
    }

    fn note_value(&mut self, pointer: Site, value: Site, uses: Uses) {
        let (uses, ty) = (self.judge(value, uses), self.program.instances.instruction(value).ty);
        let unit = match uses {
            F32 => 4,
            F64 | POINTER => 8,
            _ => ty.bytes(),
        };
        self.note_run(pointer, unit.min(ty.bytes()), Some(ty.bytes()), uses);
    }

    fn copy_notes(&mut self, to: Site, from: Site, extent: Extent) {
        let last = extent.bytes.map(|bytes| bytes.min(i64::MAX as u64) as i64 - 1);
        let targets = self.program.places(to);
        for (object, start) in self.program.places(from) {
            for note in self.notes[object].clone() {
                if note.offsets.overlaps(note.bytes, start, extent.bytes) {
                    let within = note.offsets.minus(start).within(0, last);
                    for &(target, at) in &targets {
                        self.note(target, Note { offsets: at.plus(within), ..note });
                    }
                }
            }
        }
    }
}
