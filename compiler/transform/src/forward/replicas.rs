//! Reads and writes shadows that are replicas, run by run.
//!
//! Floats have their derivatives there, as in any twin. An address is turned into a distance on its way
//! out, and back on its way in. An integer is written as it is, so that the user can go on using the replica.

use autodiff_analysis::{Form, Holds, Run, Source, Touch, touch};
use autodiff_ir::{Access, Cast, Helper, IntOp, Marker, Op, Role, Type, Value, Width};
use autodiff_refusals::Hazard;

use super::memory::Shadow;
use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::{Address, Linear};
use crate::signature::bytes_type;

/// One end of a transfer.
#[derive(Clone, Copy)]
struct End {
    shadow: Shadow,
    is_replica: bool,
}

impl Sweep<'_> {
    pub(super) fn has_replica(&self, pointer: Value) -> bool {
        self.job.analysis.shadow_memory(self.site(pointer)).is_some_and(|it| it.is_replica)
    }

    /// Writes the shadow of an instruction that has been placed, if it reads or writes a replica.
    pub(super) fn access_replica(&mut self, value: Value) -> bool {
        let Some(touch) = touch(self.source.function(), value) else { return false };
        let (pointer, align) = (touch.pointer(), touch.extent().align);
        match touch {
            Touch::Write { source: Source::Memory(from), .. } => {
                let has_source = self.job.analysis.source(self.site(value)).is_some();
                let from = has_source.then_some(from);
                if !self.has_replica(pointer) && !from.is_some_and(|it| self.has_replica(it)) {
                    return false;
                }
                self.copy_replica(value, from, align);
            }
            _ if !self.has_replica(pointer) => return false,
            Touch::Read { .. } => self.load_replica(value, pointer, align),
            Touch::Write { also_reads: true, .. } => self.exchange_in_replica(value),
            Touch::Write { source: Source::Value(stored), .. } => {
                self.store_replica(value, pointer, stored, align);
            }
            Touch::Write { .. } => self.copy_replica(value, None, align),
        }
        true
    }

    fn runs(&self, access: Value) -> Vec<Run> {
        self.job.analysis.points_to.replicas.runs[&self.site(access)].clone()
    }

    fn end(&mut self, pointer: Value, align: u64) -> End {
        End { shadow: self.shadow_behind(pointer, align), is_replica: self.has_replica(pointer) }
    }

    fn stop_at(&mut self, value: Value, hazard: Hazard) {
        self.refuse(&self.explain(value, hazard), None);
    }

    fn load_replica(&mut self, load: Value, pointer: Value, align: u64) {
        let Some(form) = self.form(load) else { return };
        let (from, ty) = (self.end(pointer, align), bytes_type(self.ty(load)));
        let address = from.shadow.address;
        if let Form::Derivatives(width) = form {
            let ty = self.declare_adjoint(load, width);
            return self.note(Linear::Load { result: load, from: address, ty });
        }
        let shadow = match self.runs(load)[..] {
            [Run { holds, .. }] if from.shadow.address.paged.is_none() => match holds {
                Holds::Integers => Some(self.function().zero(ty)),
                Holds::Pointers if ty == Type::word() => Some(self.load_distance(load, address)),
                _ if holds.width().is_none() || self.job.uses_tickets => None,
                _ => Some(self.load_shadow(address, ty)),
            },
            _ => None,
        };
        let shadow = shadow.unwrap_or_else(|| {
            let (staged, bytes) = (self.scratch(ty.bytes()), self.builder().size(ty.bytes()));
            self.read_replica(load, from, pointer, staged, bytes);
            self.builder().load(Access::aligned(16), staged, ty)
        });
        self.define(load, shadow);
    }

    /// A replica's pointer that is null, or is the primal's, leads to constants.
    fn load_distance(&mut self, load: Value, address: Address) -> Value {
        let replica = self.load_shadow(address, Type::word());
        let builder = &mut self.builder();
        let primal = builder.reinterpret(load, Type::word());
        let (is_null, zero) = (builder.equals_zero(replica), builder.size(0));
        let distance = builder.int(IntOp::Sub, replica, primal);
        let distance = builder.select(is_null, zero, distance);
        self.require_replica(load, 0, primal, distance);
        distance
    }

    fn require_replica(&mut self, read: Value, start: u64, primal: Value, distance: Value) {
        if self.job.analysis.points_to.replicas.written_through.contains(&(self.site(read), start))
        {
            let [text, length] = self.message(read, Hazard::SharedPointee);
            self.run_helper(Helper::RequireReplica, &[primal, distance, text, length]);
        }
    }

    fn store_replica(&mut self, store: Value, pointer: Value, stored: Value, align: u64) {
        if !self.has_effect(store) {
            return;
        }
        let (to, ty) = (self.end(pointer, align), self.ty(stored));
        let address = to.shadow.address;
        let only = match self.runs(store)[..] {
            [only] if self.counts_adjoints(store, only.holds) => Holds::Unclear,
            [only] if to.shadow.address.paged.is_none() => only.holds,
            _ => Holds::Unclear,
        };
        match (only, only.width()) {
            (_, Some(width)) if self.job.uses_tickets => {
                let bytes = self.builder().size(ty.bytes());
                self.check_guess(store, only, to, bytes);
                let (value, ty) =
                    (self.target(stored, width), self.job.batch.derivative_type(ty, width));
                self.note(Linear::Store { to: address, value, ty });
            }
            (_, Some(_)) => {
                let tangent = self.bytes(stored);
                self.store_shadow(address, tangent);
            }
            (Holds::Integers, _) => self.store_shadow(address, stored),
            (Holds::Pointers, _) if ty.bytes() == 8 => {
                let distance = self.bytes(stored);
                let builder = &mut self.builder();
                let [primal, distance] =
                    [stored, distance].map(|it| builder.reinterpret(it, Type::word()));
                let replica = builder.int(IntOp::Add, primal, distance);
                let replica = builder.cast(Cast::IntToPointer, replica, Type::POINTER);
                self.store_shadow(address, replica);
            }
            _ => {
                let (shadow, staged) = (self.bytes(stored), self.scratch(ty.bytes()));
                self.builder().store(Access::aligned(16), staged, shadow);
                let bytes = self.builder().size(ty.bytes());
                self.write_replica(store, to, pointer, staged, bytes);
            }
        }
    }

    /// A count that is changed atomically belongs to its own copy of the structure, and is left alone.
    fn exchange_in_replica(&mut self, exchange: Value) {
        if self.runs(exchange)[0].holds != Holds::Integers {
            self.stop_at(exchange, Hazard::UnclearBytes);
        }
        for result in self.take_results(exchange).into_iter().flatten() {
            if self.form(result).is_some() {
                let ty = bytes_type(self.ty(result));
                let zero = self.function().zero(ty);
                self.define(result, zero);
            }
        }
    }

    fn copy_replica(&mut self, copy: Value, from: Option<Value>, align: u64) {
        if !self.has_effect(copy) {
            return;
        }
        let args = &self.source.function()[copy].args;
        let (primal, bytes) = (args[0], args[2]);
        let (to, from) = (self.end(primal, align), from.map(|it| (it, self.end(it, align))));
        let is_mixed = |end: End| end.is_replica && end.shadow.address.paged.is_some();
        if !is_mixed(to) && !from.is_some_and(|it| is_mixed(it.1)) {
            let (runs, from) = (self.runs(copy), from.map(|it| it.1));
            // One run could overwrite what the next has yet to read.
            let may_overlap =
                matches!(self.source.function()[copy].op, Op::Copy { may_overlap: true, .. });
            let Some(from) =
                from.filter(|it| may_overlap && runs.len() > 1 && it.is_replica && to.is_replica)
            else {
                return self.transfer(copy, to, from, primal, bytes);
            };
            if !self.job.uses_tickets && runs.iter().any(|it| it.holds == Holds::Unclear) {
                return self.copy(to.shadow, Some(from.shadow), bytes);
            }
        }
        let staged = self.staging(bytes);
        match from {
            Some((_, from)) if from.is_replica => {
                self.read_replica(copy, from, primal, staged.address.twin, bytes);
            }
            from => self.copy(staged, from.map(|it| it.1.shadow), bytes),
        }
        match to.is_replica {
            true => self.write_replica(copy, to, primal, staged.address.twin, bytes),
            false => self.copy(to.shadow, Some(staged), bytes),
        }
    }

    /// Puts the shadow of what `primal` holds into `staged`, as bytes. It may be in the pages instead.
    fn read_replica(
        &mut self,
        access: Value,
        from: End,
        primal: Value,
        staged: Value,
        bytes: Value,
    ) {
        self.transfer(access, staged_at(staged), Some(from), primal, bytes);
        if let Some((paged, has_no_twin)) =
            from.shadow.address.paged.zip(from.shadow.address.is_constant)
        {
            let null = self.function().zero(Type::POINTER);
            let to = self.builder().select(has_no_twin, staged, null);
            self.run_helper(Helper::CopyShadow, &[to, null, null, paged, bytes]);
        }
    }

    fn write_replica(
        &mut self,
        access: Value,
        to: End,
        primal: Value,
        staged: Value,
        bytes: Value,
    ) {
        self.transfer(access, to, Some(staged_at(staged)), primal, bytes);
        if let Some((paged, has_no_twin)) =
            to.shadow.address.paged.zip(to.shadow.address.is_constant)
        {
            let null = self.function().zero(Type::POINTER);
            let paged = self.builder().select(has_no_twin, paged, null);
            self.run_helper(Helper::CopyShadow, &[null, paged, staged, null, bytes]);
        }
    }

    /// Overwrites a shadow. By now `primal` holds the bytes that it is the shadow of.
    fn transfer(&mut self, access: Value, to: End, from: Option<End>, primal: Value, bytes: Value) {
        for Run { start, bytes: known, holds } in self.runs(access) {
            let bytes = known.map_or(bytes, |it| self.builder().size(it));
            let primal = self.builder().offset_by(primal, start as i64);
            let (to, from) =
                (self.part(to, start, holds), from.map(|it| self.part(it, start, holds)));
            let is_verbatim =
                !self.job.uses_tickets && to.is_replica && from.is_some_and(|it| it.is_replica);
            // Memory that keeps the derivatives of one width has only constants of the other.
            let is_of_other_width = |end: &End| {
                let kept = holds.width().map(Form::Derivatives);
                !end.is_replica
                    && end.shadow.form != Form::Bytes
                    && kept.is_some_and(|it| it != end.shadow.form)
            };
            let from = from.filter(|it| !is_of_other_width(it));
            match holds {
                _ if is_of_other_width(&to) => {}
                Holds::Unclear if !is_verbatim => self.stop_at(access, Hazard::UnclearBytes),
                Holds::Pointers => self.move_pointers((access, start), to, from, primal, bytes),
                Holds::Integers if to.is_replica => {
                    let ([replica, _], null) =
                        (self.runtime_place(Some(to.shadow)), self.function().zero(Type::POINTER));
                    self.builder().run(Helper::WritePointers, &[replica, primal, null, bytes]);
                }
                Holds::Integers => self.copy(to.shadow, None, bytes),
                _ => {
                    self.check_guess(access, holds, to, bytes);
                    self.count_adjoints(access, holds, (to, from), bytes, -1);
                    self.copy(to.shadow, from.map(|it| it.shadow), bytes);
                    self.count_adjoints(access, holds, (to, from), bytes, 1);
                }
            }
        }
    }

    fn counts_adjoints(&self, access: Value, holds: Holds) -> bool {
        let replicas = &self.job.analysis.points_to.replicas;
        self.job.mode == Mode::Reverse && replicas.may_be_other_width(self.site(access), holds)
    }

    /// Counts on one side of a move, so that the run can tell if it has added floats of a guessed width.
    fn count_adjoints(
        &mut self,
        access: Value,
        holds: Holds,
        (to, from): (End, Option<End>),
        bytes: Value,
        sign: i64,
    ) {
        let width = holds.width().filter(|_| self.counts_adjoints(access, holds));
        // A lone word among other fields has no room for an `f64`.
        let is_lone = self.function().bits_of(bytes) == Some(4) && self.runs(access).len() > 1;
        let Some((width, from)) = width.zip(from).filter(|_| !is_lone) else { return };
        let [to, from] =
            [to, from].map(|it| self.runtime_place(it.is_replica.then_some(it.shadow))[0]);
        let [width, sign] = [width.bytes(), sign as u64].map(|it| self.builder().size(it));
        let [text, length] = self.message(access, Hazard::UnclearBytes);
        let args = vec![self.context(), to, from, width, bytes, sign, text, length];
        self.note(Linear::Runtime { helper: Helper::CountAdjoints, args });
    }

    /// The part of a shadow that begins at `start`.
    fn part(&mut self, mut end: End, start: u64, holds: Holds) -> End {
        let (builder, shadow) = (&mut self.builder(), &mut end.shadow);
        shadow.address.twin = builder.offset_by(shadow.address.twin, start as i64);
        let paged = shadow.address.paged.filter(|_| !end.is_replica);
        shadow.address.paged = paged.map(|it| builder.offset_by(it, start as i64));
        if end.is_replica && self.job.uses_tickets {
            shadow.form = Form::Derivatives(holds.width().unwrap_or(Width::F32));
        }
        end
    }

    fn move_pointers(
        &mut self,
        read: (Value, u64),
        to: End,
        from: Option<End>,
        primal: Value,
        bytes: Value,
    ) {
        let from = from.filter(|it| it.is_replica || it.shadow.form == Form::Bytes);
        if !to.is_replica && (from.is_none() || to.shadow.form != Form::Bytes) {
            return self.copy(to.shadow, None, bytes);
        }
        let distances = match self.function().bits_of(bytes) {
            Some(known) => staged_at(self.builder().stack(known as u64, 8)).shadow,
            None => self.staging(bytes),
        };
        match from {
            Some(from) if from.is_replica => {
                let [replica, _] = self.runtime_place(Some(from.shadow));
                let builder = &mut self.builder();
                builder
                    .run(Helper::ReadPointers, &[distances.address.twin, replica, primal, bytes]);
                if builder.function.bits_of(bytes).is_some() {
                    let [primal, distance] = [primal, distances.address.twin]
                        .map(|it| builder.load(Access::aligned(1), it, Type::word()));
                    self.require_replica(read.0, read.1, primal, distance);
                }
            }
            from => self.copy(distances, from.map(|it| it.shadow), bytes),
        }
        if to.is_replica {
            let [replica, _] = self.runtime_place(Some(to.shadow));
            self.builder()
                .run(Helper::WritePointers, &[replica, primal, distances.address.twin, bytes]);
        } else {
            self.copy(to.shadow, Some(distances), bytes);
        }
    }

    /// Reversing a move adds, which would ruin anything but floats.
    fn check_guess(&mut self, access: Value, holds: Holds, to: End, bytes: Value) {
        if let Holds::PerhapsFloats(width) = holds
            && to.is_replica
            && self.job.mode == Mode::Reverse
        {
            let ([replica, _], width) =
                (self.runtime_place(Some(to.shadow)), self.builder().size(width.bytes()));
            let [text, length] = self.message(access, Hazard::UnclearBytes);
            self.builder().run(Helper::RequireFloats, &[replica, width, bytes, text, length]);
        }
    }

    /// Stops at a call whose shadows the replica cannot serve.
    pub(super) fn check_call_on_replica(&mut self, call: Value) {
        let instruction = &self.source.function()[call];
        let analysis = self.job.analysis;
        if analysis.points_to.replicas.paired.is_none() || !self.has_effect(call) {
            return;
        }
        let moves = matches!(self.source.role(call), Some(Role::Reallocate { .. }));
        let is_unfit = |&pointer: &Value| {
            self.has_replica(pointer)
                && (moves && self.job.uses_tickets
                    || touch(self.source.function(), call).is_some()
                        && analysis.is_paged(self.site(pointer)))
        };
        if instruction.args.iter().take(2).any(is_unfit) {
            self.stop_at(call, Hazard::UnclearBytes);
        }
    }

    pub(super) fn reveal(&mut self, call: Value) {
        let args = &self.source.function()[call].args;
        let replica = self.twin(args[0]);
        self.builder().store(Access::aligned(8), args[Marker::Reveal.position("answer")], replica);
    }

    fn says_reverse(&mut self) -> Value {
        let is_reverse = self.job.mode == Mode::Reverse;
        self.builder().size(is_reverse.into())
    }

    /// The user may be left with this twin, and will free it as they free the primal.
    pub(super) fn new_replica(&mut self, bytes: Value) -> Value {
        let is_reverse = self.says_reverse();
        self.ask_helper(Helper::NewReplica, &[bytes, is_reverse])
    }

    pub(super) fn free_replica(&mut self, call: Value, pointer: Value) {
        let shadow = self.shadow_behind(pointer, 1);
        let [replica, _] = self.runtime_place(Some(shadow));
        let is_text = self.job.analysis.points_to.replicas.frees_text(self.site(call));
        let has_seeds = if is_text { self.builder().size(0) } else { self.says_reverse() };
        let [text, length] = self.message(call, Hazard::FreedInput);
        self.run_helper(Helper::FreeReplica, &[replica, has_seeds, text, length]);
    }
}

fn staged_at(twin: Value) -> End {
    let address = Address::of_twin(twin, Access::aligned(1));
    End { shadow: Shadow { address, form: Form::Bytes }, is_replica: false }
}
