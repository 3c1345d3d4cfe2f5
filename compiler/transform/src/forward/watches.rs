//! Shows the runtime the accesses of which only the run can tell whether they meet.

use autodiff_analysis::{Path, Source, Touch, touch, touches_primal};
use autodiff_ir::codes::visit;
use autodiff_ir::{Access, Cast, Effect, Helper, Marker, Op, Role, Type, Value};
use autodiff_refusals::Hazard;

use super::sweep::Sweep;

impl Sweep<'_> {
    pub(super) fn watch(&mut self, value: Value) {
        let (analysis, site) = (self.job.analysis, self.site(value));
        for &(pointer, kind) in analysis.replays.watches.get(&site).into_iter().flatten() {
            let [address, bytes] = self.touched(value, pointer);
            let kind = self.builder().size(kind as u64);
            let [text, length] = self.message(value, Hazard::DependentSteps);
            self.run_helper(Helper::Watch, &[address, bytes, kind, text, length]);
        }
        for &(pointer, kind, path) in analysis.cell_uses.get(&site).into_iter().flatten() {
            let [address, bytes] = self.touched(value, pointer);
            let kind = self.builder().size(kind as u64);
            let path = match path {
                Path::Distance => self.bytes(pointer),
                Path::Foreign => self.builder().size(0),
                Path::Other => self.builder().size(1),
            };
            let [text, length] = self.message(value, Hazard::TwoPaths);
            self.run_helper(Helper::UseCell, &[address, bytes, kind, path, text, length]);
        }
    }

    /// Tells the runtime of an atomic instruction, so that it does not take it for another thread's.
    pub(super) fn announce_visit(&mut self, value: Value) {
        let Some(guards) = self.job.analysis.visit(self.site(value)) else { return };
        let (op, args) = self.source.function().parts(value);
        let stored = args[1..].last();
        let flags = [
            (op.reads_atomically(), visit::READS),
            (stored.is_some(), visit::WRITES),
            (stored.is_some_and(|&it| self.form(it).is_some()), visit::PUBLISHES),
            (guards, visit::GUARDS),
        ];
        let code: usize = flags.iter().filter(|it| it.0).map(|it| it.1).sum();
        let code = self.builder().size(code as u64);
        self.run_helper(Helper::Visit, &[args[0], code]);
    }

    /// Looks for another thread's changes to what an instruction is about to read.
    pub(super) fn verify_shared(&mut self, value: Value) {
        let (analysis, function) = (self.job.analysis, self.source.function());
        let (instruction, has_effect) = (&function[value], self.has_effect(value));
        let moves = matches!(self.source.role(value), Some(Role::Reallocate { .. }));
        let pointer = match touch(function, value).filter(|_| touches_primal(&instruction.op)) {
            Some(Touch::Read { pointer, .. }) if self.form(value).is_some() => pointer,
            Some(Touch::Write { source: Source::Memory(from), .. })
                if has_effect && analysis.source(self.site(value)).is_some() =>
            {
                from
            }
            Some(Touch::Write { pointer, also_reads: true, .. }) if has_effect => pointer,
            None if moves && has_effect => instruction.args[0],
            _ => return,
        };
        if analysis.is_shared(self.site(pointer)) {
            let [text, length] = self.message(value, Hazard::SharedRead);
            let bytes = if moves { instruction.args[1] } else { self.touched(value, pointer)[1] };
            let shadow = self.form(pointer).map(|_| self.shadow_behind(pointer, 1));
            let [twin, _] = self.runtime_place(shadow);
            if analysis.answers.contains(&self.site(value)) {
                let [text, length] = self.message(value, Hazard::Answer);
                let is_guarded = analysis.points_to.guards.reads.contains(&self.site(value));
                let is_guarded = self.builder().size(is_guarded.into());
                let args = [twin, pointer, bytes, is_guarded, text, length];
                self.run_helper(Helper::RequireOwn, &args);
            }
            self.run_helper(Helper::Verify, &[twin, pointer, bytes, text, length]);
        }
    }

    pub(super) fn witness_shared(&mut self, value: Value) {
        if let Some(Touch::Write { pointer, .. }) = touch(self.source.function(), value)
            && self.job.analysis.is_shared(self.site(pointer))
            && !matches!(self.source.function()[value].op.marker(), Some(Marker::Import(_)))
        {
            let [_, bytes] = self.touched(value, pointer);
            let written = self.written_atomically(value).unwrap_or(pointer);
            let distance = self.bytes(pointer);
            self.run_helper(Helper::Witness, &[pointer, written, bytes, distance]);
        }
    }

    /// A copy of what an atomic instruction has left in memory, where another thread may replace it at once.
    fn written_atomically(&mut self, value: Value) -> Option<Value> {
        let (op, args) = self.source.function().parts(value);
        let new = *args.last()?;
        let ty = self.ty(new);
        let written = match op {
            Op::Opaque { effect: Effect::CompareSwap, .. } => {
                let builder = &mut self.builder();
                let old = builder.push(Op::Result(0), &[value], ty);
                let succeeded = builder.push(Op::Result(1), &[value], Type::BOOL);
                builder.select(succeeded, new, old)
            }
            Op::Opaque { effect: Effect::Swap, .. } => new,
            Op::Store(_) if op.is_atomic() => new,
            _ => return None,
        };
        let copy = self.scratch(ty.bytes());
        self.builder().store(Access::aligned(16), copy, written);
        Some(copy)
    }

    /// Remembers the `bytes` behind a pointer, if another thread may change them. They have a twin,
    /// unless they are `like` memory that has none.
    pub(super) fn witness(&mut self, pointer: Value, bytes: Value, like: Option<Value>) {
        if self.job.analysis.is_shared(self.site(pointer)) {
            let distance = match like {
                Some(like) => self.bytes(like),
                None => self.builder().size(1),
            };
            self.run_helper(Helper::Witness, &[pointer, pointer, bytes, distance]);
        }
    }

    /// The address and the length of what an instruction touches through `pointer`.
    fn touched(&mut self, value: Value, pointer: Value) -> [Value; 2] {
        let instruction = &self.source.function()[value];
        let args = &instruction.args;
        // A marker is given its length.
        let bytes = match instruction.op.marker() {
            Some(marker @ Marker::Compute(_)) if pointer != args[0] => {
                args[marker.position("from_bytes")]
            }
            _ => self.length(value).unwrap_or(args[args.len() - 1]),
        };
        [self.builder().cast(Cast::PointerToInt, pointer, Type::word()), bytes]
    }
}
