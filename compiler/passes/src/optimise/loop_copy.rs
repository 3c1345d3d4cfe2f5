//! Copies a loop of one block.

use autodiff_ir::{Block, Function, Remap, Terminator};

/// A copy of a loop, which leaves through a block of its own for the original's.
pub struct Version {
    pub body: Block,
    pub finish: Block,
    pub copies: Remap,
}

impl Version {
    pub fn new(function: &mut Function, original: Block) -> Version {
        let (body, finish) = (function.add_block(), function.add_block());
        let (mut data, mut copies) = (function[original].clone(), Remap::default());
        let values = std::mem::take(&mut data.body);
        data.end.map_successors(|next| if next == original { body } else { finish });
        function[body] = data;
        copies.copy(function, &values, body);
        copies.apply(function[body].end.args_mut());
        function.rename_predecessor(body, original, body);
        function[finish].end = Terminator::Jump(original);
        Version { body, finish, copies }
    }
}
