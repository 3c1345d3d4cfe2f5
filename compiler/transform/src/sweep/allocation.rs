//! Makes and ends twins.
//!
//! In forward mode a twin lives as long as its primal. In reverse mode it lasts until the
//! derivative returns, since the reverse sweep visits allocations that the primal has freed.

use autodiff_analysis::{Form, Route};
use autodiff_ir::{Access, IntOp, IntPredicate, Marker, Type, Value, Width};

use super::Sweep;
use crate::Mode;
use crate::linear::Linear;
use crate::runtime::Helper;

/// The twin of a larger stack slot could overflow the stack where the primal does not.
const LARGEST_BATCH_ON_STACK: u64 = 1 << 14;

impl Sweep<'_> {
    /// A twin for `bytes` of primal memory.
    fn new_twin(&mut self, bytes: Value, form: Form) -> Value {
        let bytes = self.twin_bytes(bytes, form);
        let helper = match (self.job.mode, form) {
            (Mode::Forward, _) => Helper::FreeableTwin,
            (Mode::Reverse, Form::Bytes) => Helper::LastingTwin,
            (Mode::Reverse, Form::Derivatives(_)) => Helper::Derivatives,
        };
        self.ask_helper(helper, &[bytes])
    }

    pub(super) fn twin_bytes(&mut self, bytes: Value, form: Form) -> Value {
        let scale = self.scale(form);
        self.builder().int_by(IntOp::Mul, bytes, scale)
    }

    fn form_made(&self, maker: Value) -> Option<Form> {
        self.job.analysis.twin_made(self.site(maker)).map(|place| place.form)
    }

    pub(super) fn stack(&mut self, value: Value, bytes: u64, align: u64) {
        let is_preserved = self.job.analysis.is_guarded(self.site(value));
        if is_preserved {
            self.move_off_stack(value, bytes, align);
        }
        let Some(form) = self.form_made(value) else { return };
        let wide = bytes * self.scale(form) as u64;
        // Adjoints are needed after most frames have gone.
        let is_short_lived = form == Form::Bytes
            || self.job.mode == Mode::Forward
            || self.job.analysis.shares_frame(self.instance);
        let twin = if is_short_lived && !is_preserved && wide <= bytes.max(LARGEST_BATCH_ON_STACK) {
            let builder = &mut self.builder();
            let (twin, size) = (builder.stack(wide, align.max(8)), builder.size(wide));
            builder.clear(Access::aligned(8), twin, size);
            twin
        } else {
            let size = self.builder().size(bytes);
            let twin = self.new_twin(size, form);
            self.freed_at_exit.extend((self.job.mode == Mode::Forward).then_some(twin));
            twin
        };
        self.define_twin(value, value, twin);
    }

    pub(super) fn allocate(&mut self, call: Value, pointer: Value, is_array: bool) {
        let Some(form) = self.form_made(call) else { return };
        let args = &self.source.function()[call].args;
        let builder = &mut self.builder();
        let bytes = if is_array { builder.int(IntOp::Mul, args[0], args[1]) } else { args[0] };
        let (has_failed, nothing) = (builder.equals_zero(pointer), builder.size(0));
        let bytes = builder.select(has_failed, nothing, bytes);
        let twin = self.new_twin(bytes, form);
        self.define_twin(pointer, pointer, twin);
    }

    /// Growing is a new allocation, a copy and a free, even if the primal stays where it is.
    pub(super) fn reallocate(&mut self, call: Value, pointer: Value) {
        let [old, old_bytes, _, new_bytes] = self.source.function()[call].args[..] else {
            unreachable!("Rust's allocator takes four arguments");
        };
        let from = self.shadow_behind(old, 1);
        let builder = &mut self.builder();
        let shrinks = builder.compare(IntPredicate::UnsignedLess, new_bytes, old_bytes);
        let kept = builder.select(shrinks, new_bytes, old_bytes);
        let (has_failed, nothing) = (builder.equals_zero(pointer), builder.size(0));
        let kept = builder.select(has_failed, nothing, kept);
        let is_twinless = from.address.is_constant;
        let needs_none =
            is_twinless.map_or(has_failed, |it| builder.int(IntOp::Or, it, has_failed));
        let bytes = builder.select(needs_none, nothing, new_bytes);
        let mut to = from;
        to.address.twin = self.new_twin(bytes, from.form);
        to.paged = from.paged.map(|_| pointer);
        self.copy(to, Some(from), kept);
        if from.paged.is_some() {
            let old_bytes = self.builder().select(has_failed, nothing, old_bytes);
            self.clear_pages_beside([old, old_bytes], [pointer, kept]);
        }
        if self.job.mode == Mode::Forward {
            let ([twin, _], null) =
                (self.runtime_place(Some(from)), self.out.function.zero(Type::POINTER));
            let twin = self.builder().select(has_failed, null, twin);
            self.run_helper(Helper::FreeTwin, &[twin]);
        }
        self.define_twin(pointer, pointer, to.address.twin);
        if let Some(is_twinless) = is_twinless {
            let distance = self.bytes(pointer);
            self.bytes[pointer] = Some(self.builder().select(is_twinless, nothing, distance));
        }
    }

    /// Clears the pages of what a reallocation gives up: `old` less `kept`, which it may overlap.
    fn clear_pages_beside(&mut self, old: [Value; 2], kept: [Value; 2]) {
        let builder = &mut self.builder();
        let [(start, end), (kept_start, kept_end)] = [old, kept].map(|[pointer, bytes]| {
            let start = builder.reinterpret(pointer, Type::I64);
            (start, builder.int(IntOp::Add, start, bytes))
        });
        let [below, above] = [kept_start, kept_end].map(|edge| {
            let is_before = builder.compare(IntPredicate::UnsignedLess, edge, start);
            let is_after = builder.compare(IntPredicate::UnsignedGreater, edge, end);
            let edge = builder.select(is_before, start, edge);
            builder.select(is_after, end, edge)
        });
        for (from, to) in [(start, below), (above, end)] {
            let builder = &mut self.builder();
            let (primal, bytes) =
                (builder.reinterpret(from, Type::POINTER), builder.int(IntOp::Sub, to, from));
            self.clear_pages(primal, bytes);
        }
    }

    fn clear_pages(&mut self, primal: Value, bytes: Value) {
        let null = self.out.function.zero(Type::POINTER);
        self.run_helper(Helper::CopyShadow, &[null, primal, null, null, bytes]);
    }

    /// Ends the shadow of memory that is freed. `bytes` is known for Rust's allocator.
    pub(super) fn free(&mut self, pointer: Value, bytes: Option<Value>) {
        let place = self.job.analysis.place(self.site(pointer));
        let shadow = self.shadow_behind(pointer, 1);
        let [twin, primal] = self.runtime_place(Some(shadow));
        if let (Some(bytes), Some(Route::TwinOrPages)) = (bytes, place.map(|place| place.route)) {
            self.clear_pages(primal, bytes);
        }
        if self.job.mode == Mode::Forward {
            self.run_helper(Helper::FreeTwin, &[twin]);
        }
    }

    pub(super) fn marker(&mut self, call: Value, marker: Marker, result: Option<Value>) {
        if !self.has_effect(call) {
            return;
        }
        let args = &self.source.function()[call].args;
        let twin = match marker {
            Marker::Adopt => {
                let form = self.form_made(call).expect("the marker has an effect");
                self.new_twin(args[1], form)
            }
            Marker::Lend(width) => self.lend(call, width),
            Marker::LendRaw(_) => args[1],
            Marker::Link => {
                let distance = self.bytes(args[1]);
                return self.write_bytes(args[0], distance, 8);
            }
            Marker::Seed(width) | Marker::Detach(width) => {
                let from =
                    (marker == Marker::Seed(width)).then(|| self.users_shadow(args[1], width));
                let to = self.shadow_behind(args[0], width.bytes());
                let bytes = self.run_bytes(args[args.len() - 1], width);
                return self.copy(to, from, bytes);
            }
            Marker::Overwritten => {
                let to = self.shadow_behind(args[0], 1);
                return self.copy(to, None, args[1]);
            }
            Marker::Harvest(width) => return self.harvest(call, width),
            Marker::Backward if self.job.mode == Mode::Reverse => {
                self.run_helper(Helper::Keep, &[args[2], args[1]]);
                return self
                    .note(Linear::Runtime { helper: Helper::Run, args: args[..2].to_vec() });
            }
            _ => return,
        };
        result.into_iter().for_each(|pointer| self.define_twin(pointer, args[0], twin));
    }

    fn lend(&mut self, call: Value, width: Width) -> Value {
        let (args, site) = (&self.source.function()[call].args, self.site(call));
        let place = self.job.analysis.twin_made(site).expect("the marker has an effect");
        let bytes = self.run_bytes(args[2], width);
        match (self.job.uses_tickets(), place.form) {
            // A slice may be its own tangent, at a distance that would say that it has none.
            (false, _) if self.job.analysis.twin_is_tested(site) => {
                self.ask_helper(Helper::DistinctTwin, &[args[0], args[1], bytes])
            }
            (true, Form::Bytes) => {
                let twin = self.new_twin(bytes, place.form);
                let to = self.shadow_at(twin, place, width.bytes());
                self.copy(to, Some(self.users_shadow(args[1], width)), bytes);
                twin
            }
            _ => args[1],
        }
    }
}
