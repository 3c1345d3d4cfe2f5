//! What the host asks for.

use autodiff_ir::Symbol;
use autodiff_passes::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// One derivative to write.
pub struct Request<'a> {
    pub name: &'a str,
    pub thunk: Symbol,
    pub mode: Mode,
    /// The width of the batch.
    pub directions: u64,
    /// Whether the reverse sweep is left for a later call.
    pub is_split: bool,
    /// Whether a function that has a rule only for the other mode gets that rule's transpose.
    pub transposes_rules: bool,
    /// Whether the derivative will itself be differentiated. It then takes no short cut that
    /// holds only where a factor is zero.
    pub is_nested: bool,
    pub wants_remarks: bool,
}

impl Request<'_> {
    pub(crate) fn options(&self) -> Options {
        let Request { directions, is_split, is_nested, transposes_rules, .. } = *self;
        let reverse = self.mode == Mode::Reverse;
        Options { reverse, directions, is_split, is_nested, transposes_rules }
    }
}
