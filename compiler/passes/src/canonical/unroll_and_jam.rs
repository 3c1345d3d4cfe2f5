//! Runs several iterations of a loop side by side, where each has an inner loop that carries a float.
//!
//! Such an inner loop waits for its own last result, as a dot product or a polynomial does. The
//! processor hides that wait by starting on the next iteration early, but not with a derivative's
//! work in between. So a new loop takes the iterations in groups, with one inner loop for the whole
//! group, and leaves at least one to the old loop. Every value is computed as before, to the bit.

use autodiff_ir::flow::{Graph, Homes, Loop, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{
    Affine, Block, Builder, Function, IntOp, IntPredicate, Op, Remap, Terminator, Type, Value,
};
use rustc_hash::FxHashSet;

const GROUP: usize = 4;
/// A longer inner loop has enough to do while it waits, and a group's floats need registers.
const LONGEST_INNER: usize = 16;
const MOST_CARRIED: usize = 2;
const LONGEST_NEST: usize = 96;

/// A loop of three blocks that writes nothing: its header, the inner loop, and its latch.
struct Nest {
    outer: Frame,
    inner: Frame,
    /// The values of the header and the latch that wait for no run of the inner loop.
    early: FxHashSet<Value>,
}

pub fn run(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let nests = loops.all.keys().filter_map(|id| Nest::find(function, &graph, &loops, &homes, id));
    let mut counted = Vec::new();
    for nest in nests.collect::<Vec<_>>() {
        let scan = |frame| Scan { loops: &loops, homes: &homes, frame };
        if has_steady_length(function, &scan(nest.outer), &scan(nest.inner)) {
            counted.extend(scan(nest.outer).repeats(function).map(|repeats| (nest, repeats)));
        }
    }
    counted.iter().for_each(|(nest, repeats)| nest.add_groups(function, *repeats));
    !counted.is_empty()
}

/// Whether the inner loop is equally long in every iteration of the outer one.
fn has_steady_length(function: &mut Function, outer: &Scan, inner: &Scan) -> bool {
    fn is_steady(function: &Function, outer: &Scan, count: &[Value], value: Value) -> bool {
        Affine::of(function, value).0.into_keys().flatten().all(|term| {
            match count.contains(&term) {
                true => function[term].args.iter().all(|&it| is_steady(function, outer, count, it)),
                false => outer.is_invariant(term),
            }
        })
    }
    let header = outer.frame.header;
    let length = function[header].body.len();
    let repeats = inner.repeats(function);
    let count = function[header].body.split_off(length);
    repeats.is_some_and(|repeats| is_steady(function, outer, &count, repeats))
}

fn non_phis(function: &Function, block: Block) -> Vec<Value> {
    function[block].body[function.phis(block).count()..].to_vec()
}

/// What a loop's phi is in the next iteration.
fn next(function: &Function, frame: Frame, phi: Value) -> Value {
    function.incoming_from(phi, frame.latch).expect("the latch leads to the header")
}

impl Nest {
    fn find(
        function: &Function,
        graph: &Graph,
        loops: &Loops,
        homes: &Homes,
        id: Loop,
    ) -> Option<Nest> {
        let header = loops.all[id].header;
        let Terminator::Jump(body) = function[header].end else { return None };
        let turns = |block: Block, to: Block| match function[block].end {
            Terminator::Branch(_, a, b) | Terminator::Branch(_, b, a) if a == to => Some(b),
            _ => None,
        };
        let latch = turns(body, body)?;
        let exit = turns(latch, header).filter(|&exit| graph.contains(exit))?;
        let [a, b] = graph.predecessors[header][..] else { return None };
        let preheader = if a == latch { b } else { a };
        let outer = Frame { id, preheader, header, latch, exit };
        let id = loops.headed_by(body)?;
        let inner = Frame { id, preheader: header, header: body, latch: body, exit: latch };

        let values = || [header, body, latch].into_iter().flat_map(|it| &function[it].body);
        let can_move = |&value: &Value| match function[value].op {
            Op::Stack { .. } | Op::Get(_) => false,
            ref op => !op.has_effect(),
        };
        let carried = function.phis(body).filter(|&it| function[it].ty.width().is_some()).count();
        let is_fit = function[preheader].end == Terminator::Jump(header)
            && function.phis(latch).next().is_none()
            && (1..=MOST_CARRIED).contains(&carried)
            && function[body].body.len() <= LONGEST_INNER
            && values().count() <= LONGEST_NEST
            && values().all(can_move);
        if !is_fit {
            return None;
        }

        let mut late: FxHashSet<Value> = function[body].body.iter().copied().collect();
        let waits = |late: &FxHashSet<Value>, value: Value| {
            function[value].args.iter().any(|arg| late.contains(arg))
        };
        while let Some(&value) = values().find(|&it| !late.contains(it) && waits(&late, *it)) {
            late.insert(value);
        }
        let mut operands = function[body].body.iter().flat_map(|&it| &function[it].args);
        let is_independent = operands.all(|it| homes[*it] == Some(body) || !late.contains(it));
        let early = values().copied().filter(|it| !late.contains(it)).collect();
        is_independent.then_some(Nest { outer, inner, early })
    }

    /// Puts the loop over groups before the old one. `repeats` is how often that goes round again.
    fn add_groups(&self, function: &mut Function, repeats: Value) {
        let Frame { preheader, header, latch, .. } = self.outer;
        let [head, body, tail, rest] = [(); 4].map(|()| function.add_block());
        let builder = &mut Builder::new(function, preheader);
        let groups = builder.int_by(IntOp::UnsignedDiv, repeats, GROUP as i64);
        let is_short = builder.equals_zero(groups);
        builder.end(Terminator::Branch(is_short, rest, head));

        let phis: Vec<Value> = function.phis(header).collect();
        let mut members = vec![Remap::default(); GROUP];
        members[0].open_phis(function, &phis, head);
        let done = function.add_phi(head, Type::word(), []);
        let (early, late): (Vec<_>, Vec<_>) = [header, latch]
            .into_iter()
            .flat_map(|block| non_phis(function, block))
            .partition(|it| self.early.contains(it));
        self.copy_in_turn(function, head, &early, true, &mut members);
        function[head].end = Terminator::Jump(body);
        self.copy_inner_loop(function, [head, body, tail], &mut members);
        self.copy_in_turn(function, tail, &late, false, &mut members);

        let builder = &mut Builder::new(function, tail);
        let (none, more) = (builder.size(0), builder.int_by(IntOp::Add, done, 1));
        let is_last = builder.compare(IntPredicate::Equal, more, groups);
        builder.end(Terminator::Branch(is_last, rest, head));
        function.set_incoming(done, [(preheader, none), (tail, more)]);
        for phi in phis {
            let start = function.incoming_from(phi, preheader).expect("it leads to the header");
            let again = next(function, self.outer, phi);
            let edges = [(preheader, start), (tail, members[GROUP - 1].get(again))];
            function.set_incoming(members[0].get(phi), edges);
            let resumed = function.add_phi(rest, function[phi].ty, edges);
            function.set_incoming(phi, [(rest, resumed), (latch, again)]);
        }
        function[rest].end = Terminator::Jump(header);
    }

    /// Remap the early or the late values for each member, which starts where the last one ended.
    fn copy_in_turn(
        &self,
        function: &mut Function,
        block: Block,
        values: &[Value],
        are_early: bool,
        members: &mut [Remap],
    ) {
        let phis = function.phis(self.outer.header);
        let phis: Vec<Value> = phis.filter(|it| self.early.contains(it) == are_early).collect();
        for member in 0..members.len() {
            for &phi in phis.iter().filter(|_| member > 0) {
                let start = members[member - 1].get(next(function, self.outer, phi));
                members[member].0.insert(phi, start);
            }
            members[member].copy(function, values, block);
        }
    }

    fn copy_inner_loop(&self, function: &mut Function, blocks: [Block; 3], members: &mut [Remap]) {
        let ([head, body, tail], old) = (blocks, self.inner.header);
        let (phis, values): (Vec<Value>, _) =
            (function.phis(old).collect(), non_phis(function, old));
        members.iter_mut().for_each(|copies| copies.open_phis(function, &phis, body));
        for copies in &mut *members {
            copies.copy(function, &values, body);
            for phi in &phis {
                let moved =
                    |(from, value)| (if from == old { body } else { head }, copies.get(value));
                let edges: Vec<_> = function.incoming(*phi).map(moved).collect();
                function.set_incoming(copies.get(*phi), edges);
            }
        }
        let mut end = function[old].end.clone();
        members[0].apply(end.args_mut());
        end.map_successors(|next| if next == old { body } else { tail });
        function[body].end = end;
    }
}
