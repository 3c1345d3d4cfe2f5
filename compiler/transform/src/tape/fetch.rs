//! Gets each forward value where the reverse sweep needs it, in the way that was chosen.

use std::collections::BTreeMap;
use std::fmt::Write;

use autodiff_ir::flow::Homes;
use autodiff_ir::induction::{Frame, add_up};
use autodiff_ir::{Block, Builder, Callee, Function, IntOp, Location, Op, Value, Variable};
use autodiff_passes::Pass;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::choice::Source;
use super::layout::Slot;
use super::sweeps::Sweeps;
use super::undo::Undo;

/// Where each value on the tape comes from, the block that saves it, and its bytes.
pub type Saved = Vec<(Option<Location>, Block, u64)>;

/// Where a value stands, or else the block that it belongs to.
pub fn locate(function: &Function, value: Value, block: Block) -> Option<Location> {
    let nearby = function[block].body.iter().rev().copied();
    [value].into_iter().chain(nearby).find_map(|value| function[value].location)
}

/// Instructions that will open a mirror, held in blocks of their own until then.
#[derive(Clone, Copy)]
struct Opening {
    pops: Block,
    work: Block,
}

pub struct Fetch<'a> {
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
    /// The load that each of the reverse sweep repeats.
    reloads: FxHashMap<Value, Value>,
}

impl<'a> Fetch<'a> {
    /// Starts by undoing stores, since that comes first in each mirror.
    pub fn new(
        function: &mut Function,
        sweeps: &'a Sweeps,
        homes: &'a Homes,
        sources: FxHashMap<Value, Source>,
        undo: &'a Undo,
    ) -> Self {
        let (openings, fetched, kept, slots, reloads) = Default::default();
        let is_undoing = true;
        let mut fetch = Fetch {
            sweeps,
            homes,
            sources,
            undo,
            is_undoing,
            openings,
            fetched,
            kept,
            slots,
            reloads,
        };
        for &block in &sweeps.reverse.order {
            let opening = Opening { pops: function.add_block(), work: function.add_block() };
            fetch.openings[sweeps.mirror.image(block)] = Some(opening);
        }
        undo.stores().for_each(|store| fetch.put_back(function, store));
        Fetch { is_undoing: false, ..fetch }
    }

    fn opening(&self, block: Block) -> Opening {
        self.openings[block].expect("values are fetched only where the reverse sweep goes")
    }

    /// What stands for `value` in the mirror of `at`.
    pub fn get(&mut self, function: &mut Function, value: Value, mut at: Block) -> Value {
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
        // The mirror of an eager loop runs before those that seem to dominate it.
        let eager_around =
            |block: Block| mirror.loops.around(block).find(|&id| mirror.eager.contains(id));
        let is_visible = |(block, _): &&(Block, Value)| {
            reverse.dominates(mirror.image(*block), mirror.image(at))
                && eager_around(*block) == eager_around(at)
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
                let is_load = matches!(function[copy].op, Op::Load(_));
                self.reloads.extend(is_load.then_some((copy, value)));
                self.sweeps.job.pipeline.fires(if is_load {
                    Pass::Reload
                } else {
                    Pass::Recompute
                });
                copy
            }
            Source::Stepped(id, mut induction) => {
                self.sweeps.job.pipeline.fires(Pass::Recompute);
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
        self.sweeps.job.pipeline.fires(Pass::UndoStores);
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
            let calls = |&value: &Value| match &function[value].op {
                Op::Call(call) => matches!(call.callee, Callee::Derived(_)),
                _ => false,
            };
            let is_regular = !self.slots.contains_key(&block)
                || mirror.loops.innermost(block) == Some(frame.id)
                    && mirror.graph.dominates(block, frame.latch);
            is_regular && !function[block].body.iter().any(calls)
        })
    }

    pub fn finish(mut self, function: &mut Function) -> (Saved, FxHashMap<Value, Value>) {
        let (sweeps, mirror) = (self.sweeps, self.sweeps.mirror);
        let (mut contents, mut text) = (Saved::new(), format!("{}:\n", function.name));
        let mut describe = |place: String, slots: &[Slot], function: &Function| {
            let bytes: u64 = slots.iter().map(|slot| function[slot.saved].ty.bytes()).sum();
            let values: Vec<_> = slots.iter().map(|slot| slot.saved.to_string()).collect();
            _ = writeln!(text, "    {place} saves {bytes} bytes: {}", values.join(", "));
            for &Slot { block, saved, .. } in slots {
                contents.push((locate(function, saved, block), block, function[saved].ty.bytes()));
            }
        };
        let mut in_columns = Vec::new();
        for &frame in mirror.frames.values() {
            if let (Some(counters), Some(repeats)) =
                (mirror.counters[frame.id], mirror.repeats[frame.id])
                && sweeps.job.pipeline.is_on(Pass::TapeColumns)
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
            if !slots.is_empty() && sweeps.job.pipeline.fires(Pass::TapeColumns) {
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
        sweeps.job.pipeline.show(Pass::Tape, text);
        (contents, self.reloads)
    }
}
