//! What each instruction adds to the contents of values and memory.

use autodiff_ir::{Constant, Effect, Instruction, Marker, Op, Value, Width};

use super::result::Obstacle;
use super::solver::Solver;
use crate::memory::{Cell, Content, Extent, Floats, Offsets, Origin};
use crate::site::Site;
use crate::touch::{Source, Touch};

impl Solver<'_> {
    pub(super) fn visit(&mut self, site: Site) {
        let instruction = self.found.instances.instruction(site).clone();
        if let Some(touch) = self.found.instances.touch(site) {
            return self.visit_access(site, &instruction, touch);
        }
        let content = match &instruction.op {
            Op::Constant(Constant::Address(symbol, offset)) => self.address(*symbol, *offset),
            Op::Constant(Constant::Opaque(_)) | Op::ThreadLocal(_) => Content::foreign(),
            Op::Stack { align, .. } => self.allocate(site, Origin::Stack(site), *align),
            Op::Call(call) => return self.visit_call(site, &instruction, call),
            Op::Opaque { effect: Effect::Unknown, .. } => {
                return self.visit_obstacle(site, &instruction, Obstacle::Opaque);
            }
            Op::Opaque { effect: Effect::Pure, .. } => {
                let mut mixed = self.union(site, &instruction.args).moved(Offsets::ANY);
                mixed.floats = mixed.floats.edited();
                return self.grow_results(site, |_, _| mixed.clone());
            }
            _ => self.compute(site, &instruction),
        };
        self.grow(site, &content);
    }

    fn visit_access(&mut self, site: Site, instruction: &Instruction, touch: Touch) {
        let (mut pointer, extent) = (self.content(site, touch.pointer()), touch.extent());
        let Touch::Write { source, also_reads, .. } = touch else {
            let found =
                match self.slot(site).filter(|_| !self.is_untyped(site.with(touch.pointer()))) {
                    Some(slot) => self.read_slot(site, &pointer, slot),
                    None => self.load(site, touch.pointer(), extent),
                };
            return self.grow(site, &found);
        };
        let whole = |content| {
            vec![Cell { offsets: Offsets::ZERO, bytes: extent.bytes.unwrap_or(1), content }]
        };
        let floats = |width: Width| {
            vec![Cell {
                offsets: Offsets::pieces(width.bytes(), extent.bytes),
                bytes: width.bytes(),
                content: Content::floats(Floats::of(width)),
            }]
        };
        let mut cells = match source {
            Source::Value(value) => whole(self.content(site, value)),
            Source::Memory(from) if let Some(Marker::Compute(width)) = instruction.op.marker() => {
                let from = self.content(site, from);
                let is_constant = self.read(site, &from, extent).floats.is_none();
                if is_constant { Vec::new() } else { floats(width) }
            }
            Source::Memory(from) if self.is_untyped(site.with(from)) => {
                self.cells_by_runs(site, from, extent)
            }
            Source::Memory(from) => self.cells_behind(site, from, extent),
            Source::Inputs(width) => floats(width),
            Source::Constants
                if instruction.op.marker() == Some(Marker::Overwritten)
                    && self.found.instances.function(site).bits_of(instruction.args[2])
                        == Some(0) =>
            {
                Vec::new()
            }
            Source::Constants
                if let Some(Marker::Overwritten | Marker::Import(_)) = instruction.op.marker() =>
            {
                vec![Cell {
                    offsets: Offsets::pieces(1, extent.bytes),
                    bytes: 1,
                    content: Content::foreign(),
                }]
            }
            // A pointer that loses its shadow leads to foreign memory from then on.
            Source::Constants
                if instruction.op.marker() == Some(Marker::DetachBytes)
                    && self.found.instances.function(site).bits_of(instruction.args[3])
                        != Some(0) =>
            {
                let mut cells = self.cells_behind(site, instruction.args[0], extent);
                cells.retain(|cell| {
                    cell.content.objects().any(|it| !self.found.memory.is_constant(it))
                });
                cells.iter_mut().for_each(|cell| cell.content = Content::foreign());
                cells
            }
            Source::Constants => Vec::new(),
        };
        if self.found.instances.is_inactive(site) {
            cells.iter_mut().for_each(|cell| cell.content.floats = Floats::NONE);
        }
        if also_reads {
            let old = self.load(site, touch.pointer(), extent);
            self.grow_results(site, |_, _| old.clone());
            if let Op::Opaque { effect: Effect::Update, .. } = instruction.op {
                let new = &mut cells[0].content;
                new.join(&old);
                *new = Content { floats: new.floats.edited(), ..new.clone().moved(Offsets::ANY) };
            }
        }
        if let Some(slot) = self.slot(site) {
            self.write_slot(slot, &cells[0].content);
        }
        if let Source::Value(value) = source {
            self.spare_constants(site, value, &mut pointer);
        }
        self.write_through(&pointer, extent, &cells);
    }

    fn load(&mut self, site: Site, pointer: Value, extent: Extent) -> Content {
        if !self.is_untyped(site.with(pointer)) {
            return self.read(site, &self.content(site, pointer), extent);
        }
        let mut found = Content::default();
        self.cells_by_runs(site, pointer, extent).iter().for_each(|it| _ = found.join(&it.content));
        found
    }

    /// The cells that a copy picks up, with offsets that count from its start.
    fn cells_behind(&mut self, site: Site, from: Value, extent: Extent) -> Vec<Cell> {
        let from = self.content(site, from);
        self.subscribe(site, from.objects());
        let memory = &self.found.memory;
        let last = extent.bytes.map(|bytes| bytes.min(i64::MAX as u64) as i64 - 1);
        let mut cells: Vec<Cell> = Vec::new();
        for &target in &from.targets {
            for cell in memory.cells_at(target, extent.bytes) {
                let grain = memory.grain(target, extent);
                // An aligned word cannot hang over the start of an aligned copy.
                let is_inside = grain.min(cell.offsets.alignment()) >= cell.bytes;
                let overhang = if is_inside { 0 } else { cell.bytes as i64 - 1 };
                let offsets = cell.offsets.minus(target.1).within(-overhang, last);
                let same = cells.iter().position(|c| c.offsets == offsets && c.bytes == cell.bytes);
                let at = same.unwrap_or_else(|| {
                    cells.push(Cell { offsets, bytes: cell.bytes, content: Content::default() });
                    cells.len() - 1
                });
                cells[at].content.join_cut(&cell.content, grain);
            }
        }
        cells
    }
}
