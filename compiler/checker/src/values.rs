//! Shows that each operand of the reverse sweep computes the forward value that it should.
//!
//! Every value gets a *fingerprint*. What only the run can know, such as a parameter or a load, gets
//! an arbitrary number. Sums and products of integers are computed on those numbers, so that two
//! spellings of one address agree. Any other pure operation hashes its operands. A load from the
//! tape has the fingerprint of what the mirrored block stored at that address.

use std::hash::{DefaultHasher, Hash, Hasher};

use autodiff_analysis::Analysis;
use autodiff_ir::flow::{Graph, Homes, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{Block, Callee, Cast, Function, Helper, IntOp, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::carried::{Carried, Undone};

type Fingerprint = Result<u64, String>;

fn hash(item: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    item.hash(&mut hasher);
    hasher.finish()
}

struct Prints<'a> {
    carried: &'a Carried<'a>,
    function: &'a Function,
    graph: &'a Graph,
    loops: Loops,
    shares_frame: bool,
    forward_homes: Homes,
    /// For a value of the reverse sweep: the forward block whose mirror holds it.
    reverse_homes: Homes,
    known: FxHashMap<Value, u64>,
    /// For each block that was asked: the last store to each byte.
    stored: FxHashMap<Block, FxHashMap<u64, Value>>,
}

pub fn check(analysis: &Analysis, carried: &Carried) -> Result<Undone, String> {
    let (before, after) = (carried.before, carried.after);
    let graph = &analysis.instance(carried.instance).graph;
    let mut reverse_homes = Homes::new();
    for &(mirror, block) in &carried.mirrors {
        after[mirror].body.iter().for_each(|&value| reverse_homes[value] = Some(block));
    }
    let mut prints = Prints {
        carried,
        graph,
        reverse_homes,
        function: after,
        loops: Loops::new(graph),
        shares_frame: analysis.shares_frame(carried.instance),
        forward_homes: homes(after, &graph.order),
        known: FxHashMap::default(),
        stored: FxHashMap::default(),
    };
    // In this order operands are known before their users, so little recursion is needed.
    for value in graph.order.iter().flat_map(|&block| &after[block].body) {
        prints.of(*value)?;
    }
    let mirrored: FxHashMap<Block, Block> = carried.mirrors.iter().copied().collect();
    let mut undone = Undone::default();
    for &(mirror, block) in &carried.mirrors {
        for &user in &before[mirror].body {
            for (index, (&wanted, &got)) in
                before[user].args.iter().zip(&after[user].args).enumerate()
            {
                let from = before.incoming(user).nth(index).map(|edge| mirrored[&edge.0]);
                prints.compare(wanted, got, from.unwrap_or(block))?;
            }
        }
        for (&wanted, &got) in before[mirror].end.args().iter().zip(after[mirror].end.args()) {
            prints.compare(wanted, got, block)?;
        }
        let old = FxHashSet::from_iter(&before[mirror].body);
        for &value in after[mirror].body.iter().filter(|it| !old.contains(it)) {
            match after[value].op {
                Op::Store(_) => _ = undone.insert(value, prints.undone_by(value, block)?),
                Op::Load(_) => _ = prints.of(value)?,
                _ => {}
            }
        }
    }
    Ok(undone)
}

impl Prints<'_> {
    fn is_forward(&self, value: Value) -> bool {
        match self.function[value].op {
            Op::Parameter(_) => !self.carried.reverse_parameters.contains(&value),
            _ => self.forward_homes[value].is_some(),
        }
    }

    fn compare(&mut self, wanted: Value, got: Value, at: Block) -> Result<(), String> {
        let is_right = match self.is_forward(wanted) {
            true => self.seen_from(wanted, at)? == self.in_mirror(got, at)?,
            false => wanted == got,
        };
        is_right.then_some(()).ok_or_else(|| format!("the mirror of {at} gets {got} for {wanted}"))
    }

    /// A value as a block sees it. After a loop, that is the value of its last iteration.
    fn seen_from(&mut self, value: Value, at: Block) -> Fingerprint {
        let print = self.of(value)?;
        let home = self.forward_homes[value].or(self.reverse_homes[value]);
        let around = home.into_iter().flat_map(|home| self.loops.around(home));
        Ok(around.filter(|&id| !self.loops.contains(id, at)).fold(print, |it, id| hash((it, id))))
    }

    /// As `seen_from`, in the mirror of `at`, by when most forward values are gone.
    fn in_mirror(&mut self, value: Value, at: Block) -> Fingerprint {
        let id = self.forward_homes[value].and_then(|home| self.loops.innermost(home));
        // Only an eager loop's mirror runs before the next iteration does.
        let is_current =
            id.is_none_or(|id| self.carried.eager.contains(id) && self.loops.contains(id, at));
        if self.is_forward(value) && !(self.shares_frame && is_current) {
            return Err(format!("{value} is gone when the mirror of {at} runs"));
        }
        self.seen_from(value, at)
    }

    fn of(&mut self, value: Value) -> Fingerprint {
        if let Some(&known) = self.known.get(&value) {
            return Ok(known);
        }
        let print = match (self.forward_homes[value], self.reverse_homes[value]) {
            (Some(home), _) => self.of_forward(value, home)?,
            (_, Some(home)) => self.of_reverse(value, home)?,
            // With its sign, so that sums of short words wrap as they do here.
            _ => self.function.signed_of(value).map_or_else(|| hash(value), |it| it as u64),
        };
        self.known.insert(value, print);
        Ok(print)
    }

    fn of_forward(&mut self, value: Value, home: Block) -> Fingerprint {
        let instruction = &self.function[value];
        match (&instruction.op, &instruction.args[..]) {
            (Op::Phi(_), &[only]) => self.seen_from(only, home),
            (Op::Phi(_), _) => self.of_phi(value, home),
            (Op::Result(_), &[call])
                if let Op::Call(details) = &self.function[call].op
                    && details.callee == Callee::Runtime(Helper::Reserve) =>
            {
                Ok(hash(("tape", self.seen_from(self.function[call].args[2], home)?)))
            }
            (op, args) if op.is_pure() && *op != Op::Freeze => {
                let args = args.iter().map(|&arg| self.seen_from(arg, home));
                let args = args.collect::<Result<Vec<_>, _>>()?;
                Ok(self.compute(value, &args))
            }
            _ => Ok(hash(value)),
        }
    }

    /// A phi that steps evenly is its start, plus a stride for each iteration so far.
    fn of_phi(&mut self, phi: Value, home: Block) -> Fingerprint {
        let Some(id) = self.loops.headed_by(home) else { return Ok(hash(phi)) };
        let frame = Frame::new(self.graph, &self.loops, id);
        let scan = Scan { loops: &self.loops, homes: &self.forward_homes, frame };
        let Some(induction) = scan.induction(self.function, phi) else { return Ok(hash(phi)) };
        let mut print = self.seen_from(induction.start, home)?;
        for (term, is_added) in induction.stride {
            let part = self.seen_from(term, home)?.wrapping_mul(hash(id));
            print = if is_added { print.wrapping_add(part) } else { print.wrapping_sub(part) };
        }
        Ok(print)
    }

    fn of_reverse(&mut self, value: Value, home: Block) -> Fingerprint {
        let (function, instruction) = (self.function, &self.function[value]);
        let missing = || format!("nothing is saved for {value} in the mirror of {home}");
        match (&instruction.op, &instruction.args[..]) {
            (Op::Phi(_), _) => {
                self.seen_from(*self.carried.counters.get(&value).ok_or_else(missing)?, home)
            }
            // The start of a popped record or of columns.
            (Op::Offset(_), &[top, back]) if function[top].op == Op::Get(self.carried.top) => {
                Ok(hash(("tape", self.in_mirror(back, home)?.wrapping_neg())))
            }
            (Op::Get(variable), _) => {
                let sets = self.graph.order.iter().flat_map(|&block| &function[block].body);
                let sets = sets.filter(|&&it| function[it].op == Op::Set(*variable));
                let kept = sets
                    .map(|&it| function[it].args[0])
                    .filter(|&it| function.bits_of(it) != Some(0));
                let [kept] = Vec::from_iter(kept)[..] else { return Err(missing()) };
                self.in_mirror(kept, home)
            }
            (Op::Load(_), &[address]) => {
                let address = self.in_mirror(address, home)?;
                if let Some(&load) = self.carried.reloads.get(&value) {
                    let first = self.forward_homes[load].ok_or_else(missing)?;
                    if self.seen_from(function[load].args[0], first)? != address {
                        return Err(format!("{value} loads from another address than {load} did"));
                    }
                    return self.seen_from(load, home);
                }
                let store = self.store_at(home, address, value)?.ok_or_else(missing)?;
                self.seen_from(function[store].args[1], home)
            }
            (op, args) if op.is_pure() && *op != Op::Freeze => {
                let args = args.iter().map(|&arg| self.in_mirror(arg, home));
                let args = args.collect::<Result<Vec<_>, _>>()?;
                Ok(self.compute(value, &args))
            }
            _ => Err(format!("the mirror of {home} runs {value} a second time")),
        }
    }

    fn compute(&self, value: Value, args: &[u64]) -> u64 {
        let instruction = &self.function[value];
        let is_scalar = instruction.ty.lanes.is_none();
        let is_counter =
            |value| self.carried.counters.iter().any(|it| [*it.0, *it.1].contains(&value));
        match (&instruction.op, args) {
            (Op::Int(IntOp::Add, _) | Op::Offset(_), &[a, b]) if is_scalar => a.wrapping_add(b),
            (Op::Int(IntOp::Sub, _), &[a, b]) if is_scalar => a.wrapping_sub(b),
            (Op::Int(IntOp::Mul, _), &[a, b]) if is_scalar => a.wrapping_mul(b),
            // A ring of fewer bits keeps every equation, so nothing need be cut off.
            (Op::Cast(Cast::Truncate, _), &[a]) if is_scalar => a,
            // A counter never wraps.
            (Op::Cast(Cast::ZeroExtend, _), &[a]) if is_counter(instruction.args[0]) => a,
            (op, args) => hash((op, instruction.ty, args)),
        }
    }

    /// The store of `block` that wrote all the bytes which `load` reads at `address`, and only those.
    fn store_at(
        &mut self,
        block: Block,
        address: u64,
        load: Value,
    ) -> Result<Option<Value>, String> {
        let function = self.function;
        let bytes = |address: u64, of: Value| {
            (0..function[of].ty.bytes()).map(move |at| address.wrapping_add(at))
        };
        if !self.stored.contains_key(&block) {
            let mut stored = FxHashMap::default();
            for &store in &function[block].body {
                if let (Op::Store(_), &[to, value]) =
                    (&function[store].op, &function[store].args[..])
                {
                    stored.extend(bytes(self.seen_from(to, block)?, value).map(|at| (at, store)));
                }
            }
            self.stored.insert(block, stored);
        }
        let stored = &self.stored[&block];
        let is_whole = |&store: &Value| {
            function[function[store].args[1]].ty == function[load].ty
                && bytes(address, load).all(|at| stored.get(&at) == Some(&store))
        };
        Ok(stored.get(&address).copied().filter(is_whole))
    }

    /// The store of `block` for which `restore` puts back what was loaded just before it.
    fn undone_by(&mut self, restore: Value, block: Block) -> Result<Value, String> {
        let function = self.function;
        let [to, old] = [0, 1].map(|at| self.in_mirror(function[restore].args[at], block));
        let (to, old) = (to?, old?);
        for pair in function[block].body.windows(2) {
            let (load, store) = (&function[pair[0]], &function[pair[1]]);
            if matches!((&load.op, &store.op), (Op::Load(_), Op::Store(_)))
                && (load.args[0], load.ty) == (store.args[0], function[store.args[1]].ty)
                && (self.seen_from(load.args[0], block)?, self.of(pair[0])?) == (to, old)
            {
                return Ok(pair[1]);
            }
        }
        Err(format!("{restore} undoes no store of {block}"))
    }
}
