//! Redirects calls to derived functions, and passes shadows to them and back.

use autodiff_analysis::{Form, Instance};
use autodiff_ir::{Call, Callee, Cast, Flags, Helper, IntOp, Marker, Math, Op, Role, Type, Value};
use autodiff_refusals::Hazard;

use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::Linear;

impl Sweep<'_> {
    /// Whether an instruction is a marker that this derivative uses up.
    fn is_spent_marker(&self, value: Value) -> bool {
        let marker = self.source.function()[value].op.marker();
        marker.is_some_and(|marker| !(self.job.is_nested && marker.is_for_every_level()))
    }

    /// Places an original instruction. A spent marker leaves only its first argument.
    pub(super) fn keep_primal(&mut self, value: Value) {
        let function = self.source.function();
        match function[value].op {
            Op::Call(_) if self.is_spent_marker(value) => return,
            // The derivative holds far more memory than the function, so it must not abort.
            ref op if self.source.role(value) == Some(Role::OutOfMemory) => {
                let callee = Callee::Runtime(Helper::Exhausted);
                self.builder().call(callee, &function[value].args, &[], op.unwind());
            }
            Op::Call(_) => self.restore_choice(value),
            // Only an enclosing derivative has a use for the surrogate's value.
            Op::Math(Math::StraightThrough, ..) if !self.job.is_nested => {
                self.function()[value].op = Op::Cast(Cast::Bits, Flags::NONE);
                self.function()[value].args.remove(0);
            }
            // In the blocks that return, results were placed with their instruction.
            Op::Result(_) if self.source.graph.contains(self.block) => return,
            Op::Result(_) if self.is_spent_marker(function[value].args[0]) => self.unmark(value),
            _ if self.source.graph.contains(self.block) => self.classify(value),
            _ => {}
        }
        self.builder().place(value);
    }

    /// A chosen function that needs no derivative is left for an enclosing one to choose again.
    fn restore_choice(&mut self, call: Value) {
        let Some(&pointer) = self.source.code.chosen.get(&call) else { return };
        let instruction = &mut self.function()[call];
        if let Op::Call(details) = &mut instruction.op
            && let Callee::Direct(_, template) = details.callee
        {
            details.callee = Callee::Indirect(template);
            instruction.args.insert(0, pointer);
        }
    }

    fn unmark(&mut self, result: Value) {
        let function = self.source.function();
        let first = function[function[result].args[0]].args[0];
        let both = [first, self.function().zero(Type::word())];
        let (op, args) = match function[result].ty {
            Type::POINTER => (Op::Offset(Flags::NONE), &both[..]),
            ty if ty == Type::word() => (Op::Int(IntOp::Add, Flags::NONE), &both[..]),
            _ => (Op::Cast(Cast::Bits, Flags::NONE), &both[..1]),
        };
        (self.function()[result].op, self.function()[result].args) = (op, args.into());
    }

    /// Places the results of a call or an opaque instruction, and returns them by position.
    pub(super) fn take_results(&mut self, maker: Value) -> Vec<Option<Value>> {
        let (count, is_marker) = match &self.source.function()[maker].op {
            Op::Call(call) => (call.results.len(), self.is_spent_marker(maker)),
            Op::Opaque { results, .. } => (results.len(), false),
            _ => (0, false),
        };
        let mut results = vec![None; count];
        for (index, result) in self.source.code.results_of(maker) {
            if is_marker {
                self.unmark(result);
            }
            self.builder().place(result);
            results[index] = Some(result);
        }
        results
    }

    pub(super) fn call(&mut self, value: Value, call: &Call) {
        let (analysis, site) = (self.job.analysis, self.site(value));
        let args = &self.source.function()[value].args;
        let probe = analysis.points_to.probes.get(&site).filter(|_| !self.is_spent_marker(value));
        if let Some(&probe) = probe.filter(|&&it| self.job.plan.rewritten.contains(it)) {
            return self.run_checked(value, probe);
        }
        match self.source.callees.get(&value) {
            Some(&start) if self.source.spawns.contains(&value) => return self.spawn(value, start),
            // Only reverse mode chooses a replay, but a call through a pointer may seem to lead to one.
            Some(&step) if analysis.is_replayed(step) && self.job.mode == Mode::Forward => {
                return self.refuse(&self.explain(value, Hazard::UnknownTarget), None);
            }
            Some(&step) if analysis.is_replayed(step) => return self.replay(value, step),
            Some(&callee) if self.job.plan.rewritten.contains(callee) => {
                return self.call_derived(value, callee);
            }
            None if matches!(call.callee, Callee::Indirect(_))
                && self.source.dispatch.as_ref().is_some_and(|it| it.is_exhaustive) =>
            {
                self.refuse(&self.explain(value, Hazard::UnknownTarget), None);
            }
            _ => {}
        }
        let is_guarded = analysis.is_guarded(site) && matches!(call.callee, Callee::Direct(..));
        let is_free = call.results.is_empty();
        if self.job.plan.postponed.contains(&site) || is_guarded && is_free {
            self.free_later(value);
        } else if is_guarded {
            self.keep_old_allocation(value, Helper::ReallocateLater);
        }
        self.keep_primal(value);
        if call.callee == Callee::Marker(Marker::Graph) && analysis.options.is_structural {
            return self.tell_graph(value);
        }
        let result = self.take_results(value).first().copied().flatten();
        if let Callee::Marker(marker) = call.callee {
            return self.marker(value, marker, result);
        }
        let Some(role) = self.source.role(value).filter(|_| self.has_effect(value)) else { return };
        match (role, result) {
            (Role::Allocate { zeroed, rust }, Some(pointer)) => {
                self.allocate(value, pointer, zeroed, rust);
            }
            (Role::Reallocate { .. }, Some(pointer)) => self.reallocate(value, pointer),
            (Role::Free { rust: false }, _) if self.has_replica(args[0]) => {
                self.free_replica(value, args[0]);
            }
            (Role::Free { rust }, _) if !is_guarded => self.free(args[0], rust.then(|| args[1])),
            _ => {}
        }
    }

    fn call_derived(&mut self, value: Value, callee: Instance) {
        let signature = &self.job.signatures[&callee];
        let original = &self.source.function()[value].args;
        let tape = signature.reverse.map(|_| self.tape());

        let mut args = original.clone();
        args.push(self.context());
        for &(position, _) in &signature.parameters.bytes {
            args.push(self.bytes(original[position]));
        }
        args.extend(tape.map(|tape| self.builder().get(tape)));
        let (batch, is_forward) = (self.job.batch, self.job.mode == Mode::Forward);
        for &(position, ty) in signature.parameters.derivatives.iter().filter(|_| is_forward) {
            args.extend(self.pass_tangent(original[position], ty));
        }
        let tangents = || signature.results.derivatives.iter().filter(|_| is_forward);
        let instruction = &mut self.function()[value];
        let Op::Call(call) = &mut instruction.op else { unreachable!("only calls have callees") };
        let first_extra = call.results.len() as u32;
        call.callee = Callee::Derived(signature.forward);
        call.results.extend(signature.results.bytes.iter().map(|shadow| shadow.1));
        call.results.extend(tape.map(|_| Type::POINTER));
        call.results.extend(tangents().flat_map(|tangent| batch.passed_types(tangent.1)));
        let extra_types = call.results[first_extra as usize..].to_vec();
        instruction.args = args;
        self.builder().place(value);
        let results = self.take_results(value);

        let builder = &mut self.builder();
        let extra = (first_extra..).zip(extra_types);
        let extra: Vec<_> =
            extra.map(|(at, ty)| builder.push(Op::Result(at), &[value], ty)).collect();
        tape.into_iter().for_each(|tape| builder.set(tape, extra[extra.len() - 1]));
        let needed = |sweep: &Self, at: usize| results[at].filter(|&it| sweep.form(it).is_some());
        for (&(position, _), &shadow) in signature.results.bytes.iter().zip(&extra) {
            needed(self, position).into_iter().for_each(|result| self.define(result, shadow));
        }

        let mut passed = extra.into_iter().skip(signature.results.bytes.len());
        for &(position, ty) in tangents() {
            self.receive_tangent(needed(self, position), &mut passed, ty);
        }

        let Some(reverse) = signature.reverse else { return };
        let mut adjoints = Vec::new();
        for &(position, ty) in &signature.results.derivatives {
            let result = needed(self, position);
            debug_assert!(result.is_none_or(|result| self.form(result) != Some(Form::Bytes)));
            result
                .zip(ty.width())
                .into_iter()
                .for_each(|(it, width)| _ = self.declare_adjoint(it, width));
            adjoints.push((result, ty));
        }
        let target = |&(position, ty): &(usize, Type)| {
            (ty.width().and_then(|width| self.target(original[position], width)), ty)
        };
        let args = signature.parameters.derivatives.iter().map(target).collect();
        self.note(Linear::Call { reverse, results: adjoints, args });
    }
}
