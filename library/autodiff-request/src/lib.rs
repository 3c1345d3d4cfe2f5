//! The description of a derivative that the macro hands to the engine.

#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};

/// Changes whenever the description or `autodiff-abi` does.
pub const PROTOCOL: u32 = 9;

/// The direction in which derivatives flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Forward,
    Reverse,
}

/// What becomes of a function that has a rule only for the other mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoneRule {
    /// The body is differentiated, as the user asked for this mode.
    Ignored,
    /// The rule is transposed, as the library picked the mode.
    Transposed,
    /// The rule is ignored unless the derivative would then be refused.
    LastResort,
}

/// One derivative, as the user asked for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub protocol: u32,
    /// The derivative's name.
    pub name: String,
    /// The differentiated function's name.
    pub function: String,
    /// Where the attribute stands. Empty for a library function, whose caller is then to blame.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub mode: Mode,
    pub width: u32,
    /// Whether the reverse sweep is left for a later call.
    pub is_split: bool,
    /// Whether it finds what each float depends on, and not its slope.
    pub is_structural: bool,
    /// Whether it takes this process's inputs for the whole problem, so that no float may pass to another.
    pub is_local: bool,
    pub lone_rule: LoneRule,
    /// The activities as written, the result's last.
    pub activities: Vec<String>,
}

/// Why a description could not be read.
#[derive(Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The library speaks this other protocol.
    Protocol(u32),
    Malformed(String),
}

impl Description {
    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers always encode")
    }

    /// Reads the protocol first, so that any other version is reported as such.
    pub fn decode(text: &[u8]) -> Result<Self, DecodeError> {
        #[derive(Deserialize)]
        struct Header {
            protocol: u32,
        }
        let malformed = |error: serde_json::Error| DecodeError::Malformed(error.to_string());
        match serde_json::from_slice(text).map_err(malformed)? {
            Header { protocol: PROTOCOL } => serde_json::from_slice(text).map_err(malformed),
            Header { protocol } => Err(DecodeError::Protocol(protocol)),
        }
    }
}
