//! Carries forward values to the reverse sweep, which until now names them as if it could see them.
//!
//! A value is fetched once, in the mirror of a block where the forward sweep had it, and outside
//! every loop that does not change it.

mod flow_network;
mod layout;
mod plan;
mod undo;

use std::collections::BTreeMap;
use std::fmt::Write;

use autodiff_analysis::Undoable;
use autodiff_ir::flow::{Graph, Homes, homes};
use autodiff_ir::induction::{Frame, add_up};
use autodiff_ir::{Block, Builder, Callee, Function, IntOp, Location, Op, Value, Variable};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use self::layout::Slot;
use self::plan::{Planner, Source};
use self::undo::Undo;
use crate::clean::live_values;
use crate::remarks::locate;
use crate::reverse::control::Mirror;

/// The two sweeps of a function.
pub struct Sweeps<'a> {
    pub mirror: &'a Mirror<'a>,
    /// Those that only panic too.
    pub forward_blocks: &'a [Block],
    pub reverse: &'a Graph,
    /// Whether one call runs both, so that what is outside loops needs no tape.
    pub shares_frame: bool,
    pub forward_context: Value,
    pub reverse_parameters: &'a [Value],
    /// Holds the top of the tape.
    pub top: Variable,
    pub uses_alias_classes: bool,
    pub undoable: &'a [Undoable],
}

/// What a function puts on the tape.
#[derive(Default)]
pub struct Contents {
    pub text: String,
    /// Where each value comes from, and its bytes.
    pub saved: Vec<(Option<Location>, u64)>,
}

/// Replaces each operand in `block`, given the block where it is used.
fn map_operands(
    function: &mut Function,
    block: Block,
    mut map: impl FnMut(&mut Function, Value, Block) -> Value,
) {
    for user in function[block].body.clone() {
        for index in 0..function[user].args.len() {
            let at = match &function[user].op {
                Op::Phi(predecessors) => predecessors[index],
                _ => block,
            };
            let operand = function[user].args[index];
            function[user].args[index] = map(function, operand, at);
        }
    }
    for index in 0..function[block].end.args().len() {
        let operand = function[block].end.args()[index];
        function[block].end.args_mut()[index] = map(function, operand, block);
    }
}

pub fn carry(
    function: &mut Function,
    sweeps: &Sweeps,
    is_reloadable: &dyn Fn(Value) -> bool,
) -> Contents {
    let mut homes = homes(function, &sweeps.mirror.graph.order);
    close_loops(function, sweeps, &mut homes);
    let is_forward = |function: &Function, value: Value| match function[value].op {
        Op::Parameter(_) => !sweeps.reverse_parameters.contains(&value),
        _ => homes[value].is_some(),
    };
    let mut needed = Vec::new();
    for &block in &sweeps.reverse.order {
        map_operands(function, block, |function, operand, _| {
            needed.extend(is_forward(function, operand).then_some(operand));
            operand
        });
    }
    let live = live_values(function, sweeps.forward_blocks, &[]);
    let planner = Planner { function, sweeps, homes: &homes, is_reloadable, live: &live };
    let (sources, undo) = Undo::choose(planner, sweeps.undoable, needed);

    let mut fetch = Fetch {
        sweeps,
        homes: &homes,
        sources,
        undo: &undo,
        is_undoing: true,
        openings: SecondaryMap::new(),
        fetched: FxHashMap::default(),
        kept: FxHashMap::default(),
        slots: BTreeMap::new(),
    };
    for &block in &sweeps.reverse.order {
        let opening = Opening { pops: function.add_block(), work: function.add_block() };
        fetch.openings[sweeps.mirror.image(block)] = Some(opening);
    }
    undo.stores().for_each(|store| fetch.put_back(function, store));
    fetch.is_undoing = false;
    for &block in &sweeps.reverse.order {
        map_operands(function, block, |function, operand, at| {
            match is_forward(function, operand) {
                true => fetch.get(function, operand, sweeps.mirror.image(at)),
                false => operand,
            }
        });
    }
    fetch.finish(function)
}

/// Makes every use of a value after its loop go through a phi at the loop's exit, so that the
/// value of the last iteration is a value of its own.
fn close_loops(function: &mut Function, sweeps: &Sweeps, homes: &mut Homes) {
    let mirror = sweeps.mirror;
    let mut closed = FxHashMap::default();
    let forward = mirror.graph.order.iter().map(|&block| (block, false));
    for (block, is_mirror) in forward.chain(sweeps.reverse.order.iter().map(|&it| (it, true))) {
        map_operands(function, block, |function, mut value, at| {
            let at = if is_mirror { mirror.image(at) } else { at };
            while let Some(id) = homes[value].and_then(|home| mirror.loops.innermost(home))
                && !mirror.loops.contains(id, at)
            {
                let Frame { latch, exit, .. } = mirror.frames[id];
                let last = |_: &Value| function.add_phi(exit, function[value].ty, [(latch, value)]);
                value = *closed.entry(value).or_insert_with_key(last);
                homes[value] = Some(exit);
            }
            value
        });
    }
}

/// Instructions that will open a mirror, held in blocks of their own until then.
#[derive(Clone, Copy)]
struct Opening {
    pops: Block,
    work: Block,
}

struct Fetch<'a> {
    sweeps: &'a Sweeps<'a>,
    homes: &'a Homes,
    sources: FxHashMap<Value, Source>,
    undo: &'a Undo<'a>,
    /// Whether what is fetched now comes before memory has been put back.
    is_undoing: bool,
    /// By forward block, as are the blocks below.
    openings: SecondaryMap<Block, Option<Opening>>,
    fetched: FxHashMap<Value, Vec<(Block, Value)>>,
    kept: FxHashMap<Value, Variable>,
    slots: BTreeMap<Block, Vec<Slot>>,
}

impl Fetch<'_> {
    fn opening(&self, block: Block) -> Opening {
        self.openings[block].expect("values are fetched only where the reverse sweep goes")
    }

    /// What stands for `value` in the mirror of `at`.
    fn get(&mut self, function: &mut Function, value: Value, mut at: Block) -> Value {
        if let Op::Constant(_) = function[value].op {
            return value;
        }
        let (mirror, reverse) = (self.sweeps.mirror, self.sweeps.reverse);
        let home = self.homes[value].unwrap_or(mirror.graph.order[0]);
        while let Some(id) = mirror.taped_loop(at)
            && !mirror.loops.contains(id, home)
        {
            at = mirror.frames[id].exit;
        }
        // The mirror of a fused loop runs before those that seem to dominate it.
        let fused_around =
            |block: Block| mirror.loops.around(block).find(|&id| mirror.fused.contains(id));
        let is_visible = |(block, _): &&(Block, Value)| {
            reverse.dominates(mirror.image(*block), mirror.image(at))
                && fused_around(*block) == fused_around(at)
        };
        if let Some(found) =
            self.fetched.get(&value).and_then(|all| all.iter().rev().find(is_visible))
        {
            return found.1;
        }
        let result = self.produce(function, value, home, at);
        self.fetched.entry(value).or_default().push((at, result));
        result
    }

    fn produce(&mut self, function: &mut Function, value: Value, home: Block, at: Block) -> Value {
        let mirror = self.sweeps.mirror;
        let (ty, work) = (function[value].ty, self.opening(at).work);
        let counter = |id| mirror.counters[id].map(|it| it.reverse).expect("the loop is reversed");
        let is_lost =
            self.undo.loses(value, (!self.is_undoing).then_some(at), self.homes, mirror.graph);
        let source = self.sources.get(&value).filter(|it| !is_lost || matches!(it, Source::Kept));
        match source.cloned().unwrap_or(Source::Saved) {
            Source::Counter(id) => counter(id),
            Source::Kept => self.keep(function, value, home, at),
            Source::Saved => {
                let loaded = function.create(Op::Freeze, &[], ty);
                self.slots.entry(at).or_default().push(Slot { block: at, saved: value, loaded });
                loaded
            }
            Source::Recomputed => {
                let mut copy = function[value].clone();
                copy.args.iter_mut().for_each(|arg| *arg = self.get(function, *arg, at));
                // A result must share its block with what it is a result of.
                if let Op::Result(_) = copy.op {
                    let maker = function.values.push(function[copy.args[0]].clone());
                    function[work].body.push(maker);
                    copy.args[0] = maker;
                }
                let copy = function.values.push(copy);
                function[work].body.push(copy);
                copy
            }
            Source::Stepped(id, mut induction) => {
                let start = self.get(function, induction.start, at);
                induction
                    .stride
                    .iter_mut()
                    .for_each(|term| term.0 = self.get(function, term.0, at));
                let builder = &mut Builder::new(function, work);
                let (none, count) =
                    (builder.zero(ty.as_int()), builder.resize(counter(id), ty.as_int()));
                let stride = add_up(builder, none, &induction.stride);
                let distance = builder.int(IntOp::Mul, count, stride);
                match ty.is_pointer() {
                    true => builder.offset(start, distance),
                    false => builder.int(IntOp::Add, start, distance),
                }
            }
        }
    }

    /// Saves what a store overwrites, and puts it back when the mirror of its block starts.
    fn put_back(&mut self, function: &mut Function, store: Value) {
        let (home, original) =
            (self.homes[store].expect("the store runs"), function[store].clone());
        let Op::Store(access) = original.op else { unreachable!("only stores are undone") };
        let (address, ty) = (original.args[0], function[original.args[1]].ty);
        let old = function.create(Op::Load(access), &[address], ty);
        function[old].location = original.location;
        let position = function[home].body.iter().position(|&value| value == store);
        function[home].body.insert(position.expect("the store is at home"), old);
        let address = self.get(function, address, home);
        let old = self.produce(function, old, home, home);
        Builder::new(function, self.opening(home).work).store(access, address, old);
    }

    /// A value that is still in the frame when the mirror of `at` runs.
    fn keep(&mut self, function: &mut Function, value: Value, home: Block, at: Block) -> Value {
        let mirror = self.sweeps.mirror;
        let exit = mirror.image(self.sweeps.reverse.order[0]);
        let turn = mirror.loops.innermost(at).map_or(exit, |id| mirror.frames[id].latch);
        if mirror.graph.dominates(home, turn) {
            return value;
        }
        // SSA form cannot say that the mirror runs only if the block did.
        let variable = *self.kept.entry(value).or_insert_with(|| {
            let (ty, variable) = (function[value].ty, function.variables.push(function[value].ty));
            Builder::new(function, home).set(variable, value);
            // Otherwise the last iteration's value would seem to be carried round the loop.
            if let Some(id) = mirror.loops.innermost(home) {
                let zero = function.zero(ty);
                Builder::new(function, mirror.frames[id].header).set(variable, zero);
            }
            variable
        });
        Builder::new(function, self.opening(at).work).get(variable)
    }

    /// Whether a loop can save in columns: every iteration saves the same, and nothing else does.
    fn suits_columns(&self, function: &Function, frame: Frame) -> bool {
        let mirror = self.sweeps.mirror;
        mirror.loops.all[frame.id].blocks.iter().all(|&block| {
            let calls = |&value: &Value| {
                matches!(&function[value].op, Op::Call(call) if matches!(call.callee, Callee::Derived(_)))
            };
            let is_regular = !self.slots.contains_key(&block)
                || mirror.loops.innermost(block) == Some(frame.id) && mirror.graph.dominates(block, frame.latch);
            is_regular
                && !function[block].body.iter().any(calls)
        })
    }

    fn finish(mut self, function: &mut Function) -> Contents {
        let (sweeps, mirror) = (self.sweeps, self.sweeps.mirror);
        let mut contents = Contents::default();
        let mut describe = |place: String, slots: &[Slot], function: &Function| {
            let bytes: u64 = slots.iter().map(|slot| function[slot.saved].ty.bytes()).sum();
            let values: Vec<_> = slots.iter().map(|slot| slot.saved.to_string()).collect();
            _ = writeln!(contents.text, "    {place} saves {bytes} bytes: {}", values.join(", "));
            for &Slot { block, saved, .. } in slots {
                contents.saved.push((locate(function, saved, block), function[saved].ty.bytes()));
            }
        };
        let mut in_columns = Vec::new();
        for &frame in mirror.frames.values() {
            if let (Some(counters), Some(repeats)) =
                (mirror.counters[frame.id], mirror.repeats[frame.id])
                && self.suits_columns(function, frame)
            {
                let blocks = mirror.loops.all[frame.id].blocks.iter();
                let slots: Vec<_> =
                    blocks.filter_map(|it| self.slots.remove(it)).flatten().collect();
                let last = function.incoming_from(counters.reverse, mirror.image(frame.exit));
                in_columns.extend(last.map(|last| (frame, counters, [repeats, last], slots)));
            }
        }
        // Records go first: a preheader's own must lie under its loop's columns.
        for (block, mut slots) in std::mem::take(&mut self.slots) {
            describe(block.to_string(), &slots, function);
            sweeps.record(function, &mut slots, self.opening(block).pops);
        }
        for (frame, counters, repeats, mut slots) in in_columns {
            if !slots.is_empty() {
                describe(format!("each iteration of {}", frame.header), &slots, function);
                let opening = |block| self.opening(block).pops;
                sweeps.columns(function, &mut slots, (frame, counters), repeats, opening);
            }
        }
        for &block in &sweeps.reverse.order {
            let Opening { pops, work } = self.opening(mirror.image(block));
            let opening =
                [pops, work].map(|part| std::mem::take(&mut function[part].body)).concat();
            let phis = function.phis(block).count();
            function[block].body.splice(phis..phis, opening);
        }
        contents
    }
}
