//! Finds the thunks, and has each differentiated before anything that calls it.
//!
//! Requests become plain calls of their thunks at once. The engine works on a clone of the thunk,
//! and preparing a call of the thunk itself first asks for its derivative.

use std::rc::Rc;

use autodiff_ir::{Location, Marker, Refusal, Symbol};

use crate::api::Node;
use crate::copies::CYCLE;
use crate::positions::positions;
use crate::targets::Targets;
use crate::thunks::{State, Thunks};
use crate::uses::{addresses_in, calls_of, leading_bytes};
use crate::{Engine, Host, Lowered, Thunk, byte_returns, known, markers};

impl Host {
    /// Has every derivative that the program needs written, and says whether all were.
    pub fn derive_all(&mut self, engine: Rc<dyn Engine>) -> bool {
        if self.marker_calls(Marker::Describe).is_empty() {
            return true;
        }
        let faults = self.stand_ins.faults(self.module);
        let has_error = faults.iter().any(|fault| !fault.is_warning);
        faults.into_iter().for_each(|fault| engine.reject(fault));
        if has_error {
            return false;
        }
        self.stand_ins.install(self.session, self.module);
        self.is_alone = self.has_one_thread();
        byte_returns::unveil(self.module);
        self.targets = Targets::find(self.module, self.stand_ins.tables());
        self.marker_calls(Marker::Request).into_iter().for_each(markers::call_first_argument);
        let describing = self.marker_calls(Marker::Describe).into_iter().map(Node::function);
        self.thunks = Thunks::new(self.module, describing);
        self.engine = Some(engine);
        // One failure must not hide the next.
        let mut has_all = true;
        for thunk in self.thunks.all() {
            self.copies.begin_derivative(thunk);
            has_all &= self.derivative_in_place_of(thunk, false).is_ok();
        }
        has_all
    }

    /// The functions that have been lifted for the thunk that is being differentiated.
    pub fn lifted(&self) -> Vec<Symbol> {
        self.thunks.lifted()
    }

    /// Whether `function` has no body because it is a derivative whose failure has been reported.
    pub fn is_failed_derivative(&self, function: Symbol) -> bool {
        matches!(self.thunks.state(self.symbols[function], true), Some(State::Failed))
    }

    /// Whether rustc has mangled the name of `function`, in either of its ways.
    pub fn is_rust(&self, function: Symbol) -> bool {
        let symbol = self.symbols[function].name();
        let has_hash =
            symbol.len().checked_sub(20).and_then(|at| symbol.get(at..at + 3)) == Some("17h");
        (symbol.starts_with("_R") || has_hash) && rustc_demangle::try_demangle(&symbol).is_ok()
    }

    fn marker_calls(&self, kind: Marker) -> Vec<Node> {
        let declared = markers::declared(self.module).into_iter();
        declared.filter(|marker| marker.1 == kind).flat_map(|it| calls_of(it.0)).collect()
    }

    /// The entry of the derivative, if `function` is a thunk.
    pub(crate) fn derivative_in_place_of(
        &mut self,
        function: Node,
        is_nested: bool,
    ) -> Result<Option<Node>, String> {
        match self.thunks.state(function, is_nested) {
            None => Ok(None),
            Some(State::Done(entry)) => Ok(Some(entry)),
            Some(State::Running) => Err(CYCLE.to_owned()),
            Some(State::Failed) => {
                Err("the derivative that it calls could not be written".to_owned())
            }
            Some(State::Waiting) => {
                self.thunks.set_state(function, is_nested, State::Running);
                let lowered = self.derive(function, is_nested);
                let state = lowered.map_or(State::Failed, |it| State::Done(it.entry));
                self.thunks.set_state(function, is_nested, state);
                self.derivative_in_place_of(function, is_nested)
            }
        }
    }

    fn derive(&mut self, function: Node, is_nested: bool) -> Option<Lowered> {
        let engine = self.engine.clone().expect("thunks are found with an engine at hand");
        let source = function.clone_function();
        source.make_internal();
        // In a dev build the marker's arguments are constants only once they have been simplified.
        let (description, runtime) = self
            .read_description(source)
            .or_else(|| {
                let copy = self.prepare(source).ok()?.function;
                self.read_description(copy)
            })
            .unzip();
        let request = calls_of(function).into_iter().find_map(Node::location);
        let thunk = Rc::new(Thunk {
            symbol: self.symbol(source),
            description,
            is_nested,
            requested_at: positions(request),
            runtime: runtime.unwrap_or_default(),
        });
        if let Some(name) = engine.name(&thunk) {
            self.thunks.set_name([function, source], name);
        }
        self.thunks.enter(thunk.clone());
        let lowered = engine.derive(self, &thunk);
        self.thunks.leave();
        lowered
    }

    /// The text and the runtime's table that a thunk gives to `describe`.
    fn read_description(&self, thunk: Node) -> Option<(Vec<u8>, Vec<Node>)> {
        let describes = |call: &Node| {
            call.is_call()
                && self.direct_callee(*call).and_then(known::marker) == Some(Marker::Describe)
        };
        let call =
            thunk.instructions().find(describes).filter(|call| call.argument_count() == 3)?;
        let variable =
            |pointer| Some(self.module.strip_offsets(pointer)).filter(|it| it.0.is_variable());
        let (text, start) = variable(call.operand(0))?;
        let (start, length) = (usize::try_from(start).ok()?, call.operand(1).bits()? as usize);
        let bytes = leading_bytes(text.initializer()?).get(start..)?.get(..length)?.to_vec();
        let entries = addresses_in(self.module, variable(call.operand(2))?.0);
        Some((bytes, entries.into_iter().map(|entry| entry.1).collect()))
    }

    pub(crate) fn locate_for_user(&self, trace: &[Location]) -> String {
        self.engine.as_ref().map(|engine| engine.locate(self, trace)).unwrap_or_default()
    }

    pub(crate) fn render_refusal(&self, refusal: &Refusal) -> String {
        match (&self.engine, self.thunks.innermost()) {
            (Some(engine), Some(thunk)) => engine.render(self, thunk, refusal),
            _ => format!("cannot differentiate {}: {}", refusal.subject, refusal.cause),
        }
    }
}
