//! Keeps track of the thunks, and of how far their derivatives are.

use std::rc::Rc;

use autodiff_ir::{Marker, Position, Symbol};
use rustc_hash::FxHashMap;

use crate::api::{Module, Node};
use crate::markers;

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
pub enum State {
    Waiting,
    Running,
    Done(Node),
    Failed,
}

#[derive(Default)]
pub struct Thunks {
    markers: Vec<(Node, Marker)>,
    order: Vec<Node>,
    /// Of the version that runs, and of the nested one.
    states: FxHashMap<Node, [State; 2]>,
    /// Of thunks and their clones, whose symbols would mean nothing to the user.
    names: FxHashMap<Node, String>,
    /// The thunks being differentiated, innermost last, each with the functions lifted for it.
    running: Vec<(Rc<Thunk>, Vec<Symbol>)>,
}

impl Thunks {
    pub fn new(module: Module, thunks: impl Iterator<Item = Node>) -> Thunks {
        let states: FxHashMap<_, _> = thunks.map(|thunk| (thunk, [State::Waiting; 2])).collect();
        let order = module.functions().filter(|it| states.contains_key(it)).collect();
        Thunks { markers: markers::declared(module), order, states, ..Thunks::default() }
    }

    pub fn markers(&self) -> &[(Node, Marker)] {
        &self.markers
    }

    /// In the module's order.
    pub fn all(&self) -> Vec<Node> {
        self.order.clone()
    }

    /// `None` if `function` is no thunk. While one version is being written, neither can be had.
    pub fn state(&self, function: Node, is_nested: bool) -> Option<State> {
        let states = self.states.get(&function)?;
        let running = states.iter().find(|state| matches!(state, State::Running));
        Some(*running.unwrap_or(&states[usize::from(is_nested)]))
    }

    pub fn set_state(&mut self, thunk: Node, is_nested: bool, state: State) {
        self.states.get_mut(&thunk).expect("it is a thunk")[usize::from(is_nested)] = state;
    }

    pub fn set_name(&mut self, functions: [Node; 2], name: String) {
        self.names.extend(functions.map(|function| (function, name.clone())));
    }

    pub fn name(&self, function: Node) -> Option<String> {
        self.names.get(&function).cloned()
    }

    pub fn enter(&mut self, thunk: Rc<Thunk>) {
        self.running.push((thunk, Vec::new()));
    }

    pub fn leave(&mut self) {
        self.running.pop();
    }

    pub fn innermost(&self) -> Option<&Thunk> {
        self.running.last().map(|running| &*running.0)
    }

    pub fn lifted(&self) -> Vec<Symbol> {
        self.running.last().map(|running| running.1.clone()).unwrap_or_default()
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
