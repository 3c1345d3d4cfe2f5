//! Makes and ends twins.
//!
//! In forward mode a twin lives as long as its primal. In reverse mode it lasts until the
//! derivative returns, since the reverse sweep visits allocations that the primal has freed.

use autodiff_analysis::{Form, Instance, Route};
use autodiff_ir::{Access, IntOp, IntPredicate, Marker, Type, Value, Width};

use super::Sweep;
use crate::Mode;
use crate::runtime::Helper;

impl Sweep<'_> {
    fn new_twin(&mut self, bytes: Value) -> Value {
        match self.job.mode {
            Mode::Forward => self.ask_helper(Helper::FreeableTwin, &[bytes]),
            Mode::Reverse => self.ask_helper(Helper::LastingTwin, &[bytes]),
        }
    }

    pub(super) fn stack(&mut self, value: Value, bytes: u64, align: u64) {
        let Some(place) = self.job.analysis.twin_made(self.site(value)) else { return };
        let size = self.builder().size(bytes);
        // Only the thunk's frame is still there when the reverse sweep needs the adjoints.
        let twin = if place.form == Form::Bytes || self.instance == Instance::ROOT {
            let builder = &mut self.builder();
            let twin = builder.stack(bytes, align.max(8));
            builder.clear(Access::aligned(8), twin, size);
            twin
        } else {
            self.ask_helper(Helper::LastingTwin, &[size])
        };
        self.define_twin(value, value, twin);
    }

    pub(super) fn allocate(&mut self, call: Value, pointer: Value, is_array: bool) {
        if self.job.analysis.twin_made(self.site(call)).is_none() {
            return;
        }
        let args = &self.source.function()[call].args;
        let builder = &mut self.builder();
        let bytes = if is_array { builder.int(IntOp::Mul, args[0], args[1]) } else { args[0] };
        let (has_failed, nothing) = (builder.equals_zero(pointer), builder.size(0));
        let bytes = builder.select(has_failed, nothing, bytes);
        let twin = self.new_twin(bytes);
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
        to.address.twin = self.new_twin(bytes);
        to.paged = from.paged.map(|_| pointer);
        self.copy(to, Some(from), kept);
        if self.job.mode == Mode::Forward {
            let ([twin, _], null) =
                (self.runtime_place(Some(from)), self.out.function.zero(Type::POINTER));
            let twin = self.builder().select(has_failed, null, twin);
            self.run_helper(Helper::FreeTwin, &[twin]);
        }
        let twin = self.twin_or(to.address, pointer);
        self.define_twin(pointer, pointer, twin);
    }

    /// Ends the shadow of memory that is freed. `bytes` is known for Rust's allocator.
    pub(super) fn free(&mut self, pointer: Value, bytes: Option<Value>) {
        let place = self.job.analysis.place(self.site(pointer));
        let shadow = self.shadow_behind(pointer, 1);
        let [twin, primal] = self.runtime_place(Some(shadow));
        if let (Some(bytes), Some(Route::TwinOrPages)) = (bytes, place.map(|place| place.route)) {
            let null = self.out.function.zero(Type::POINTER);
            self.run_helper(Helper::CopyShadow, &[null, primal, null, null, bytes]);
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
            Marker::Adopt => self.new_twin(args[1]),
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
            Marker::Harvest(width) => return self.harvest(call, width),
            Marker::Constant => return,
        };
        result.into_iter().for_each(|pointer| self.define_twin(pointer, args[0], twin));
    }

    fn lend(&mut self, call: Value, width: Width) -> Value {
        let (args, site) = (&self.source.function()[call].args, self.site(call));
        let place = self.job.analysis.twin_made(site).expect("the marker has an effect");
        let bytes = self.run_bytes(args[2], width);
        match (self.job.mode, place.form) {
            // A slice may be its own tangent, at a distance that would say that it has none.
            (Mode::Forward, _) if self.job.analysis.twin_is_tested(site) => {
                self.ask_helper(Helper::DistinctTwin, &[args[0], args[1], bytes])
            }
            (Mode::Reverse, Form::Bytes) => {
                let twin = self.new_twin(bytes);
                let to = self.shadow_at(twin, place, width.bytes());
                self.copy(to, Some(self.users_shadow(args[1], width)), bytes);
                twin
            }
            _ => args[1],
        }
    }
}
