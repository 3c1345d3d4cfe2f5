//! Copies shadow memory, converting between derivatives and tickets where the two sides differ.

use autodiff_analysis::{Floats, Form};
use autodiff_ir::{Access, Helper, IntOp, Op, Owner, Type, Value, Width};
use autodiff_refusals::Hazard;

use super::memory::Shadow;
use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::{Address, Linear, Target};

/// A copy of at most this many floats is transposed one float at a time, in registers.
const SHORT_COPY: u64 = 16;

impl Sweep<'_> {
    pub(super) fn copy_or_fill(&mut self, value: Value) {
        let instruction = &self.source.function()[value];
        let (Op::Copy { access, .. } | Op::Fill(access)) = instruction.op else { return };
        if self.has_effect(value) {
            let to = self.shadow_behind(instruction.args[0], access.align);
            let from = self.source_of(value, instruction.args[1], access.align);
            let moves_tickets = |it: Shadow| self.job.uses_tickets && it.form == Form::Bytes;
            // Tickets show by themselves that they were spliced.
            if !(moves_tickets(to) && from.is_none_or(moves_tickets))
                && let Some(width) = self.job.analysis.presumed_width(self.site(value))
            {
                let rest = self.builder().int_by(IntOp::And, instruction.args[2], width as i64 - 1);
                self.refuse_unless_zero(rest, value, Hazard::TornFloat);
            }
            self.copy(to, from, instruction.args[2]);
        }
    }

    /// The shadow memory that `reader` takes its bytes from, unless it is all zero.
    pub(super) fn source_of(
        &mut self,
        reader: Value,
        pointer: Value,
        align: u64,
    ) -> Option<Shadow> {
        let (place, _) = self.job.analysis.source(self.site(reader))?;
        Some(self.shadow_through(pointer, place, align))
    }

    /// One of the user's own shadows.
    pub(super) fn users_shadow(&self, twin: Value, width: Width) -> Shadow {
        let address = Address::of_twin(twin, self.job.access(Owner::Derivative, width.bytes()));
        let form = if self.job.uses_tickets { Form::Derivatives(width) } else { Form::Bytes };
        Shadow { address, form }
    }

    pub(super) fn run_bytes(&mut self, count: Value, width: Width) -> Value {
        self.builder().int_by(IntOp::Mul, count, width.bytes() as i64)
    }

    pub(super) fn harvest(&mut self, value: Value, width: Width) {
        let args = &self.source.function()[value].args;
        let from = self.source_of(value, args[0], width.bytes());
        let bytes = self.run_bytes(args[2], width);
        let to = self.users_shadow(args[1], width);
        self.copy(to, from, bytes);
        let may_be_spoiled = |(_, floats): (_, Floats)| match self.job.uses_tickets {
            _ if self.job.analysis.shared.iter().next().is_some() => true,
            // An operation makes a tangent NaN where there is no derivative.
            _ if !self.job.analysis.points_to.operations.is_empty() => true,
            true => self.job.analysis.mixes_floats(),
            false => floats.has(Floats::EDITED),
        };
        let source = self.job.analysis.source(self.site(value));
        if self.job.mode == Mode::Forward && source.is_some_and(may_be_spoiled) {
            let (size, bytes) =
                (self.builder().size(width.bytes()), self.twin_bytes(bytes, to.form));
            self.run_helper(Helper::CheckRun, &[size, args[1], bytes]);
        }
    }

    /// Overwrites `bytes` of shadow memory, with zeros if there is no source. They may overlap.
    pub(super) fn copy(&mut self, to: Shadow, from: Option<Shadow>, bytes: Value) {
        match (to.form, from.map(|from| (from, from.form))) {
            (Form::Bytes, None | Some((_, Form::Bytes))) => self.copy_bytes(to, from, bytes),
            (Form::Derivatives(width), None) => self.copy_adjoints(to, None, bytes, width),
            (Form::Derivatives(width), Some((_, form))) if form == to.form => {
                self.copy_adjoints(to, from, bytes, width);
            }
            // Only a twin's adjoints are sure to stay where they are while tickets are read.
            (_, Some((source, _)))
                if let Some(form) = kept_by_address(source).or(kept_by_address(to)) =>
            {
                let twin = self.new_twin(bytes, form);
                let between = Shadow {
                    address: Address::of_twin(twin, self.job.access(Owner::Derivative, 1)),
                    form,
                };
                self.copy(between, from, bytes);
                self.copy(to, Some(between), bytes);
            }
            (Form::Bytes, Some((from, Form::Derivatives(width)))) => {
                let is_direct = to.address.is_constant.is_none();
                let tickets = if is_direct { to } else { self.staging(bytes) };
                let [size, directions] = self.run_layout(width);
                let first = self
                    .ask_helper(Helper::IssueRun, &[size, directions, tickets.address.twin, bytes]);
                if !is_direct {
                    self.copy_bytes(to, Some(tickets), bytes);
                }
                let [derivatives, _] = self.runtime_place(Some(from));
                let args = [size, directions, first, derivatives, bytes];
                self.convert_run(Helper::FillRun, Helper::CollectRun, &args);
            }
            (Form::Derivatives(width), Some((from, _))) => {
                let tickets = self.staging(bytes);
                self.copy(tickets, Some(from), bytes);
                let [size, directions] = self.run_layout(width);
                let [derivatives, _] = self.runtime_place(Some(to));
                let args = [size, directions, tickets.address.twin, derivatives, bytes];
                self.convert_run(Helper::LookUpRun, Helper::RedeemRun, &args);
            }
        }
    }

    fn run_layout(&mut self, width: Width) -> [Value; 2] {
        [width.bytes(), self.job.batch.0].map(|number| self.builder().size(number))
    }

    fn convert_run(&mut self, forward: Helper, transposed: Helper, args: &[Value]) {
        match self.job.mode {
            Mode::Forward => self.run_helper(forward, args),
            Mode::Reverse => {
                let args = [&[self.context()], args].concat();
                self.note(Linear::Runtime { helper: transposed, args });
            }
        }
    }

    /// Memory for tickets that nothing will overwrite.
    pub(super) fn staging(&mut self, bytes: Value) -> Shadow {
        let twin = self.ask_helper(Helper::LastingTwin, &[bytes]);
        let address = Address::of_twin(twin, self.job.access(Owner::Derivative, 1));
        Shadow { address, form: Form::Bytes }
    }

    fn copy_bytes(&mut self, to: Shadow, from: Option<Shadow>, bytes: Value) {
        let is_direct = |side: Shadow| side.address.is_constant.is_none();
        if !is_direct(to) || !from.is_none_or(is_direct) {
            let (to, from) = (self.runtime_place(Some(to)), self.runtime_place(from));
            return self.run_helper(self.foreign_copy(), &[to[0], to[1], from[0], from[1], bytes]);
        }
        let (to, builder) = (to.address, &mut self.builder());
        match from {
            None => builder.clear(to.access, to.twin, bytes),
            Some(Shadow { address: from, .. }) => {
                let align = to.access.align.min(from.access.align);
                let access = Access { align, class: None, ..to.access };
                let op = Op::Copy { access, may_overlap: true };
                builder.push(op, &[to.twin, from.twin, bytes], Type::VOID);
            }
        }
    }

    /// Notes a copy between two places as the runtime takes them, whose shadows hold adjoints.
    pub(super) fn move_foreign(
        &mut self,
        to: [Value; 2],
        from: [Value; 2],
        bytes: Value,
        width: Width,
    ) {
        let [width, scale] = self.run_layout(width);
        let args = vec![self.context(), to[0], to[1], from[0], from[1], bytes, scale, width];
        self.note(Linear::Runtime { helper: Helper::MoveForeign, args });
    }

    fn copy_adjoints(&mut self, to: Shadow, from: Option<Shadow>, bytes: Value, width: Width) {
        let count = self.function().bits_of(bytes).map(|bytes| bytes as u64 / width.bytes());
        let is_foreign = kept_by_address(to).or(from.and_then(kept_by_address)).is_some();
        if is_foreign && (from.is_none() || count.is_none_or(|count| count > SHORT_COPY)) {
            let (to, from) = (self.runtime_place(Some(to)), self.runtime_place(from));
            return self.move_foreign(to, from, bytes, width);
        }
        let bytes = self.twin_bytes(bytes, to.form);
        match (from, count) {
            _ if self.job.mode == Mode::Forward => self.copy_bytes(to, from, bytes),
            (None, _) if to.address.is_constant.is_none() => {
                self.note(Linear::Clear { to: to.address, bytes });
            }
            (Some(from), Some(count @ ..=SHORT_COPY)) => {
                let ty = self.job.batch.widen(Type::float(width));
                let at = |sweep: &mut Self, side: Address, index: u64| {
                    let twin = sweep.builder().offset_by(side.twin, (index * ty.bytes()) as i64);
                    let step = (index * width.bytes()) as i64;
                    let paged = side.paged.map(|primal| sweep.builder().offset_by(primal, step));
                    Address { twin, paged, ..side }
                };
                let floats: Vec<Value> = (0..count).map(|_| self.fresh_adjoint(ty)).collect();
                for (index, &result) in (0..).zip(&floats) {
                    let from = at(self, from.address, index);
                    self.note(Linear::Load { result, from, ty });
                }
                for (index, &float) in (0..).zip(&floats) {
                    let to = at(self, to.address, index);
                    self.note(Linear::Store { to, value: Some(Target::Adjoint(float)), ty });
                }
            }
            _ => {
                let helper = match width {
                    Width::F32 => Helper::MoveAdjoints32,
                    Width::F64 => Helper::MoveAdjoints64,
                };
                let args =
                    vec![self.runtime_place(Some(to))[0], self.runtime_place(from)[0], bytes];
                self.note(Linear::Runtime { helper, args });
            }
        }
    }
}

/// The form of shadow memory that may be foreign, if it holds adjoints.
fn kept_by_address(shadow: Shadow) -> Option<Form> {
    Some(shadow.form).filter(|&form| form != Form::Bytes && shadow.address.paged.is_some())
}
