//! The function that is being written, and the shadow of each of its values.
//!
//! The other files of this folder add instructions as they like. They set a shadow, or add a linear
//! step, only through the methods here.

use autodiff_analysis::{Form, Instance, InstanceData, Site};
use autodiff_ir::{
    Block, Builder, Callee, Cast, Function, Helper, IntOp, Location, Op, Refusal, Role, Type,
    Value, Variable, Width,
};
use autodiff_refusals::{Hazard, explain};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::issues;
use crate::job::Job;
use crate::lanewise;
use crate::linear::{Address, Anchor, Linear, Step, Swept, Target};
use crate::signature::bytes_type;

/// What a stack slot of the sweep's own is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Staging,
    /// Read and never written, so any alias class may use it.
    Blank,
    /// Written by one alias class, and never read.
    Sink(Option<u32>),
}

pub struct Sweep<'a> {
    pub job: &'a Job<'a>,
    pub instance: Instance,
    pub source: &'a InstanceData,
    /// Where new instructions go, and the location that they get.
    pub block: Block,
    pub location: Option<Location>,
    /// Twins of stack memory that were too large for the stack.
    pub freed_at_exit: Vec<Value>,
    out: Swept,
    /// The shadow of each value that keeps bytes.
    bytes: SecondaryMap<Value, Option<Value>>,
    /// Where each pointer's twin is. Its shadow says the same, but hides it from the optimiser.
    twins: SecondaryMap<Value, Option<Value>>,
    /// In a forward batch. A tangent that is absent is zero.
    tangents: FxHashMap<Value, Value>,
    /// Idle instructions that mark where each of those is ready.
    marks: FxHashMap<Value, Value>,
    /// The tangents that each block has got for tickets.
    pub looked_up: FxHashMap<(Block, Value, Type), Value>,
    /// Stack memory of each size and purpose.
    scratch: FxHashMap<(u64, Slot), Value>,
}

impl<'a> Sweep<'a> {
    /// Starts from a copy of the instance, whose blocks are yet to be filled again.
    pub fn new(job: &'a Job, instance: Instance) -> Self {
        let source = job.analysis.instance(instance);
        let mut function = source.function().clone();
        let (context, tape) =
            (function.add_parameter(Type::POINTER), function.variables.push(Type::POINTER));
        let block = function.entry;
        function.blocks.values_mut().for_each(|block| block.body.clear());
        let (steps, adjoints, tickets, anchors, shifted) = Default::default();
        let out = Swept { function, context, tape, steps, adjoints, tickets, anchors, shifted };
        let (location, freed_at_exit, bytes, twins, tangents, marks, scratch) = Default::default();
        Sweep {
            job,
            instance,
            source,
            block,
            location,
            freed_at_exit,
            out,
            bytes,
            twins,
            tangents,
            marks,
            looked_up: FxHashMap::default(),
            scratch,
        }
    }

    /// Puts each tangent that has tickets in their slots, now that it is known which have.
    pub fn finish(mut self) -> Swept {
        let Swept { function, tickets, context, .. } = &mut self.out;
        for &block in self.source.graph.order.iter().filter(|_| !self.marks.is_empty()) {
            Builder::rebuild(function, block, |builder, it| match self.marks.get(&it) {
                Some(value) => tickets.get(value).into_iter().for_each(|&tickets| {
                    self.job.batch.redeem(
                        builder,
                        [*context, tickets],
                        self.tangents[value],
                        self.job.outlines_lanes,
                    );
                }),
                None => builder.place(it),
            });
            if self.job.outlines_lanes {
                issues::fuse(function, block);
            }
        }
        self.out
    }

    pub fn function(&mut self) -> &mut Function {
        &mut self.out.function
    }

    pub fn context(&self) -> Value {
        self.out.context
    }

    pub fn tape(&self) -> Variable {
        self.out.tape
    }

    pub fn add_step(&mut self, linear: Linear) {
        self.out.steps[self.block].push(Step { linear, location: self.location });
    }

    pub fn steps(&mut self, block: Block) -> &mut Vec<Step> {
        &mut self.out.steps[block]
    }

    pub fn set_anchor(&mut self, twin: Value, anchor: Anchor) {
        self.out.anchors.insert(twin, anchor);
    }

    pub fn open_with(&mut self, block: Block, linear: Linear) {
        self.out.open_with(block, linear);
    }

    pub fn scratch(&mut self, bytes: u64) -> Value {
        self.slot(bytes, Slot::Staging)
    }

    fn slot(&mut self, bytes: u64, kind: Slot) -> Value {
        let known = self.scratch.get(&(bytes, kind)).copied();
        let slot = known.unwrap_or_else(|| self.builder().stack(bytes, 16));
        self.scratch.insert((bytes, kind), slot);
        slot
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder { function: &mut self.out.function, block: self.block, location: self.location }
    }

    pub fn site(&self, value: Value) -> Site {
        Site { instance: self.instance, value }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.out.function[value].ty
    }

    pub fn form(&self, value: Value) -> Option<Form> {
        self.job.analysis.form(self.site(value))
    }

    pub fn is_varied(&self, value: Value) -> bool {
        !self.job.analysis.floats(self.site(value)).is_none() && self.form(value).is_some()
    }

    /// How many bytes an access, or a call of Rust's allocator, touches. Nothing for other calls.
    pub fn length(&mut self, value: Value) -> Option<Value> {
        let instruction = &self.source.function()[value];
        let last = instruction.args.last().copied()?;
        let bytes = match (&instruction.op, self.source.role(value)) {
            (Op::Copy { .. } | Op::Fill(_), _) => return Some(last),
            (_, Some(Role::Free { rust } | Role::Reallocate { rust })) => {
                return rust.then(|| instruction.args[1]);
            }
            (Op::Call(_), _) => return None,
            (op, _) => self.ty(if let Op::Load(_) = op { value } else { last }).bytes(),
        };
        Some(self.builder().size(bytes))
    }

    /// The twin, or `otherwise` if there is none.
    pub fn twin_or(&mut self, address: Address, otherwise: Value) -> Value {
        match address.is_constant {
            Some(is_constant) => self.builder().select(is_constant, otherwise, address.twin),
            None => address.twin,
        }
    }

    /// The twin, or for constant memory a slot that means nothing, so that no branch is needed.
    fn twin_or_nowhere(&mut self, address: Address, bytes: u64, kind: Slot) -> Value {
        let nowhere = address.is_constant.map(|_| self.slot(bytes, kind));
        self.twin_or(address, nowhere.unwrap_or(address.twin))
    }

    /// Gives zero for constant memory.
    pub fn load_shadow(&mut self, from: Address, ty: Type) -> Value {
        let (address, builder) =
            (self.twin_or_nowhere(from, ty.bytes(), Slot::Blank), &mut self.builder());
        let (loaded, zero) = (builder.load(from.access, address, ty), builder.zero(ty));
        from.is_constant.map_or(loaded, |it| builder.select(it, zero, loaded))
    }

    pub fn store_shadow(&mut self, to: Address, shadow: Value) {
        let address =
            self.twin_or_nowhere(to, self.ty(shadow).bytes(), Slot::Sink(to.access.class));
        self.builder().store(to.access, address, shadow);
    }

    pub fn has_effect(&self, value: Value) -> bool {
        self.job.analysis.has_effect(self.site(value))
    }

    /// The text of the panic for a hazard, as the runtime takes it.
    pub fn message(&mut self, value: Value, hazard: Hazard) -> [Value; 2] {
        self.text_of(&self.explain(value, hazard))
    }

    pub fn explain(&self, value: Value, hazard: Hazard) -> Refusal {
        explain(self.job.program, &self.job.analysis.points_to, self.site(value), hazard)
    }

    pub fn text_of(&mut self, refusal: &Refusal) -> [Value; 2] {
        let text = self.job.program.render(refusal);
        self.builder().text(&text)
    }

    /// A text that says where an instruction stands, and from which line of the user's.
    pub fn place_of(&mut self, value: Value) -> [Value; 2] {
        let trace = self.job.analysis.trace(self.instance, self.source.function()[value].location);
        let place = self.job.program.locate(&trace);
        self.builder().text(&place)
    }

    pub fn refuse(&mut self, refusal: &Refusal, unwind: Option<Block>) {
        let text = self.text_of(refusal);
        self.builder().call(Callee::Runtime(Helper::Refuse), &text, &[], unwind);
    }

    /// Calls the runtime with the context and `args`.
    pub fn run_helper(&mut self, helper: Helper, args: &[Value]) {
        let args = [&[self.out.context], args].concat();
        self.builder().run(helper, &args);
    }

    pub fn ask_helper(&mut self, helper: Helper, args: &[Value]) -> Value {
        let args = [&[self.out.context], args].concat();
        self.builder().ask(helper, &args)
    }

    /// The shadow of a value as bytes, which takes tickets if the value has an adjoint.
    pub fn bytes(&mut self, value: Value) -> Value {
        let ty = bytes_type(self.ty(value));
        match (self.bytes[value], self.form(value)) {
            (Some(bytes), _) => bytes,
            (None, Some(Form::Derivatives(width))) => self.issue(value, width),
            (None, _) => self.out.function.zero(ty),
        }
    }

    /// Issues tickets at the start of the value's own block, so that every use can see them.
    fn issue(&mut self, value: Value, width: Width) -> Value {
        let home = self.source.homes[value].unwrap_or(self.out.function.entry);
        let rest = self.out.function.phis(home).count();
        let rest = self.out.function[home].body.split_off(rest);
        let (context, ty, batch) = (self.out.context, self.ty(value), self.job.batch);
        let builder = &mut Builder::new(&mut self.out.function, home);
        let lanes = batch.tickets_type(batch.derivative_type(ty, width));
        let args = [context, builder.size(width.bytes()), builder.size(batch.0)];
        let tickets = match self.job.outlines_lanes && lanes.lanes.is_some() {
            true => lanewise::ask(builder, Helper::Issue, &args, lanes),
            false => builder.by_lane(lanes, |builder, _| {
                let ticket = builder.ask(Helper::Issue, &args);
                builder.resize(ticket, lanes.lane())
            }),
        };
        let bytes = builder.reinterpret(tickets, bytes_type(ty));
        self.out.function[home].body.extend(rest);
        self.out.tickets.insert(value, tickets);
        self.bytes[value] = Some(bytes);
        bytes
    }

    /// Where to add the adjoint of an operand that is taken as floats of `width`.
    pub fn target(&mut self, value: Value, width: Width) -> Option<Target> {
        match self.form(value)? {
            Form::Derivatives(kept) if kept == width => Some(Target::Adjoint(value)),
            _ if self.job.analysis.floats(self.site(value)).is_none() => None,
            _ => Some(Target::Tickets(self.bytes(value))),
        }
    }

    /// Gives `value` an adjoint, and returns its type.
    pub fn declare_adjoint(&mut self, value: Value, width: Width) -> Type {
        let ty = self.job.batch.derivative_type(self.ty(value), width);
        self.out.adjoints.insert(value, ty);
        ty
    }

    pub fn fresh_adjoint(&mut self, ty: Type) -> Value {
        self.out.fresh_adjoint(ty)
    }

    pub fn adjoint_type(&self, value: Value) -> Type {
        self.out.adjoints[&value]
    }

    pub fn known_tangent(&self, value: Value) -> Option<Value> {
        self.tangents.get(&value).copied()
    }

    /// Sets the tangent of a value, which is ready from here on.
    pub fn set_tangent(&mut self, value: Value, tangent: Value) {
        let ty = self.ty(tangent);
        let mark = self.builder().push(Op::Freeze, &[tangent], ty);
        self.tangents.insert(value, tangent);
        self.marks.insert(mark, value);
    }

    /// How many bytes a twin of this form has for each of the primal's.
    pub fn scale(&self, form: Form) -> i64 {
        if form == Form::Bytes { 1 } else { self.job.batch.0 as i64 }
    }

    pub fn scale_behind(&self, pointer: Value) -> i64 {
        let memory = self.job.analysis.shadow_memory(self.site(pointer));
        memory.map_or(1, |it| self.scale(it.form))
    }

    fn scaled_address(&mut self, pointer: Value, address: Value) -> Value {
        let (scale, job) = (self.scale_behind(pointer), self.job);
        job.scaled_address(&mut self.builder(), address, scale)
    }

    /// Sets the shadow bytes of a value and, if it is a pointer, finds its twin from them.
    pub fn define(&mut self, value: Value, bytes: Value) {
        self.bytes[value] = Some(bytes);
        if self.ty(value) == Type::POINTER {
            let address = self.scaled_address(value, value);
            let builder = &mut self.builder();
            let address = builder.int(IntOp::Add, address, bytes);
            self.twins[value] = Some(builder.cast(Cast::IntToPointer, address, Type::POINTER));
        }
    }

    /// Sets the twin of a pointer, and finds its shadow bytes from that.
    pub fn define_twin(&mut self, pointer: Value, primal: Value, twin: Value) {
        let from = self.scaled_address(pointer, primal);
        let builder = &mut self.builder();
        let to = builder.cast(Cast::PointerToInt, twin, Type::word());
        self.bytes[pointer] = Some(builder.int(IntOp::Sub, to, from));
        self.twins[pointer] = Some(twin);
    }

    /// Sets the shadow bytes and the twin of a value, where neither need be found from the other.
    pub fn define_both(&mut self, value: Value, bytes: Value, twin: Option<Value>) {
        (self.bytes[value], self.twins[value]) = (Some(bytes), twin);
    }

    /// The twin of a pointer. It means nothing while the pointer's shadow is zero.
    pub fn twin(&mut self, pointer: Value) -> Value {
        self.twins[pointer].unwrap_or_else(|| self.out.function.zero(Type::POINTER))
    }
}
