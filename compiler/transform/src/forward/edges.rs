//! Passes shadows along the edges of control flow: through parameters, results and phis.

use autodiff_analysis::Form;
use autodiff_ir::{Block, Helper, Terminator, Type, Value};

use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::{Linear, Target};
use crate::rules::Partial;
use crate::signature::bytes_type;

impl Sweep<'_> {
    pub(super) fn open(&mut self) {
        let signature = &self.job.signatures[&self.instance];
        let parameters = &self.source.function().parameters;
        for &(position, ty) in &signature.parameters.bytes {
            let shadow = self.function().add_parameter(ty);
            self.define(parameters[position], shadow);
        }
        if signature.reverse.is_some() {
            let (tape, top) = (self.tape(), self.function().add_parameter(Type::POINTER));
            self.builder().set(tape, top);
        }
        for &(position, ty) in &signature.parameters.derivatives {
            self.declare_adjoint(parameters[position], ty.width().expect("derivatives are floats"));
            if self.job.mode == Mode::Forward {
                let types = self.job.batch.passed_types(ty).into_iter();
                let passed: Vec<_> = types.map(|ty| self.function().add_parameter(ty)).collect();
                self.receive_tangent(Some(parameters[position]), &mut passed.into_iter(), ty);
            }
        }
    }

    pub(super) fn close(&mut self) {
        let mut returned = self.source.code.returned().to_vec();
        for &(position, ty) in &self.job.signatures[&self.instance].results.bytes {
            returned.push(self.bytes(returned[position]));
            self.function().results.push(ty);
        }
        let derivatives = &self.job.signatures[&self.instance].results.derivatives;
        for &(position, ty) in derivatives.iter().filter(|_| self.job.mode == Mode::Forward) {
            let passed = self.pass_tangent(returned[position], ty);
            returned.extend(passed);
            let types = self.job.batch.passed_types(ty);
            self.function().results.extend(types);
        }
        for twin in std::mem::take(&mut self.freed_at_exit) {
            self.run_helper(Helper::FreeTwin, &[twin]);
        }
        self.builder().end(Terminator::Return(returned));
    }

    pub(super) fn open_phis(&mut self, phis: &[Value]) {
        let block = self.block;
        phis.iter().for_each(|&phi| self.builder().place(phi));
        for &phi in phis {
            let ty = self.ty(phi);
            match self.form(phi) {
                Some(Form::Bytes) => {
                    let bytes = self.function().add_phi(block, bytes_type(ty), []);
                    let twin =
                        (ty == Type::POINTER).then(|| self.function().add_phi(block, ty, []));
                    self.define_both(phi, bytes, twin);
                }
                Some(Form::Derivatives(width)) if self.job.mode == Mode::Forward => {
                    let ty = self.declare_adjoint(phi, width);
                    let tangent = self.function().add_phi(block, ty, []);
                    self.set_tangent(phi, tangent);
                }
                _ => {}
            }
        }
    }

    pub(super) fn close_phi(&mut self, phi: Value, block: Block) {
        let edges: Vec<_> = self.source.function().incoming(phi).collect();
        let mut eager = self.job.plan.eager_in(self.instance).iter();
        match self.form(phi) {
            None => {}
            Some(Form::Bytes) => {
                let shadows: Vec<_> =
                    edges.iter().map(|&(at, from)| (at, self.bytes(from))).collect();
                let shadow = self.bytes(phi);
                self.function().set_incoming(shadow, shadows);
                if self.ty(phi) == Type::POINTER {
                    let twin = self.twin(phi);
                    let twins: Vec<_> = edges.iter().map(|&(at, to)| (at, self.twin(to))).collect();
                    self.function().set_incoming(twin, twins);
                }
            }
            Some(Form::Derivatives(_)) if self.job.mode == Mode::Forward => {
                self.close_tangent_phi(phi, &edges);
            }
            Some(Form::Derivatives(width)) if eager.any(|it| it.header == block) => {
                self.declare_adjoint(phi, width);
            }
            // Each predecessor ends by setting a temporary, whichever way it then goes.
            Some(Form::Derivatives(width)) => {
                let ty = self.declare_adjoint(phi, width);
                let handed = self.fresh_adjoint(ty);
                let terms = vec![(Target::Adjoint(handed), Partial::One, ty)];
                self.open_with(block, Linear::Sum { result: phi, terms });
                for (predecessor, value) in edges {
                    let terms = self.target(value, width).map(|to| (to, Partial::One, ty));
                    self.block = predecessor;
                    self.note(Linear::Sum { result: handed, terms: terms.into_iter().collect() });
                }
            }
        }
    }
}
