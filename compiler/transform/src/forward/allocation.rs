//! Makes and ends twins.
//!
//! In forward mode a twin lives as long as its primal. In reverse mode it lasts until the
//! derivative returns, since the reverse sweep visits allocations that the primal has freed. But a
//! later allocation may use it meanwhile.

use autodiff_analysis::{Analysis, Form, Instance, Object, Origin, Route};
use autodiff_ir::{Access, Helper, IntOp, IntPredicate, Role, Type, Value, Width};
use autodiff_passes::Pass;

use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::Linear;

/// The twin of a larger stack slot could overflow the stack where the primal does not.
const LARGEST_BATCH_ON_STACK: u64 = 1 << 14;

/// The runtime uses no smaller twin again.
const SMALLEST_REUSED: u128 = 512;

impl Sweep<'_> {
    /// A twin for `bytes` of primal memory.
    pub(super) fn new_twin(&mut self, bytes: Value, form: Form) -> Value {
        let bytes = self.bytes_to_allocate(bytes, form);
        let helper = match (self.job.mode, form) {
            _ if self.recycles(form) => Helper::RecycledTwin,
            (Mode::Forward, _) => Helper::FreeableTwin,
            (Mode::Reverse, Form::Bytes) => Helper::LastingTwin,
            (Mode::Reverse, Form::Derivatives(_)) => Helper::Derivatives,
        };
        self.ask_helper(helper, &[bytes])
    }

    pub(super) fn vacate(&mut self, call: Value) {
        let args = &self.source.function()[call].args;
        let Some(shadow) = self.source_of(call, args[0], 8) else { return };
        if self.recycles(shadow.form) {
            let ([twin, _], bytes) =
                (self.runtime_place(Some(shadow)), self.run_bytes(args[1], Width::F64));
            let bytes = self.twin_bytes(bytes, shadow.form);
            self.run_helper(Helper::Vacate, &[twin, bytes]);
        }
    }

    /// An enclosing derivative could not tell recycled twins apart.
    fn recycles(&self, form: Form) -> bool {
        self.job.mode == Mode::Forward && self.scale(form) > 1 && !self.job.is_nested
    }

    /// A twin for an allocation that asked for `asked` bytes, and got `bytes`.
    fn heap_twin(&mut self, asked: Value, bytes: Value, form: Form) -> Value {
        let holds_adjoints = form != Form::Bytes;
        // Only what may run again gains from it, and only a reverse part can leave the twin clean.
        let may_repeat = self.instance != Instance::ROOT || self.source.loops.depth(self.block) > 0;
        let can_clear = !holds_adjoints || self.job.plan.reversed.contains(self.instance);
        let is_worth_it = self.reuses_twins(asked, form) && may_repeat && can_clear;
        if !(is_worth_it && self.job.pipeline.fires(Pass::ReuseTwins)) {
            return self.new_twin(bytes, form);
        }
        let (bytes, kind) =
            (self.bytes_to_allocate(bytes, form), self.builder().size(holds_adjoints.into()));
        let twin = self.ask_helper(Helper::ReusedTwin, &[bytes, kind]);
        if holds_adjoints {
            let has_forks = !self.job.plan.forks.inside.is_empty();
            let helper = if has_forks { Helper::ClearShared } else { Helper::ClearTwin };
            self.note(Linear::Runtime { helper, args: vec![self.context(), twin, bytes] });
        }
        twin
    }

    pub(super) fn has_cut_address(&self, pointer: Value) -> bool {
        let Analysis { points_to, layout, .. } = self.job.analysis;
        points_to.objects(self.site(pointer)).any(|it| layout.cut_addresses.contains(it))
    }

    /// A new twin for the `bytes` at `primal`, or else one that is aligned as well as they are. The
    /// distance must be zero in any byte of `pointer` that the optimiser drops.
    pub(super) fn aligned(
        &mut self,
        twin: Value,
        pointer: Value,
        [primal, bytes]: [Value; 2],
        form: Form,
    ) -> Value {
        if !self.has_cut_address(pointer) {
            self.list_twin(pointer, twin, bytes, form);
            return twin;
        }
        let scale = self.scale(form) as u64;
        let [scale, is_reverse, is_pure] =
            [scale, (self.job.mode == Mode::Reverse).into(), (form != Form::Bytes).into()]
                .map(|it| self.builder().size(it));
        let twin =
            self.ask_helper(Helper::AlignTwin, &[twin, primal, bytes, scale, is_reverse, is_pure]);
        self.list_twin(pointer, twin, bytes, form);
        twin
    }

    /// An enclosing derivative would have to follow the runtime's search.
    fn reuses_twins(&mut self, bytes: Value, form: Form) -> bool {
        let known = self.function().bits_of(bytes);
        let is_small = known.is_some_and(|it| it * (self.scale(form) as u128) < SMALLEST_REUSED);
        self.job.mode == Mode::Reverse
            && !self.job.is_nested
            && !is_small
            && self.job.pipeline.is_on(Pass::ReuseTwins)
    }

    /// Ends a twin, which may be null, when its primal is freed.
    fn end_twin(&mut self, twin: Value, bytes: Option<Value>, form: Form) {
        match bytes {
            _ if self.job.mode == Mode::Forward => self.run_helper(Helper::FreeTwin, &[twin]),
            Some(bytes) if self.reuses_twins(bytes, form) => {
                let holds_adjoints = form != Form::Bytes;
                let is_in_doubt = holds_adjoints && self.may_follow_eager_loop();
                let [kind, doubt] =
                    [holds_adjoints, is_in_doubt].map(|it| self.builder().size(it.into()));
                let bytes = self.twin_bytes(bytes, form);
                self.run_helper(Helper::RetireTwin, &[twin, bytes, kind, doubt]);
            }
            _ => {}
        }
    }

    fn may_follow_eager_loop(&self) -> bool {
        let headers = self.job.plan.eager.iter().map(|it| it.header);
        let after = self.job.analysis.instance(Instance::ROOT).graph.reach(headers);
        match self.instance {
            Instance::ROOT => after.contains(self.block),
            _ => !self.job.plan.eager.is_empty(),
        }
    }

    pub(super) fn twin_bytes(&mut self, bytes: Value, form: Form) -> Value {
        let scale = self.scale(form);
        self.builder().int_by(IntOp::Mul, bytes, scale)
    }

    /// The twin of a batch can be too large for 32 bits, and must then fail to find room.
    fn bytes_to_allocate(&mut self, mut bytes: Value, form: Form) -> Value {
        let scale = self.scale(form) as u64;
        if scale > 1 && Type::word() == Type::I32 {
            let builder = &mut self.builder();
            let most = builder.size(u64::from(u32::MAX) / scale);
            let fits = builder.compare(IntPredicate::UnsignedLess, bytes, most);
            bytes = builder.select(fits, bytes, most);
        }
        self.twin_bytes(bytes, form)
    }

    pub(super) fn form_made(&self, maker: Value) -> Option<Form> {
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
        let must_stay = is_preserved || self.is_shared_by_tasks(value);
        let twin = if is_short_lived && !must_stay && wide <= bytes.max(LARGEST_BATCH_ON_STACK) {
            let builder = &mut self.builder();
            let (twin, size) = (builder.stack(wide, align.max(8)), builder.size(wide));
            builder.clear(Access::aligned(8), twin, size);
            twin
        } else {
            let size = self.builder().size(bytes);
            let twin = self.new_twin(size, form);
            let twin = self.aligned(twin, value, [value, size], form);
            self.freed_at_exit.extend((self.job.mode == Mode::Forward).then_some(twin));
            twin
        };
        let size = self.builder().size(bytes);
        self.enrol(self.site(value), twin, size, false);
        self.define_twin(value, value, twin);
    }

    pub(super) fn allocate(&mut self, call: Value, pointer: Value, is_zeroed: bool, is_rust: bool) {
        let Some(form) = self.form_made(call) else { return };
        let args = &self.source.function()[call].args;
        let builder = &mut self.builder();
        let is_array = is_zeroed && !is_rust;
        let asked = if is_array { builder.int(IntOp::Mul, args[0], args[1]) } else { args[0] };
        let (has_failed, nothing) = (builder.equals_zero(pointer), builder.size(0));
        let bytes = builder.select(has_failed, nothing, asked);
        let is_c = !is_rust;
        if is_zeroed {
            self.witness(pointer, bytes, None);
        }
        // Code that asks C's allocator how much it gave, as `realloc` does, may copy all of that.
        let points_to = &self.job.analysis.points_to;
        let made = points_to.allocated[&self.site(call)];
        let bytes = match is_c && points_to.exposed.values().any(|it| it.contains(&made)) {
            true => self.builder().ask(Helper::UsableSize, &[pointer]),
            false => bytes,
        };
        let twin = if is_c && self.job.analysis.layout.has_replica(made) {
            self.new_replica(bytes)
        } else {
            let twin = self.heap_twin(asked, bytes, form);
            self.aligned(twin, pointer, [pointer, bytes], form)
        };
        self.enrol(self.site(pointer), twin, bytes, false);
        self.define_twin(pointer, pointer, twin);
    }

    /// Has a call that frees wait until the derivative ends.
    pub(super) fn free_later(&mut self, call: Value) {
        let (points_to, args) = (&self.job.analysis.points_to, &self.source.function()[call].args);
        if self.source.role(call) == Some(Role::Free { rust: true }) {
            return self.keep_old_allocation(call, Helper::FreeLater);
        }
        let is_users = |it: Object| {
            matches!(points_to.memory.objects[it].origin, Origin::Foreign | Origin::Paired(_))
        };
        let may_be_users = points_to.objects(self.site(args[0])).any(is_users);
        let may_be_users = self.builder().size(may_be_users.into());
        self.function()[call].args = [args[0], may_be_users][..].into();
        self.keep_old_allocation(call, Helper::FreeCLater);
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
        let twin = self.heap_twin(new_bytes, bytes, from.form);
        to.address.twin = self.aligned(twin, pointer, [pointer, bytes], from.form);
        to.address.paged = from.address.paged.map(|_| pointer);
        self.copy(to, Some(from), kept);
        if from.address.paged.is_some() {
            let old_bytes = self.builder().select(has_failed, nothing, old_bytes);
            self.clear_pages_beside([old, old_bytes], [pointer, kept], from.form);
        }
        self.witness(pointer, kept, Some(old));
        if !self.job.analysis.is_guarded(self.site(call)) {
            let ([twin, _], null) =
                (self.runtime_place(Some(from)), self.function().zero(Type::POINTER));
            let twin = self.builder().select(has_failed, null, twin);
            self.end_twin(twin, Some(old_bytes), from.form);
        }
        self.enrol(self.site(old), to.address.twin, bytes, false);
        self.define_twin(pointer, pointer, to.address.twin);
        if let Some(is_twinless) = is_twinless {
            let distance = self.bytes(pointer);
            let distance = self.builder().select(is_twinless, nothing, distance);
            self.define_both(pointer, distance, Some(to.address.twin));
        }
    }

    /// Clears the pages of what a reallocation gives up: `old` less `kept`, which it may overlap.
    fn clear_pages_beside(&mut self, old: [Value; 2], kept: [Value; 2], form: Form) {
        let builder = &mut self.builder();
        let [(start, end), (kept_start, kept_end)] = [old, kept].map(|[pointer, bytes]| {
            let start = builder.reinterpret(pointer, Type::word());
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
            self.clear_pages(primal, bytes, form);
        }
    }

    fn clear_pages(&mut self, primal: Value, bytes: Value, form: Form) {
        let null = self.function().zero(Type::POINTER);
        match form {
            Form::Bytes => self.run_helper(self.foreign_copy(), &[null, primal, null, null, bytes]),
            Form::Derivatives(width) => self.move_foreign([null, primal], [null; 2], bytes, width),
        }
    }

    /// Ends the shadow of memory that is freed. `bytes` is known for Rust's allocator.
    pub(super) fn free(&mut self, pointer: Value, bytes: Option<Value>) {
        let place = self.job.analysis.shadow_memory(self.site(pointer));
        let shadow = self.shadow_behind(pointer, 1);
        let [twin, primal] = self.runtime_place(Some(shadow));
        if let (Some(bytes), Some(Route::TwinOrPages)) = (bytes, place.map(|place| place.route)) {
            self.clear_pages(primal, bytes, shadow.form);
        }
        self.end_twin(twin, bytes, shadow.form);
    }
}
