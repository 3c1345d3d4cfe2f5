//! Puts a user's rule in the place of a function's derivative.
//!
//! Inside a derivative, the function and its rule both run `outside`, on copies that a `Record`
//! owns. All that the engine sees is that the arguments are harvested into the record's lanes, and
//! that the results enter from them. So outside code never writes or frees what the engine tracks.

mod argument;
mod borrowed;
mod call;
mod combine;
mod copies;
mod function;
mod guard;
mod model;
mod output;
mod record;
mod skipping;
mod sweeps;
mod transpose;

pub use argument::{ByValue, Cloned, Mutable, Shared};
pub use borrowed::Reference;
pub use call::{begin_call, shorten};
pub use output::{Fixed, Varied};
