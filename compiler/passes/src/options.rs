//! What kind of derivative is being written.

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub reverse: bool,
    /// The width of the batch.
    pub directions: u64,
    /// Whether the reverse sweep is a call of its own, before which the user's code may run.
    pub is_split: bool,
    /// Whether it will itself be differentiated, so that a factor of zero allows no short cut.
    pub is_nested: bool,
    /// Whether a function that has a rule only for the other mode gets that rule's transpose.
    pub transposes_rules: bool,
    /// Whether a tangent is no slope, but names a node in the graph of what depends on what.
    pub is_structural: bool,
    /// Whether no float may pass to another process. Only the run asks.
    pub is_local: bool,
}

impl Options {
    /// Whether shadow bytes name a float's derivatives, for want of room to hold them. A node must be
    /// named too, since work on a float's bits would scale a tangent.
    pub fn uses_tickets(self) -> bool {
        self.reverse || self.directions > 1 || self.is_structural
    }
}
