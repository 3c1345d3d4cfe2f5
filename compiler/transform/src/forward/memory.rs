//! The shadows of loads, stores and atomic exchanges.

use autodiff_analysis::{Form, Route, ShadowMemory};
use autodiff_ir::{Access, Effect, Helper, IntOp, Op, Owner, Type, Value, Width, class};
use autodiff_refusals::Hazard;

use super::sweep::Sweep;
use crate::linear::{Address, Linear};
use crate::signature::bytes_type;

/// A user's shadow is aligned as its floats are, which may be less than the primal is.
const SHADOW_ALIGN: u64 = 4;

/// The shadow memory behind one pointer.
#[derive(Clone, Copy)]
pub(super) struct Shadow {
    pub address: Address,
    pub form: Form,
}

impl Sweep<'_> {
    /// Gives a primal access its alias class.
    pub(super) fn classify(&mut self, value: Value) {
        let (job, site) = (self.job, self.site(value));
        let instruction = &mut self.function()[value];
        if let Op::Load(access) | Op::Store(access) | Op::Fill(access) = &mut instruction.op
            && job.uses_alias_classes
            && access.is_plain()
        {
            access.class =
                job.analysis.alias_class(site.with(instruction.args[0])).map(class::primal);
        }
    }

    pub(super) fn shadow_at(&mut self, twin: Value, place: ShadowMemory, align: u64) -> Shadow {
        let class = self.job.uses_alias_classes.then(|| class::shadow(place.region));
        let access =
            Access { class, ..self.job.access(Owner::Derivative, align.min(SHADOW_ALIGN)) };
        Shadow { address: Address::of_twin(twin, access), form: place.form }
    }

    pub(super) fn shadow_through(
        &mut self,
        pointer: Value,
        place: ShadowMemory,
        align: u64,
    ) -> Shadow {
        let twin = self.twin(pointer);
        self.anchor(pointer, place.form);
        let mut shadow = self.shadow_at(twin, place, align);
        // A replica has floats of either width. A marker gives the one that it means as the alignment.
        if place.is_replica && place.form != Form::Bytes && align < 8 {
            shadow.form = Form::Derivatives(Width::F32);
        }
        if !self.job.analysis.is_address(self.site(pointer)) {
            shadow.address.twin = self.function().zero(Type::POINTER);
            shadow.address.is_constant = Some(self.function().bits(Type::BOOL, 1));
        } else if place.route != Route::Twin {
            let distance = self.bytes(pointer);
            shadow.address.is_constant = Some(self.builder().equals_zero(distance));
        }
        shadow.address.paged = (place.route == Route::TwinOrPages).then_some(pointer);
        shadow
    }

    /// The shadow memory behind a pointer that the analysis found to have some.
    pub(super) fn shadow_behind(&mut self, pointer: Value, align: u64) -> Shadow {
        let place = self.job.analysis.shadow_memory(self.site(pointer));
        self.shadow_through(pointer, place.expect("a needed access has shadow memory"), align)
    }

    /// The twin and the primal address, as the runtime takes them.
    pub(super) fn runtime_place(&mut self, shadow: Option<Shadow>) -> [Value; 2] {
        let null = self.function().zero(Type::POINTER);
        match shadow {
            Some(shadow) => {
                [self.twin_or(shadow.address, null), shadow.address.paged.unwrap_or(null)]
            }
            None => [null, null],
        }
    }

    /// The helper that copies shadow bytes which may be foreign.
    pub(super) fn foreign_copy(&self) -> Helper {
        if self.job.analysis.layout.uses_spans { Helper::CopySpans } else { Helper::CopyShadow }
    }

    /// The shadow of one access. If that may be in a span, it is found now, and serves as a twin.
    fn bytes_behind(&mut self, pointer: Value, bytes: u64, align: u64) -> Shadow {
        let (mut shadow, context) = (self.shadow_behind(pointer, align), self.context());
        if self.job.analysis.layout.uses_spans
            && let Some(found) = shadow.address.in_span(&mut self.builder(), context, bytes, 1)
        {
            shadow.address = Address::of_twin(found, shadow.address.access);
        }
        shadow
    }

    /// Like the tape, a staging slot is the derivative's alone.
    fn staging_access(&self) -> Access {
        Access { class: self.job.uses_alias_classes.then_some(class::TAPE), ..Access::aligned(16) }
    }

    fn read_bytes(&mut self, pointer: Value, ty: Type, align: u64) -> Value {
        let shadow = self.bytes_behind(pointer, ty.bytes(), align);
        if shadow.address.paged.is_some() {
            let ([twin, primal], staged) =
                (self.runtime_place(Some(shadow)), self.scratch(ty.bytes()));
            let (null, bytes) =
                (self.function().zero(Type::POINTER), self.builder().size(ty.bytes()));
            self.run_helper(Helper::CopyShadow, &[staged, null, twin, primal, bytes]);
            let access = self.staging_access();
            return self.builder().load(access, staged, ty);
        }
        self.load_shadow(shadow.address, ty)
    }

    pub(super) fn write_bytes(&mut self, pointer: Value, bytes: Value, align: u64) {
        let size = self.ty(bytes).bytes();
        let shadow = self.bytes_behind(pointer, size, align);
        if shadow.address.paged.is_some() {
            let ([twin, primal], staged) = (self.runtime_place(Some(shadow)), self.scratch(size));
            let (access, builder) = (self.staging_access(), &mut self.builder());
            builder.store(access, staged, bytes);
            let (null, size) = (builder.zero(Type::POINTER), builder.size(size));
            return self.run_helper(Helper::CopyShadow, &[twin, primal, staged, null, size]);
        }
        self.store_shadow(shadow.address, bytes);
    }

    pub(super) fn load(&mut self, value: Value, access: Access) {
        let pointer = self.source.function()[value].args[0];
        match self.form(value) {
            None => {}
            Some(Form::Bytes) => {
                let shadow = self.read_bytes(pointer, bytes_type(self.ty(value)), access.align);
                self.define(value, shadow);
            }
            Some(Form::Derivatives(width)) => {
                let ty = self.declare_adjoint(value, width);
                let from = self.shadow_behind(pointer, access.align).address;
                self.note(Linear::Load { result: value, from, ty });
            }
        }
    }

    pub(super) fn store(&mut self, store: Value, access: Access) {
        if !self.has_effect(store) {
            return;
        }
        let args = &self.source.function()[store].args;
        let shadow = self.shadow_behind(args[0], access.align);
        match shadow.form {
            Form::Bytes => {
                let bytes = self.bytes(args[1]);
                self.write_bytes(args[0], bytes, access.align);
            }
            Form::Derivatives(width) => {
                let (value, ty) = (
                    self.target(args[1], width),
                    self.job.batch.derivative_type(self.ty(args[1]), width),
                );
                self.note(Linear::Store { to: shadow.address, value, ty });
            }
        }
    }

    pub(super) fn opaque(&mut self, value: Value, effect: Effect) {
        let args = &self.source.function()[value].args;
        let results = self.take_results(value);
        match effect {
            Effect::Pure => {
                for result in results.into_iter().flatten() {
                    if self.form(result).is_some() {
                        let ty = self.ty(result);
                        let shadow = self.spoil(value, args, ty, Hazard::UnknownOperation);
                        self.define(result, shadow);
                    }
                }
            }
            Effect::Swap | Effect::Update | Effect::CompareSwap => {
                self.exchange(value, effect, results[0]);
            }
            _ => {}
        }
    }

    fn exchange(&mut self, value: Value, effect: Effect, old: Option<Value>) {
        let args = &self.source.function()[value].args;
        let (pointer, new) = (args[0], args[args.len() - 1]);
        let old = old.filter(|&old| self.form(old).is_some());
        if old.is_none() && !self.has_effect(value) {
            return;
        }
        let ty = bytes_type(self.ty(new));
        let before = self.read_bytes(pointer, ty, ty.bytes());
        old.into_iter().for_each(|old| self.define(old, before));
        if !self.has_effect(value) {
            return;
        }
        let given = self.bytes(new);
        let after = match effect {
            Effect::Swap => given,
            Effect::CompareSwap => {
                let builder = &mut self.builder();
                let succeeded = builder.push(Op::Result(1), &[value], Type::BOOL);
                builder.select(succeeded, given, before)
            }
            _ => self.update(value, before, given),
        };
        self.write_bytes(pointer, after, ty.bytes());
    }

    /// The shadow after atomic arithmetic, which may move an address but not a float.
    fn update(&mut self, value: Value, before: Value, given: Value) -> Value {
        let ty = self.ty(before);
        let builder = &mut self.builder();
        let [before, given] = [before, given].map(|bits| builder.reinterpret(bits, ty.as_int()));
        let either = builder.int(IntOp::Or, before, given);
        let mut results = self.source.code.results_of(value);
        let is_address = results.any(|it| self.job.analysis.is_address(self.site(it.1)));
        let after = self.spoil_floats(value, either, is_address);
        self.builder().reinterpret(after, ty)
    }
}
