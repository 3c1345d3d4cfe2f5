//! Decides which forward values the reverse sweep gets from the tape, and which it recomputes.
//!
//! Each value can be saved, at a cost for its bytes, or recomputed from its operands, at a cost for
//! the work. Both grow with the depth of its loop. The cheapest choice is a minimum cut.

use autodiff_ir::flow::{Homes, Loop};
use autodiff_ir::induction::{Induction, Scan};
use autodiff_ir::{Function, Math, Op, Value};
use autodiff_passes::Pass;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::flow_network::{Network, SINK, SOURCE, UNLIMITED};
use super::sweeps::Sweeps;

/// The cost of writing eight bytes to the tape and reading them back, in simple instructions.
const SAVE_COST: u64 = 14;
const LOAD_COST: u64 = 2;
const DIVIDE_COST: u64 = 9;
/// How many times more often than its surroundings a loop's body is taken to run.
const LOOP_WEIGHT: u64 = 8;
const DEEPEST_WEIGHED: u32 = 10;

/// How the reverse sweep gets a forward value.
#[derive(Clone)]
pub enum Source {
    /// It is still in the frame.
    Kept,
    Saved,
    Recomputed,
    /// It is this loop's counter.
    Counter(Loop),
    /// It follows from this loop's counter.
    Stepped(Loop, Induction),
}

pub struct Choice {
    pub sources: FxHashMap<Value, Source>,
    pub cost: u64,
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub function: &'a Function,
    pub sweeps: &'a Sweeps<'a>,
    pub homes: &'a Homes,
    pub is_reloadable: &'a dyn Fn(Value) -> bool,
    /// What the forward sweep computes in any case.
    pub live: &'a EntitySet<Value>,
}

impl Planner<'_> {
    fn depth(&self, value: Value) -> u32 {
        self.homes[value].map_or(0, |home| self.sweeps.mirror.loops.depth(home))
    }

    /// How a value could be had without saving it, with the cost and what that needs.
    fn alternative(&self, value: Value) -> Option<(Source, u64, Vec<Value>)> {
        let (mirror, instruction) = (self.sweeps.mirror, &self.function[value]);
        let Sweeps { job, instance, .. } = *self.sweeps;
        let recomputes = job.pipeline.is_on(Pass::Recompute);
        if job.analysis.shares_frame(instance)
            && self.homes[value].and_then(|it| mirror.taped_loop(it)).is_none()
        {
            return Some((Source::Kept, 0, Vec::new()));
        }
        let cost = match &instruction.op {
            Op::Phi(_) => {
                let id = mirror.loops.headed_by(self.homes[value]?)?;
                if mirror.counters[id]?.forward == value {
                    return Some((Source::Counter(id), 0, Vec::new()));
                }
                let scan =
                    Scan { loops: mirror.loops, homes: self.homes, frame: mirror.frames[id] };
                let induction = scan.induction(self.function, value).filter(|_| recomputes)?;
                let needs = induction.stride.iter().map(|term| term.0).chain([induction.start]);
                return Some((Source::Stepped(id, induction.clone()), 1, needs.collect()));
            }
            Op::Load(_) if (self.is_reloadable)(value) => LOAD_COST,
            _ if !recomputes => return None,
            Op::Math(math, ..) => match math {
                Math::Div => DIVIDE_COST,
                Math::Sqrt => 2 * DIVIDE_COST,
                Math::Add | Math::Sub | Math::Mul | Math::Neg | Math::Abs | Math::Convert => 1,
                Math::ChainMul | Math::CopySign | Math::Min | Math::Max => 3,
                Math::PowI if self.function.bits_of(instruction.args[1]).is_some() => 3,
                _ => return None,
            },
            Op::Int(op, _) if op.is_division() => {
                match self.function.bits_of(instruction.args[1]) {
                    Some(_) => 2,
                    None => 2 * DIVIDE_COST,
                }
            }
            // A call is not repeated, and a frozen value might thaw differently.
            Op::Result(_) if !self.function[instruction.args[0]].op.is_pure() => return None,
            Op::Parameter(_) | Op::Freeze => return None,
            op if op.is_pure() => 1,
            _ => return None,
        };
        let cost = if self.live.contains(value) { cost } else { 0 };
        Some((Source::Recomputed, cost, instruction.args.to_vec()))
    }

    fn weight(&self, value: Value) -> u64 {
        LOOP_WEIGHT.pow(self.depth(value).min(DEEPEST_WEIGHED))
    }

    /// The cost of saving what a store overwrites, and of putting it back.
    pub fn undo_cost(&self, store: Value) -> u64 {
        let bytes = self.function[self.function[store].args[1]].ty.bytes();
        self.weight(store) * (save_cost(bytes) + LOAD_COST)
    }

    pub fn plan(&self, needed: &[Value]) -> Choice {
        let mut network = Network::new();
        // A value is on the sink's side of its first node if recomputed, and of its second if used.
        let mut nodes: FxHashMap<Value, (usize, usize)> = FxHashMap::default();
        let mut alternatives = Vec::new();
        let mut pending: Vec<(Value, usize)> = needed.iter().map(|&value| (value, SINK)).collect();
        while let Some((value, user)) = pending.pop() {
            let instruction = &self.function[value];
            if let Op::Constant(_) = instruction.op {
                continue;
            }
            let (_, used) = *nodes.entry(value).or_insert_with(|| {
                let (made, used) = (network.add_node(), network.add_node());
                let weight = self.weight(value);
                let saving = match instruction.ty.bytes() {
                    0 => UNLIMITED,
                    bytes => weight * save_cost(bytes),
                };
                network.add_arc(made, used, saving);
                let alternative = self.alternative(value);
                let recomputing = alternative.as_ref().map_or(UNLIMITED, |it| weight * it.1);
                network.add_arc(SOURCE, made, recomputing);
                if let Some((source, _, needs)) = alternative {
                    pending.extend(needs.into_iter().map(|operand| (operand, made)));
                    alternatives.push((value, source));
                }
                (made, used)
            });
            network.add_arc(used, user, UNLIMITED);
        }
        let (cost, before_cut) = network.cut();
        let mut sources: FxHashMap<_, _> = nodes.keys().map(|&it| (it, Source::Saved)).collect();
        sources.extend(alternatives.into_iter().filter(|(value, _)| !before_cut[nodes[value].0]));
        Choice { sources, cost }
    }
}

fn save_cost(bytes: u64) -> u64 {
    SAVE_COST / 2 + SAVE_COST * bytes / 16
}
