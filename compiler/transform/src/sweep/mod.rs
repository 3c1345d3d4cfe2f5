//! Writes the forward sweep: the original instructions, with their shadows moving beside them.
//!
//! In forward mode that is the whole derivative. In reverse mode only addresses and tickets move
//! forward, and what happens to adjoints is noted as linear steps for the reverse sweep. A forward
//! batch notes the same steps, and applies each at once.
//!
//! Values and blocks keep their numbers, so the analysis still speaks of the copy.

mod allocation;
mod calls;
mod copies;
mod exponentials;
mod integers;
mod intrusions;
mod markers;
mod masks;
mod memory;
mod registers;
mod replays;
mod sums;
mod tangents;
mod traces;
mod watches;

use autodiff_analysis::{Analysis, Form, Fused, Hazard, Instance, InstanceData, Site};
use autodiff_ir::{
    Block, Builder, Callee, Cast, Function, Helper, IntOp, Location, Op, Program, Refusal,
    Terminator, Type, Value, Variable, Width,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use self::tangents::Tangents;
use crate::Mode;
use crate::batch::Batch;
use crate::linear::{Linear, Step, Target};
use crate::rules::Partial;
use crate::runtime::width_argument;
use crate::signature::{Signature, bytes_type};

/// What all the functions of one derivative share.
pub struct Job<'a> {
    pub analysis: &'a Analysis,
    pub program: &'a dyn Program,
    pub signatures: &'a FxHashMap<Instance, Signature>,
    pub mode: Mode,
    pub batch: Batch,
    pub is_nested: bool,
    pub uses_alias_classes: bool,
}

impl Job<'_> {
    pub fn uses_tickets(&self) -> bool {
        self.analysis.uses_tickets()
    }

    pub fn fused(&self, instance: Instance) -> &[Fused] {
        if instance == Instance::ROOT { &self.analysis.fused } else { &[] }
    }
}

/// A function with its forward sweep written.
pub struct Swept {
    pub function: Function,
    pub context: Value,
    /// Holds the top of the tape.
    pub tape: Variable,
    pub steps: SecondaryMap<Block, Vec<Step>>,
    /// The type of each adjoint that a step names.
    pub adjoints: FxHashMap<Value, Type>,
    /// The tickets issued for values that have an adjoint.
    pub tickets: FxHashMap<Value, Value>,
}

struct Sweep<'a> {
    job: &'a Job<'a>,
    instance: Instance,
    source: &'a InstanceData,
    out: Swept,
    block: Block,
    location: Option<Location>,
    homes: SecondaryMap<Value, Option<Block>>,
    /// The shadow of each value that keeps bytes.
    bytes: SecondaryMap<Value, Option<Value>>,
    /// Where each pointer's twin is. Its shadow says the same, but hides it from the optimiser.
    twins: SecondaryMap<Value, Option<Value>>,
    /// Stack memory of each size for writes that nobody reads, and for staging.
    scratch: FxHashMap<u64, Value>,
    tangents: Tangents,
    /// Twins of stack memory that were too large for the stack.
    freed_at_exit: Vec<Value>,
}

pub fn sweep(job: &Job, instance: Instance) -> Swept {
    let source = job.analysis.instance(instance);
    let mut function = source.function().clone();
    source.growth_blocks(job.program).into_iter().for_each(|it| function[it].is_cold = true);
    let context = function.add_parameter(Type::POINTER);
    let tape = function.variables.push(Type::POINTER);
    let mut homes = SecondaryMap::with_default(Some(function.entry));
    for &block in &source.graph.order {
        function[block].body.iter().for_each(|&value| homes[value] = Some(block));
    }
    let (steps, adjoints, tickets) = Default::default();
    let mut sweep = Sweep {
        job,
        instance,
        source,
        block: function.entry,
        location: None,
        out: Swept { function, context, tape, steps, adjoints, tickets },
        homes,
        bytes: SecondaryMap::new(),
        twins: SecondaryMap::new(),
        scratch: FxHashMap::default(),
        tangents: Tangents::default(),
        freed_at_exit: Vec::new(),
    };
    sweep.run();
    sweep.out
}

impl Sweep<'_> {
    fn run(&mut self) {
        let source = self.source;
        let original = source.function();
        for (block, data) in original.blocks.iter() {
            (self.block, self.out.function[block].body) = (block, Vec::new());
            if !source.graph.contains(block) {
                data.body.iter().for_each(|&value| self.keep_primal(value));
            }
        }
        self.refuse_catches();
        self.block = original.entry;
        self.open();
        for &block in &source.graph.order {
            self.block = block;
            let phis: Vec<Value> = original.phis(block).collect();
            phis.iter().for_each(|&phi| self.open_phi(phi));
            phis.iter().for_each(|&phi| self.mark_tangent(phi));
            for &value in &original[block].body[phis.len()..] {
                self.location = original[value].location;
                self.visit(value);
                if self.job.analysis.is_traced() {
                    self.trace(value);
                }
            }
        }
        for &block in &source.graph.order {
            original.phis(block).for_each(|phi| self.close_phi(phi, block));
        }
        if self.job.mode == Mode::Reverse {
            self.seed_sums();
            self.factor_exponentials();
        }
        self.block = source.code.exit;
        self.close();
        self.fill_tickets();
    }

    fn builder(&mut self) -> Builder<'_> {
        Builder { function: &mut self.out.function, block: self.block, location: self.location }
    }

    fn site(&self, value: Value) -> Site {
        Site { instance: self.instance, value }
    }

    fn ty(&self, value: Value) -> Type {
        self.out.function[value].ty
    }

    fn form(&self, value: Value) -> Option<Form> {
        self.job.analysis.form(self.site(value))
    }

    /// Whether a block heads a loop whose iterations are reversed one at a time.
    fn is_fused(&self, block: Block) -> bool {
        self.job.fused(self.instance).iter().any(|fused| fused.header == block)
    }

    fn has_effect(&self, value: Value) -> bool {
        self.job.analysis.has_effect(self.site(value))
    }

    fn note(&mut self, linear: Linear) {
        match self.job.mode {
            Mode::Forward => self.advance(linear),
            Mode::Reverse => {
                self.out.steps[self.block].push(Step { linear, location: self.location })
            }
        }
    }

    fn explain(&self, value: Value, hazard: Hazard) -> Refusal {
        self.job.analysis.explain(self.job.program, self.site(value), hazard)
    }

    fn text_of(&mut self, refusal: &Refusal) -> [Value; 2] {
        let text = self.job.program.render(refusal);
        self.builder().text(&text)
    }

    fn refuse(&mut self, refusal: &Refusal, unwind: Option<Block>) {
        let text = self.text_of(refusal);
        self.builder().call(Callee::Runtime(Helper::Refuse), &text, &[], unwind);
    }

    /// Notes which panic was caught, and says so where the function would have returned.
    fn refuse_catches(&mut self) {
        let catches = &self.source.code.catches;
        if catches.handled.is_empty() {
            return;
        }
        let message = [Type::POINTER, Type::I64].map(|ty| self.out.function.variables.push(ty));
        for &(block, landing) in &catches.handled {
            self.block = block;
            let text = self.text_of(&self.explain(landing, Hazard::CaughtPanic));
            message.into_iter().zip(text).for_each(|(to, part)| self.builder().set(to, part));
        }
        for &block in &catches.stops {
            self.block = block;
            let text = message.map(|variable| self.builder().get(variable));
            self.builder().call(Callee::Runtime(Helper::Refuse), &text, &[], None);
        }
    }

    /// Calls the runtime with the context and `args`.
    fn run_helper(&mut self, helper: Helper, args: &[Value]) {
        let args = [&[self.out.context], args].concat();
        self.builder().run(helper, &args);
    }

    fn ask_helper(&mut self, helper: Helper, args: &[Value]) -> Value {
        let args = [&[self.out.context], args].concat();
        self.builder().ask(helper, &args)
    }

    fn visit(&mut self, value: Value) {
        let instruction = &self.source.function()[value];
        if let Some(refusal) = self.job.analysis.refusal_at(self.site(value)) {
            self.refuse(refusal, instruction.op.unwind());
            self.keep_primal(value);
            return drop(self.take_results(value));
        }
        if self.job.analysis.may_write_pages(self.job.program, self.site(value)) {
            self.check_write(value);
        }
        self.watch(value);
        self.verify_shared(value);
        if self.job.analysis.is_guarded(self.site(value)) {
            self.preserve(value);
        }
        if let Op::Call(call) = &instruction.op {
            return self.call(value, call);
        }
        self.keep_primal(value);
        match instruction.op {
            Op::Stack { bytes, align } => self.stack(value, bytes, align),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::Copy { .. } | Op::Fill(_) => self.copy_or_fill(value),
            Op::Opaque { effect, .. } => self.opaque(value, effect),
            Op::Result(_) => {}
            _ => self.register(value),
        }
        self.witness_shared(value);
    }

    /// The shadow of a value as bytes, which takes tickets if the value has an adjoint.
    fn bytes(&mut self, value: Value) -> Value {
        let ty = bytes_type(self.ty(value));
        match (self.bytes[value], self.form(value)) {
            (Some(bytes), _) => bytes,
            (None, Some(Form::Derivatives(width))) => self.issue(value, width),
            (None, _) => self.out.function.zero(ty),
        }
    }

    /// Issues tickets at the start of the value's own block, so that every use can see them.
    fn issue(&mut self, value: Value, width: Width) -> Value {
        let home = self.homes[value].expect("every value has a home");
        let rest = self.out.function.phis(home).count();
        let rest = self.out.function[home].body.split_off(rest);
        let (context, ty, batch) = (self.out.context, self.ty(value), self.job.batch);
        let builder = &mut Builder::new(&mut self.out.function, home);
        let lanes = batch.tickets_type(batch.derivative_type(ty, width));
        let tickets = builder.by_lane(lanes, |builder, _| {
            let args = [context, width_argument(builder, width), builder.size(batch.0)];
            let ticket = builder.ask(Helper::Issue, &args);
            builder.resize(ticket, lanes.lane())
        });
        let bytes = builder.reinterpret(tickets, bytes_type(ty));
        self.out.function[home].body.extend(rest);
        self.out.tickets.insert(value, tickets);
        self.bytes[value] = Some(bytes);
        bytes
    }

    /// Where to add the adjoint of an operand that is taken as floats of `width`.
    fn target(&mut self, value: Value, width: Width) -> Option<Target> {
        match self.form(value)? {
            Form::Derivatives(kept) if kept == width => Some(Target::Adjoint(value)),
            _ if self.job.analysis.floats(self.site(value)).is_none() => None,
            _ => Some(Target::Tickets(self.bytes(value))),
        }
    }

    /// Gives `value` an adjoint, and returns its type.
    fn declare_adjoint(&mut self, value: Value, width: Width) -> Type {
        let ty = self.job.batch.derivative_type(self.ty(value), width);
        self.out.adjoints.insert(value, ty);
        ty
    }

    /// Makes a value that only names an adjoint.
    fn fresh_adjoint(&mut self, ty: Type) -> Value {
        let name = self.out.function.create(Op::Freeze, &[], ty);
        self.out.adjoints.insert(name, ty);
        name
    }

    /// How many bytes a twin of this form has for each of the primal's.
    fn scale(&self, form: Form) -> i64 {
        if form == Form::Bytes { 1 } else { self.job.batch.0 as i64 }
    }

    fn scale_behind(&self, pointer: Value) -> i64 {
        self.job.analysis.place(self.site(pointer)).map_or(1, |place| self.scale(place.form))
    }

    /// What the distance to the twin of `pointer` counts from. Scaling keeps that distance the same
    /// throughout an allocation.
    fn scaled_address(&mut self, pointer: Value, address: Value) -> Value {
        let scale = self.scale_behind(pointer);
        let builder = &mut self.builder();
        let address = builder.cast(Cast::PointerToInt, address, Type::I64);
        builder.int_by(IntOp::Mul, address, scale)
    }

    /// Sets the shadow bytes of a value and, if it is a pointer, finds its twin from them.
    fn define(&mut self, value: Value, bytes: Value) {
        self.bytes[value] = Some(bytes);
        if self.ty(value) == Type::POINTER {
            let address = self.scaled_address(value, value);
            let builder = &mut self.builder();
            let address = builder.int(IntOp::Add, address, bytes);
            self.twins[value] = Some(builder.cast(Cast::IntToPointer, address, Type::POINTER));
        }
    }

    /// Sets the twin of a pointer, and finds its shadow bytes from that.
    fn define_twin(&mut self, pointer: Value, primal: Value, twin: Value) {
        let from = self.scaled_address(pointer, primal);
        let builder = &mut self.builder();
        let to = builder.cast(Cast::PointerToInt, twin, Type::I64);
        self.bytes[pointer] = Some(builder.int(IntOp::Sub, to, from));
        self.twins[pointer] = Some(twin);
    }

    /// The twin of a pointer. It means nothing while the pointer's shadow is zero.
    fn twin(&mut self, pointer: Value) -> Value {
        self.twins[pointer].unwrap_or_else(|| self.out.function.zero(Type::POINTER))
    }

    fn open(&mut self) {
        let signature = &self.job.signatures[&self.instance];
        let parameters = &self.source.function().parameters;
        for &(position, ty) in &signature.parameters.bytes {
            let shadow = self.out.function.add_parameter(ty);
            self.define(parameters[position], shadow);
        }
        if signature.reverse.is_some() {
            let (tape, top) = (self.out.tape, self.out.function.add_parameter(Type::POINTER));
            self.builder().set(tape, top);
        }
        for &(position, ty) in &signature.parameters.derivatives {
            self.out.adjoints.insert(parameters[position], ty);
            if self.job.mode == Mode::Forward {
                let types = self.job.batch.passed_types(ty).into_iter();
                let passed: Vec<_> = types.map(|ty| self.out.function.add_parameter(ty)).collect();
                self.receive_tangent(Some(parameters[position]), &mut passed.into_iter(), ty);
            }
        }
    }

    fn close(&mut self) {
        let mut returned = self.source.code.returned().to_vec();
        for &(position, ty) in &self.job.signatures[&self.instance].results.bytes {
            returned.push(self.bytes(returned[position]));
            self.out.function.results.push(ty);
        }
        let derivatives = &self.job.signatures[&self.instance].results.derivatives;
        for &(position, ty) in derivatives.iter().filter(|_| self.job.mode == Mode::Forward) {
            let passed = self.pass_tangent(returned[position], ty);
            returned.extend(passed);
            self.out.function.results.extend(self.job.batch.passed_types(ty));
        }
        for twin in std::mem::take(&mut self.freed_at_exit) {
            self.run_helper(Helper::FreeTwin, &[twin]);
        }
        self.builder().end(Terminator::Return(returned));
    }

    fn open_phi(&mut self, phi: Value) {
        let (ty, block) = (self.ty(phi), self.block);
        self.builder().place(phi);
        match self.form(phi) {
            Some(Form::Bytes) => {
                self.bytes[phi] = Some(self.out.function.add_phi(block, bytes_type(ty), []));
                if ty == Type::POINTER {
                    self.twins[phi] = Some(self.out.function.add_phi(block, ty, []));
                }
            }
            Some(Form::Derivatives(width)) if self.job.mode == Mode::Forward => {
                self.open_tangent_phi(phi, width);
            }
            _ => {}
        }
    }

    fn close_phi(&mut self, phi: Value, block: Block) {
        let edges: Vec<_> = self.source.function().incoming(phi).collect();
        match self.form(phi) {
            None => {}
            Some(Form::Bytes) => {
                let shadows: Vec<_> =
                    edges.iter().map(|&(at, from)| (at, self.bytes(from))).collect();
                let shadow = self.bytes(phi);
                self.out.function.set_incoming(shadow, shadows);
                if let Some(twin) = self.twins[phi] {
                    let twins: Vec<_> = edges.iter().map(|&(at, to)| (at, self.twin(to))).collect();
                    self.out.function.set_incoming(twin, twins);
                }
            }
            Some(Form::Derivatives(_)) if self.job.mode == Mode::Forward => {
                self.close_tangent_phi(phi, &edges);
            }
            Some(Form::Derivatives(width)) if self.is_fused(block) => {
                self.declare_adjoint(phi, width);
            }
            // Each predecessor ends by setting a temporary, whichever way it then goes.
            Some(Form::Derivatives(width)) => {
                let ty = self.declare_adjoint(phi, width);
                let handed = self.fresh_adjoint(ty);
                let terms = vec![(Target::Adjoint(handed), Partial::One, ty)];
                let linear = Linear::Sum { result: phi, terms };
                self.out.steps[block].insert(0, Step { linear, location: None });
                for (predecessor, value) in edges {
                    let terms = self.target(value, width).map(|to| (to, Partial::One, ty));
                    self.block = predecessor;
                    self.note(Linear::Sum { result: handed, terms: terms.into_iter().collect() });
                }
            }
        }
    }
}
