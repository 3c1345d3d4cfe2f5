//! Why code did not return.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A panic with this message, which the code may clean up after, or catch.
    Panic(String),
    /// Compiled code would be wrong here, or the interpreter cannot go on.
    Fault(String),
}

pub type Outcome<T> = Result<T, Stop>;

pub fn fault<T>(why: impl Into<String>) -> Outcome<T> {
    Err(Stop::Fault(why.into()))
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stop::Panic(message) => write!(f, "a panic: {message}"),
            Stop::Fault(why) => write!(f, "a fault: {why}"),
        }
    }
}
