//! The linear operations that a function applies to its tangents. Reverse mode transposes them, and
//! a forward batch applies them as they are.
//!
//! A step names the derivative of a value by the value. Its factors, addresses and conditions are
//! values of the forward sweep; the tape later carries them to the reverse sweep.

use std::fmt;

use autodiff_ir::{
    Access, Block, Builder, Function, FunctionId, Helper, Location, Type, Value, Variable, Width,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::rules::Partial;

/// Where the adjoint of an operand goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Adjoint(Value),
    /// To the slots of the tickets in this shadow.
    Tickets(Value),
}

/// Where adjoints are in memory.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub twin: Value,
    /// Whether the memory is constant, and `twin` means nothing.
    pub is_constant: Option<Value>,
    /// The primal address, if the shadow of memory without a twin is kept by that.
    pub paged: Option<Value>,
    pub access: Access,
}

impl Address {
    pub fn of_twin(twin: Value, access: Access) -> Address {
        Address { twin, is_constant: None, paged: None, access }
    }

    /// The shadow of `bytes` that may be foreign, in their twin or else in a span. That stays where it
    /// is only until the next is found.
    pub fn in_span(
        self,
        builder: &mut Builder,
        context: Value,
        bytes: u64,
        scale: u64,
    ) -> Option<Value> {
        let (primal, is_foreign) = self.paged.zip(self.is_constant)?;
        let [bytes, scale, none] = [bytes, scale, 0].map(|it| builder.size(it));
        if builder.function.bits_of(is_foreign) == Some(1) {
            return Some(builder.ask(Helper::FindSpan, &[context, primal, bytes, scale]));
        }
        let bytes = builder.select(is_foreign, bytes, none);
        let found = builder.ask(Helper::FindSpan, &[context, primal, bytes, scale]);
        Some(builder.select(is_foreign, found, self.twin))
    }
}

#[derive(Clone, Debug)]
pub enum Linear {
    /// The sum of the terms. Each has the type of its operand's adjoint.
    Sum {
        result: Value,
        terms: Vec<(Target, Partial, Type)>,
    },
    ExtractLane {
        result: Value,
        vector: Target,
        index: Value,
        ty: Type,
    },
    InsertLane {
        result: Value,
        vector: Option<Target>,
        lane: Option<Target>,
        index: Value,
    },
    /// The mask has a lane for each direction.
    Shuffle {
        result: Value,
        sides: [Option<Target>; 2],
        mask: Vec<u32>,
        ty: Type,
    },
    /// Makes a value an output, whose adjoint is known.
    Seed {
        value: Value,
        adjoint: Value,
    },
    /// Stands before a loop that was reversed as if its sum's adjoint were one. Its transpose
    /// multiplies what came of that by the adjoint of `by`, which the sum's `start` gets as it is.
    Scale {
        by: Value,
        start: Option<Target>,
        /// The loop's own name for each adjoint from outside it, with the true one.
        parts: Vec<(Value, Value)>,
        /// The loop's number, if it adds to adjoints in memory too.
        group: Option<Value>,
    },
    Load {
        result: Value,
        from: Address,
        ty: Type,
    },
    Store {
        to: Address,
        value: Option<Target>,
        ty: Type,
    },
    /// Overwrites memory, which is never constant, with constants.
    Clear {
        to: Address,
        bytes: Value,
    },
    /// Its transpose is this call of the runtime.
    Runtime {
        helper: Helper,
        args: Vec<Value>,
    },
    /// Its transpose is `reverse`, which takes the results' adjoints and gives the arguments'.
    Call {
        reverse: FunctionId,
        results: Vec<(Option<Value>, Type)>,
        args: Vec<(Option<Target>, Type)>,
    },
}

#[derive(Clone, Debug)]
pub struct Step {
    pub linear: Linear,
    pub location: Option<Location>,
}

/// An address in a twin, or at its end, and the width of the floats there.
pub type Anchor = (Value, Width);

/// A function with its forward sweep written, and the steps of each block.
pub struct Swept {
    pub function: Function,
    pub context: Value,
    /// Holds the top of the tape.
    pub tape: Variable,
    pub steps: SecondaryMap<Block, Vec<Step>>,
    /// The type of each adjoint that a step names.
    pub adjoints: FxHashMap<Value, Type>,
    /// The tickets issued for values that have an adjoint.
    pub tickets: FxHashMap<Value, Value>,
    /// The anchor of each twin that tasks may share, and of each load that adds to such a twin.
    pub anchors: FxHashMap<Value, Anchor>,
    pub shifted: FxHashMap<Value, Anchor>,
}

impl Swept {
    /// Makes a value that only names an adjoint.
    pub fn fresh_adjoint(&mut self, ty: Type) -> Value {
        let name = self.function.create(autodiff_ir::Op::Freeze, &[], ty);
        self.adjoints.insert(name, ty);
        name
    }

    pub fn open_with(&mut self, block: Block, linear: Linear) {
        self.steps[block].insert(0, Step { linear, location: None });
    }
}

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.function)?;
        for (block, steps) in self.steps.iter() {
            for linear in steps.iter().map(|step| &step.linear) {
                match linear {
                    Linear::Sum { result, terms } => {
                        let terms = Vec::from_iter(terms.iter().map(|it| (it.0, it.1)));
                        writeln!(f, "; {block}: {result} changes by {terms:?}")
                    }
                    Linear::Load { result, from, .. } => {
                        writeln!(f, "; {block}: {result} from {}", from.twin)
                    }
                    Linear::Store { to, value, .. } => {
                        writeln!(f, "; {block}: {value:?} to {}", to.twin)
                    }
                    _ => writeln!(f, "; {block}: {linear:?}"),
                }?;
            }
        }
        Ok(())
    }
}

/// The blocks whose steps add to each adjoint, once for each time.
pub type Uses = FxHashMap<Value, Vec<Block>>;

pub fn uses(steps: &SecondaryMap<Block, Vec<Step>>, blocks: &[Block]) -> Uses {
    let mut uses = Uses::default();
    for &block in blocks {
        let operands = steps[block].iter().flat_map(|step| step.linear.operands());
        operands.for_each(|operand| uses.entry(operand).or_default().push(block));
    }
    uses
}

impl Linear {
    /// The values that the step defines.
    pub fn results(&self) -> Vec<Value> {
        match self {
            Linear::Sum { result, .. }
            | Linear::ExtractLane { result, .. }
            | Linear::InsertLane { result, .. }
            | Linear::Shuffle { result, .. }
            | Linear::Load { result, .. } => vec![*result],
            Linear::Call { results, .. } => results.iter().filter_map(|result| result.0).collect(),
            Linear::Scale { by, parts, .. } => parts.iter().map(|it| it.0).chain([*by]).collect(),
            _ => Vec::new(),
        }
    }

    /// Where its transpose adds to, outside memory. A seed and a scaling are left out.
    pub fn targets_mut(&mut self) -> Vec<&mut Target> {
        match self {
            Linear::Sum { terms, .. } => terms.iter_mut().map(|term| &mut term.0).collect(),
            Linear::ExtractLane { vector, .. } => vec![vector],
            Linear::InsertLane { vector, lane, .. } => vector.iter_mut().chain(lane).collect(),
            Linear::Shuffle { sides, .. } => sides.iter_mut().flatten().collect(),
            Linear::Store { value, .. } => value.iter_mut().collect(),
            Linear::Call { args, .. } => args.iter_mut().flat_map(|arg| &mut arg.0).collect(),
            Linear::Seed { .. } | Linear::Scale { .. } => Vec::new(),
            Linear::Load { .. } | Linear::Clear { .. } | Linear::Runtime { .. } => Vec::new(),
        }
    }

    /// Replaces the twin of a load or a store.
    pub fn map_addresses(&mut self, map: impl Fn(Value) -> Value) {
        if let Linear::Load { from: address, .. } | Linear::Store { to: address, .. } = self {
            address.twin = map(address.twin);
            address.paged = address.paged.map(map);
        }
    }

    /// The values whose adjoints its transpose adds to.
    pub fn operands(&self) -> Vec<Value> {
        let targets = match self {
            Linear::Sum { terms, .. } => terms.iter().map(|term| Some(term.0)).collect(),
            Linear::ExtractLane { vector, .. } => vec![Some(*vector)],
            Linear::InsertLane { vector, lane, .. } => vec![*vector, *lane],
            Linear::Shuffle { sides, .. } => sides.to_vec(),
            Linear::Seed { value, .. } => vec![Some(Target::Adjoint(*value))],
            Linear::Store { value, .. } => vec![*value],
            Linear::Scale { start, parts, .. } => {
                parts.iter().map(|it| Some(Target::Adjoint(it.1))).chain([*start]).collect()
            }
            Linear::Call { args, .. } => args.iter().map(|arg| arg.0).collect(),
            Linear::Load { .. } | Linear::Clear { .. } | Linear::Runtime { .. } => Vec::new(),
        };
        let adjoint = |target| match target {
            Some(Target::Adjoint(value)) => Some(value),
            _ => None,
        };
        targets.into_iter().filter_map(adjoint).collect()
    }
}
