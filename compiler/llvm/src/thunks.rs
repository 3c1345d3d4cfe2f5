//! Finds the thunks, and has each differentiated before anything that calls it.
//!
//! Requests become plain calls of their thunks at once. The engine works on a clone of the thunk,
//! and preparing a call of the thunk itself first asks for its derivative.

use std::rc::Rc;

use autodiff_ir::{Location, Marker, Position, Refusal, Symbol};
use rustc_hash::FxHashMap;

use crate::api::Node;
use crate::markers;
use crate::prepare::CYCLE;
use crate::program::{Targets, addresses_in, position};
use crate::{Host, Lowered};

/// Why a function that calls a derivative has no body, if that derivative was refused.
pub const INNER_FAILURE: &str = "the derivative that it calls could not be written";

/// Writes derivatives for a [`Host`].
pub trait Engine {
    /// Lowers the thunk's derivative, or reports why there is none. It is entered again when the
    /// thunk turns out to reach another.
    fn derive(&self, host: &mut Host, thunk: &Thunk) -> Option<Lowered>;

    /// What the user calls the thunk's derivative.
    fn name(&self, thunk: &Thunk) -> Option<String>;

    /// As [`autodiff_ir::Program::locate`].
    fn locate(&self, host: &Host, trace: &[Location]) -> String;

    /// As [`autodiff_ir::Program::render`], for the thunk that is being differentiated.
    fn render(&self, host: &Host, thunk: &Thunk, refusal: &Refusal) -> String;
}

/// A function whose derivative the program asks for.
pub struct Thunk {
    pub symbol: Symbol,
    /// The encoded description, unless the marker's arguments are not constants.
    pub description: Option<Vec<u8>>,
    /// The frames of the calls that make the request, innermost first.
    pub requested_at: Vec<Position>,
    /// Whether this version is for other derivatives to differentiate, rather than to be run.
    pub is_nested: bool,
    pub(crate) runtime: Vec<Node>,
}

#[derive(Clone, Copy)]
enum State {
    Waiting,
    Running,
    Done(Node),
    Failed,
}

#[derive(Default)]
pub struct Thunks {
    engine: Option<Rc<dyn Engine>>,
    pub markers: Vec<(Node, Marker)>,
    order: Vec<Node>,
    /// Of the version that runs, and of the nested one.
    states: FxHashMap<Node, [State; 2]>,
    /// Of thunks and their clones, whose symbols would mean nothing to the user.
    names: FxHashMap<Node, String>,
    /// The thunks being differentiated, innermost last, each with the functions lifted for it.
    running: Vec<(Rc<Thunk>, Vec<Symbol>)>,
}

impl Thunks {
    pub fn name(&self, function: Node) -> Option<String> {
        self.names.get(&function).cloned()
    }

    pub fn note_lifted(&mut self, function: Symbol) {
        if let Some((_, lifted)) = self.running.last_mut().filter(|it| !it.1.contains(&function)) {
            lifted.push(function);
        }
    }

    /// Each thunk with the function that takes its place.
    pub fn entries(&self) -> impl Iterator<Item = (Node, Node)> + '_ {
        self.order.iter().filter_map(|&thunk| match self.states[&thunk][0] {
            State::Done(entry) => Some((thunk, entry)),
            _ => None,
        })
    }
}

impl Host {
    /// Has every derivative that the program needs written, and says whether all were.
    pub fn derive_all(&mut self, engine: Rc<dyn Engine>) -> bool {
        if self.marker_calls(Marker::Describe).is_empty() {
            return true;
        }
        self.session.run_on_module("globaldce");
        self.targets = Targets::find(self.module);
        self.thunks.markers = markers::declared(self.module);
        self.marker_calls(Marker::Request).into_iter().for_each(markers::call_first_argument);
        let describing = self.marker_calls(Marker::Describe).into_iter();
        self.thunks.states =
            describing.map(|call| (call.function(), [State::Waiting; 2])).collect();
        let order = self.module.functions().filter(|it| self.thunks.states.contains_key(it));
        self.thunks.order = order.collect();
        self.thunks.engine = Some(engine);
        let order = self.thunks.order.clone();
        order
            .into_iter()
            .filter(|&thunk| self.derivative_in_place_of(thunk, false).is_err())
            .count()
            == 0
    }

    /// The functions that have been lifted for the thunk that is being differentiated.
    pub fn lifted(&self) -> Vec<Symbol> {
        self.thunks.running.last().map(|running| running.1.clone()).unwrap_or_default()
    }

    fn marker_calls(&self, kind: Marker) -> Vec<Node> {
        let declared = markers::declared(self.module).into_iter();
        declared.filter(|marker| marker.1 == kind).flat_map(|it| markers::calls_of(it.0)).collect()
    }

    /// The entry of the derivative, if `function` is a thunk.
    pub(crate) fn derivative_in_place_of(
        &mut self,
        function: Node,
        is_nested: bool,
    ) -> Result<Option<Node>, String> {
        let Some(&(mut states)) = self.thunks.states.get(&function) else { return Ok(None) };
        let version = usize::from(is_nested);
        match states[version] {
            _ if states.iter().any(|state| matches!(state, State::Running)) => {
                Err(CYCLE.to_owned())
            }
            State::Done(entry) => Ok(Some(entry)),
            State::Failed | State::Running => Err(INNER_FAILURE.to_owned()),
            State::Waiting => {
                states[version] = State::Running;
                self.thunks.states.insert(function, states);
                let lowered = self.derive(function, is_nested);
                states[version] = lowered.map_or(State::Failed, |it| State::Done(it.entry));
                self.thunks.states.insert(function, states);
                self.derivative_in_place_of(function, is_nested)
            }
        }
    }

    fn derive(&mut self, function: Node, is_nested: bool) -> Option<Lowered> {
        let engine = self.thunks.engine.clone().expect("thunks are found with an engine at hand");
        let source = function.clone_function();
        source.make_internal();
        let (description, runtime) = self
            .read_description(source)
            .or_else(|| {
                let copy = self.prepare(source).ok()?.function;
                self.read_description(copy)
            })
            .unzip();
        let request = markers::calls_of(function).into_iter().find_map(Node::location);
        let thunk = Rc::new(Thunk {
            symbol: self.symbol(source),
            description,
            is_nested,
            requested_at: std::iter::successors(request, |at| at.inlined_at())
                .map(position)
                .collect(),
            runtime: runtime.unwrap_or_default(),
        });
        if let Some(name) = engine.name(&thunk) {
            self.thunks.names.extend([(function, name.clone()), (source, name)]);
        }
        self.thunks.running.push((thunk.clone(), Vec::new()));
        let lowered = engine.derive(self, &thunk);
        self.thunks.running.pop();
        lowered
    }

    /// The text and the runtime's table that a thunk gives to `describe`.
    fn read_description(&self, thunk: Node) -> Option<(Vec<u8>, Vec<Node>)> {
        let describes = |call: &Node| {
            call.is_call()
                && self.direct_callee(*call).and_then(markers::recognise) == Some(Marker::Describe)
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
        self.thunks.engine.as_ref().map(|engine| engine.locate(self, trace)).unwrap_or_default()
    }

    pub(crate) fn render_refusal(&self, refusal: &Refusal) -> String {
        match (&self.thunks.engine, self.thunks.running.last()) {
            (Some(engine), Some((thunk, _))) => engine.render(self, thunk, refusal),
            _ => format!("cannot differentiate {}: {}", refusal.subject, refusal.cause),
        }
    }
}

/// The bytes of a constant string, which may be wrapped in a struct.
fn leading_bytes(constant: Node) -> Vec<u8> {
    if constant.ty().is_struct() {
        return constant.member(0).map(leading_bytes).unwrap_or_default();
    }
    if !constant.is_data_array() {
        return Vec::new();
    }
    (0..).map_while(|index| u8::try_from(constant.member(index)?.bits()?).ok()).collect()
}
