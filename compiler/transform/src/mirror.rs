//! Writes the control flow of the reverse sweep: each block's mirror goes on to the mirror of the
//! block that ran before it. Loops count down, and stretches with nothing to reverse are skipped.

use autodiff_analysis::InstanceData;
use autodiff_ir::flow::{Graph, Loop, Loops};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Builder, Function, IntOp, Terminator, Type, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

use crate::plan::EagerLoop;

/// The two values that number a loop's iterations from zero, one in each sweep.
#[derive(Clone, Copy)]
pub struct Counters {
    pub forward: Value,
    pub reverse: Value,
}

/// How the reverse sweep corresponds to the forward one.
pub struct Mirror<'a> {
    /// The forward blocks that can return.
    pub graph: &'a Graph,
    pub loops: &'a Loops,
    pub frames: PrimaryMap<Loop, Frame>,
    images: SecondaryMap<Block, Option<Block>>,
    /// The loops whose mirror runs at the end of each iteration, not in the reverse sweep.
    pub eager: EntitySet<Loop>,
    pub counters: SecondaryMap<Loop, Option<Counters>>,
    /// How often each loop goes round again, where its preheader can tell.
    pub repeats: SecondaryMap<Loop, Option<Value>>,
}

impl<'a> Mirror<'a> {
    pub fn new(
        function: &mut Function,
        source: &'a InstanceData,
        eager_loops: &[EagerLoop],
    ) -> Self {
        let (graph, loops) = (&source.graph, &source.loops);
        let frames = loops.all.keys().map(|id| source.frame(id)).collect();
        let mut images = SecondaryMap::new();
        for &block in graph.order.iter().rev() {
            let image = function.add_block();
            function[image].is_cold = function[block].is_cold;
            (images[block], images[image]) = (Some(image), Some(block));
        }
        let (counters, repeats) = Default::default();
        let mut eager = EntitySet::new();
        eager.extend(eager_loops.iter().filter_map(|it| loops.headed_by(it.header)));
        Mirror { graph, loops, frames, images, eager, counters, repeats }
    }

    /// The block that stands for this one in the other sweep.
    pub fn image(&self, block: Block) -> Block {
        self.images[block].expect("every block that can return has a mirror")
    }

    /// Ends the mirror of every block but the entry. `works` has the blocks with steps.
    pub fn connect(&mut self, function: &mut Function, works: &EntitySet<Block>) {
        let mut skipped = SecondaryMap::<Block, Option<Block>>::new();
        for frame in self.frames.values().copied().collect::<Vec<_>>() {
            if self.eager.contains(frame.id) {
                // Until `reverse_eagerly`, the mirror stands in the reverse sweep as if it ran once.
                function[self.image(frame.header)].end =
                    Terminator::Jump(self.image(frame.preheader));
            } else if self.loops.all[frame.id].blocks.iter().any(|&block| works.contains(block)) {
                self.count(function, frame);
            } else {
                skipped[frame.exit] = Some(frame.preheader);
            }
        }
        for &block in &self.graph.order[1..] {
            if self.loops.headed_by(block).is_some() {
                continue;
            }
            let end = match (skipped[block], &self.graph.predecessors[block][..]) {
                (Some(before), _) | (None, &[before]) => Terminator::Jump(self.image(before)),
                _ => self.retrace(function, block, works),
            };
            function[self.image(block)].end = end;
        }
    }

    /// Moves the mirror of each eager loop from the reverse sweep to the end of its iteration.
    pub fn reverse_eagerly(&self, function: &mut Function) {
        for frame in self.eager.iter().map(|id| self.frames[id]) {
            let (first, last) = (self.image(frame.latch), self.image(frame.header));
            function[self.image(frame.exit)].end = Terminator::Jump(self.image(frame.preheader));
            function[last].end =
                std::mem::replace(&mut function[frame.latch].end, Terminator::Jump(first));
            function.rename_predecessor(frame.header, frame.latch, last);
            function.rename_predecessor(frame.exit, frame.latch, last);
        }
    }

    /// The innermost loop around a block whose iterations all run before any is reversed.
    pub fn taped_loop(&self, block: Block) -> Option<Loop> {
        self.loops.innermost(block).filter(|&id| !self.eager.contains(id))
    }

    fn count(&mut self, function: &mut Function, frame: Frame) {
        // A loop of unknown length may go round more often than 32 bits can count.
        let ty = if self.repeats[frame.id].is_some() { Type::word() } else { Type::I64 };
        let zero = function.zero(ty);
        let forward = function.add_phi(frame.header, ty, []);
        let next = Builder::new(function, frame.latch).int_by(IntOp::Add, forward, 1);
        function.set_incoming(forward, [(frame.preheader, zero), (frame.latch, next)]);

        let [before, header, latch, exit] =
            [frame.preheader, frame.header, frame.latch, frame.exit].map(|it| self.image(it));
        let reverse = function.add_phi(latch, ty, []);
        let builder = &mut Builder::new(function, header);
        let (is_first, earlier) =
            (builder.equals_zero(reverse), builder.int_by(IntOp::Sub, reverse, 1));
        builder.end(Terminator::Branch(is_first, before, latch));
        let last = self.repeats[frame.id].unwrap_or(forward);
        function.set_incoming(reverse, [(exit, last), (header, earlier)]);
        self.counters[frame.id] = Some(Counters { forward, reverse });
    }

    /// Goes back from a block that several lead to.
    fn retrace(
        &self,
        function: &mut Function,
        join: Block,
        works: &EntitySet<Block>,
    ) -> Terminator {
        let fork = self.graph.dominator(join).expect("only the entry has no dominator");
        if self.is_idle_between(fork, join, works) {
            return Terminator::Jump(self.image(fork));
        }
        let sources = &self.graph.predecessors[join];
        // After a plain `if`, its condition says which arm ran, and can often be recomputed.
        if let (&[a, b], &Terminator::Branch(condition, then, otherwise)) =
            (&sources[..], &function[fork].end)
        {
            let only_by = |source: Block, arm: Block| match arm == join {
                true => source == fork,
                false => {
                    self.graph.predecessors[arm].len() == 1 && self.graph.dominates(arm, source)
                }
            };
            for (a, b) in [(a, b), (b, a)] {
                if only_by(a, then) && only_by(b, otherwise) {
                    return Terminator::Branch(condition, self.image(a), self.image(b));
                }
            }
        }
        let ty = if sources.len() <= 256 { Type::I8 } else { Type::I32 };
        let numbers = (0..).zip(sources).map(|(number, &from)| (from, function.bits(ty, number)));
        let numbers: Vec<_> = numbers.collect();
        let which = function.add_phi(join, ty, numbers);
        let cases = (0..).zip(sources).skip(1).map(|(number, &from)| (number, self.image(from)));
        Terminator::Switch(which, cases.collect(), self.image(sources[0]))
    }

    /// Whether the blocks between a join and its dominator have no steps, and lead nowhere else.
    fn is_idle_between(&self, fork: Block, join: Block, works: &EntitySet<Block>) -> bool {
        let between = self.graph.between(fork, join);
        let mut next = between.iter().flat_map(|&block| &self.graph.successors[block]);
        !between.iter().any(|&block| works.contains(block))
            && next.all(|next| *next == join || between.contains(next))
    }
}
