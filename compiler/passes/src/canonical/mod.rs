//! Puts a lifted function in the form that the analyses and the transforms assume.
//!
//! - It has at most one return, whose block has a phi for each result and nothing else.
//! - No caught panic leads back to a return. [`catches`] says what happens instead.
//! - No branch tests whether a pointer into an allocation is null.
//! - No load stands for one of a local variable on one way and one of other memory on another.
//! - A blend by a mask is spelled with `and` and `or`, and a repeated float with shifts.
//! - Kinks of one quantity take the same side, and a squared root has its radicand's derivatives.
//!   In a structural derivative, a kink has those of both its sides instead.
//! - What depends on the mode or the width has been settled.
//! - Loops that gain from it run several iterations side by side.
//! - For reverse mode, each loop has the shape that [`loops`] describes.

mod both_sides;
mod catches;
mod kinks;
mod loads;
mod loops;
mod masks;
mod moves;
mod null_tests;
mod part;
mod quantity;
mod questions;
mod squares;
mod surrogates;
mod unroll_and_jam;

use autodiff_ir::flow::Graph;
use autodiff_ir::{Block, Function, Marker, Op, Program, Terminator, Value};
pub use catches::Catches;
pub use questions::decline;
use rustc_hash::FxHashMap;

use crate::{Options, Pass, Pipeline};

/// A function in canonical form.
#[derive(Clone)]
pub struct Canonical {
    pub function: Function,
    /// The one block that returns. It is unreachable in a function that never does.
    pub exit: Block,
    pub catches: Catches,
    /// Whether it is marked inactive, or called by a function that is.
    pub is_inactive: bool,
    /// The calls of a function that was chosen by mode, each with the pointer that it replaced.
    pub chosen: FxHashMap<Value, Value>,
    results: FxHashMap<Value, Vec<(usize, Value)>>,
}

impl Canonical {
    pub fn new(
        program: &dyn Program,
        mut function: Function,
        options: Options,
        is_inactive: bool,
        pipeline: &Pipeline,
    ) -> Canonical {
        pipeline.show(Pass::Lift, &function);
        let is_inactive = is_inactive
            || function.values.values().any(|it| it.op.marker() == Some(Marker::Inactive));
        let chosen = questions::answer(&mut function, options, is_inactive);
        pipeline.show(Pass::AnswerQuestions, &function);
        let catches = catches::cut(&mut function);
        pipeline.show(Pass::CutCatches, &function);
        let exit = merge_returns(&mut function);
        pipeline.show(Pass::MergeReturns, &function);
        pipeline.run(Pass::FoldNullTests, &mut function, null_tests::fold);
        prune_phis(&mut function);
        loads::split(&mut function);
        pipeline.show(Pass::SplitLoads, &function);
        moves::spell_out(&mut function);
        masks::spell_out(&mut function);
        pipeline.show(Pass::SpellOutMoves, &function);
        if !is_inactive && options.is_structural {
            both_sides::take(&mut function, program);
            pipeline.show(Pass::AlignKinks, &function);
        } else if !is_inactive {
            squares::cancel_roots(&mut function);
            pipeline.show(Pass::CancelRoots, &function);
            kinks::take_sides(&mut function, options.is_nested);
            pipeline.show(Pass::AlignKinks, &function);
        }
        // A batch has enough to do in each iteration as it is.
        if options.directions == 1 && !is_inactive {
            pipeline.run(Pass::UnrollAndJam, &mut function, unroll_and_jam::run);
        }
        if options.reverse {
            loops::shape(&mut function);
            pipeline.show(Pass::ShapeLoops, &function);
        }
        let mut code = Canonical {
            function,
            exit,
            catches,
            is_inactive,
            chosen,
            results: FxHashMap::default(),
        };
        code.index_results();
        code
    }

    /// The results of a call or an opaque instruction that are read, each with its position.
    pub fn results_of(&self, maker: Value) -> impl Iterator<Item = (usize, Value)> + '_ {
        self.results.get(&maker).into_iter().flatten().copied()
    }

    /// Finds the results again, after instructions were added.
    pub fn index_results(&mut self) {
        self.results.clear();
        for &value in self.function.blocks.values().flat_map(|block| &block.body) {
            if let Op::Result(index) = self.function[value].op {
                let maker = self.function[value].args[0];
                self.results.entry(maker).or_default().push((index as usize, value));
            }
        }
    }

    /// The phis that the function returns.
    pub fn returned(&self) -> &[Value] {
        self.function[self.exit].end.args()
    }
}

fn merge_returns(function: &mut Function) -> Block {
    let exit = function.add_block();
    let mut returns = Vec::new();
    for (block, data) in function.blocks.iter_mut() {
        if let Terminator::Return(values) = &mut data.end {
            returns.push((block, std::mem::take(values)));
            data.end = Terminator::Jump(exit);
        }
    }
    let phis = function.results.clone().into_iter().enumerate().map(|(index, ty)| {
        function.add_phi(exit, ty, returns.iter().map(|(block, values)| (*block, values[index])))
    });
    let phis = phis.collect();
    function[exit].end = Terminator::Return(phis);
    exit
}

/// Forgets the edges from blocks that cannot run.
fn prune_phis(function: &mut Function) {
    let graph = Graph::whole(function);
    for &block in &graph.order {
        for phi in function.phis(block).collect::<Vec<_>>() {
            let runs = |edge: &(Block, Value)| graph.predecessors[block].contains(&edge.0);
            let edges: Vec<_> = function.incoming(phi).filter(runs).collect();
            function.set_incoming(phi, edges);
        }
    }
}
