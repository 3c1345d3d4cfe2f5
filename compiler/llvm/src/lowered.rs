//! Keeps track of what `lower` has added to the module.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::Node;

/// A derivative as LLVM functions.
pub struct Lowered {
    pub(crate) entry: Node,
    pub(crate) functions: Vec<Node>,
}

impl Lowered {
    /// The LLVM IR.
    pub fn print(&self) -> String {
        self.functions.iter().map(|function| function.print_function() + "\n").collect()
    }
}

/// A derivative that should also be compiled for wider vectors.
pub struct Widening {
    pub entry: Node,
    pub functions: Vec<Node>,
    /// The runtime's function that says whether the processor has them.
    pub test: Node,
}

#[derive(Default)]
pub struct Derived {
    pub widenings: Vec<Widening>,
    functions: Vec<Node>,
    unoptimised: FxHashSet<Node>,
    texts: FxHashMap<String, Node>,
    /// The helpers `Notice`, `Alerts` and `NoticeWrite`, if any derivative must hear of other threads.
    pub notices: Option<[Node; 3]>,
}

impl Derived {
    pub fn add(&mut self, lowered: &Lowered, unoptimised: impl Iterator<Item = Node>) {
        self.functions.extend(&lowered.functions);
        self.unoptimised.extend(unoptimised);
    }

    /// In the order in which they were lowered.
    pub fn functions(&self) -> &[Node] {
        &self.functions
    }

    pub fn is_worth_optimising(&self, function: Node) -> bool {
        !self.unoptimised.contains(&function)
    }

    /// The one constant that holds `text`.
    pub fn text(&mut self, text: &str, define: impl FnOnce() -> Node) -> Node {
        *self.texts.entry(text.to_owned()).or_insert_with(define)
    }
}
