//! Reads places in the source from the line tables.

use autodiff_ir::Position;

use crate::api::{Metadata, Node};
use crate::known;

/// The frames of a location, innermost first.
pub fn positions(location: Option<Metadata>) -> Vec<Position> {
    std::iter::successors(location, |at| at.inlined_at()).map(position).collect()
}

/// The line on which a function's signature starts.
pub fn definition(function: Node) -> Option<Position> {
    let scope = function.subprogram()?;
    Some(position(function.context().location(scope.subprogram_line(), 0, scope, None)))
}

fn position(location: Metadata) -> Position {
    let scope = location.scope();
    let (directory, name) = scope.scope_file().map(Metadata::path).unwrap_or_default();
    // Names stay relative to where the compiler runs, as in rustc's own messages.
    let is_here = std::env::current_dir().is_ok_and(|here| here == directory);
    let file = if is_here { name } else { directory.join(name) };
    Position {
        function: known::readable(&scope.scope_function()),
        file: file.to_string_lossy().into_owned(),
        line: location.line(),
        column: location.column(),
    }
}
