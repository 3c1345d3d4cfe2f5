//! Keeps track of the simplified copies that `prepare` makes.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::Node;

pub const CYCLE: &str = "it calls a derivative of itself";

/// See [`Copies::is_vast`].
const VAST: usize = 500_000;
/// Copies of so many instructions have cost more than a look ahead does.
const LARGE: usize = 30_000;

#[derive(Clone, Copy)]
pub struct Prepared {
    pub function: Node,
    pub size: usize,
    /// The instructions that were simplified along the longest chain of calls inlined into it.
    pub chain_work: usize,
    pub is_inlinable: bool,
}

#[derive(Default)]
pub struct Copies {
    /// By original. `None` while the copy is being made.
    by_original: FxHashMap<Node, Option<Prepared>>,
    /// The instructions in those that were made for the current derivative.
    recent_size: usize,
    /// Those of them into which each original was inlined.
    recent_hosts: FxHashMap<Node, FxHashSet<Node>>,
    /// That derivative's thunk, until something has looked at all that it reaches.
    unexplored: Option<Node>,
    made: FxHashSet<Node>,
    /// Originals that were reached while they were being copied. Every cycle of calls has one.
    recursive: FxHashSet<Node>,
    /// Copies in the form for lifting, and whether they are reducible.
    canonical: FxHashMap<Node, bool>,
}

impl Copies {
    pub fn get(&self, original: Node) -> Option<Prepared> {
        self.by_original.get(&original).copied().flatten()
    }

    /// Whether `function` is a copy.
    pub fn contains(&self, function: Node) -> bool {
        self.made.contains(&function)
    }

    pub fn is_recursive(&self, original: Node) -> bool {
        self.recursive.contains(&original)
    }

    /// As `get`, for a call of `original`, which is recursive if its copy is still being made.
    pub fn reach(&mut self, original: Node) -> Result<Option<Prepared>, String> {
        if let Some(None) = self.by_original.get(&original) {
            self.recursive.insert(original);
            return Err(CYCLE.to_owned());
        }
        Ok(self.get(original))
    }

    pub fn begin(&mut self, original: Node, copy: Node) {
        self.by_original.insert(original, None);
        self.made.insert(copy);
    }

    pub fn finish(&mut self, original: Node, prepared: Prepared) {
        self.recent_size += prepared.size;
        self.by_original.insert(original, Some(prepared));
    }

    pub fn begin_derivative(&mut self, thunk: Node) {
        // What made the last one vast has been read, and this one may well reach it too.
        let head_start = if self.is_vast() { LARGE } else { 0 };
        (self.recent_size, self.unexplored) = (head_start, Some(thunk));
        self.recent_hosts.clear();
    }

    /// The current thunk, but only once, and only if it is wanted `at_once` or has proved large.
    pub fn take_unexplored(&mut self, at_once: bool) -> Option<Node> {
        self.unexplored.take_if(|_| at_once || self.recent_size >= LARGE)
    }

    pub fn expect_vast(&mut self) {
        self.recent_size = VAST;
    }

    /// Whether the current derivative will hardly be optimised. Long copies then only cost time.
    pub fn is_vast(&self) -> bool {
        self.recent_size >= VAST
    }

    pub fn note_inlined(&mut self, original: Node, copy: Node) {
        self.recent_hosts.entry(original).or_default().insert(copy);
    }

    /// Into how many recent copies `original` was inlined, apart from this one.
    pub fn spread(&self, original: Node, copy: Node) -> usize {
        self.recent_hosts.get(&original).map_or(0, |it| it.len() - usize::from(it.contains(&copy)))
    }

    /// What `canonicalise` says of the copy, for which it runs only once.
    pub fn is_reducible(&mut self, copy: Node, canonicalise: impl FnOnce() -> bool) -> bool {
        *self.canonical.entry(copy).or_insert_with(canonicalise)
    }

    /// In no particular order.
    pub fn all(&self) -> impl Iterator<Item = Prepared> + '_ {
        self.by_original.values().copied().flatten()
    }
}
