//! Writes forward and reverse derivatives.

#![forbid(unsafe_code)]

use autodiff_ir::{Derivative, Program, Refusal, Symbol};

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
    /// Keeps every shadow the general way, which checks the fast ways.
    pub force_general: bool,
    /// Receives the name of each stage (`lift`, `analyse`, `plan`, `emit`) and its result.
    pub dump: Option<&'a dyn Fn(&str, &str)>,
}

pub fn differentiate(
    _program: &mut dyn Program,
    _request: &Request,
) -> Result<Derivative, Vec<Refusal>> {
    Err(Vec::new())
}
