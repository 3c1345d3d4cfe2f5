//! Checks that a function is well formed. In the blocks that the entry reaches:
//!
//! - every block, value and variable that is named exists, and nothing jumps to the entry;
//! - an instruction sits in one place, and a constant or a parameter in none;
//! - stack memory is in the entry, and a result in the block of its call;
//! - phis open their block and list each predecessor once, and a landing block has none;
//! - a value is defined on every path to its use, also on those that a panic cuts short;
//! - operands and results have the types that their operation asks for.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::flow::Graph;
use crate::{Block, Cast, Constant, Function, Math, Op, Scalar, Terminator, Type, Value};

type Verdict = Result<(), String>;

fn require(holds: bool, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

/// Says what is wrong with a function, if anything is.
pub fn verify(function: &Function) -> Verdict {
    check_names(function)?;
    for (index, &parameter) in (0..).zip(&function.parameters) {
        require(function[parameter].op == Op::Parameter(index), "the parameters are out of order")?;
    }
    let verifier = Verifier::new(function)?;
    require(
        verifier.graph.predecessors[function.entry].is_empty(),
        "something jumps to the entry",
    )?;
    for &block in &verifier.graph.order {
        for (position, &value) in function[block].body.iter().enumerate() {
            let verdict = verifier.check_instruction(block, position, value);
            verdict.map_err(|why| format!("{block}: `{}`: {why}", function.display(value)))?;
        }
        let end = &function[block].end;
        verifier.check_terminator(block).map_err(|why| format!("{block}: `{end}`: {why}"))?;
    }
    Ok(())
}

fn check_names(function: &Function) -> Verdict {
    let is_value = |value: &Value| function.values.is_valid(*value);
    require(function.blocks.is_valid(function.entry), "the entry does not exist")?;
    require(function.parameters.iter().all(is_value), "a parameter does not exist")?;
    let (mut seen, mut pending) = (SecondaryMap::<Block, bool>::new(), vec![function.entry]);
    while let Some(block) = pending.pop() {
        if !function.blocks.is_valid(block) {
            return Err(format!("{block} does not exist"));
        }
        if std::mem::replace(&mut seen[block], true) {
            continue;
        }
        let data = &function[block];
        let exist = data.body.iter().chain(data.end.args()).all(is_value)
            && data.body.iter().all(|&value| function[value].args.iter().all(is_value));
        if !exist {
            return Err(format!("{block} names a value that does not exist"));
        }
        pending.extend(function.all_successors(block));
    }
    Ok(())
}

/// A place in the function. Its piece is a part of a block that no panic can leave halfway.
#[derive(Clone, Copy)]
struct Spot {
    block: Block,
    piece: Block,
    position: usize,
}

struct Verifier<'f> {
    function: &'f Function,
    graph: Graph,
    pieces: Graph,
    places: SecondaryMap<Value, Option<Spot>>,
    ends: SecondaryMap<Block, Option<Spot>>,
    is_landing: SecondaryMap<Block, bool>,
}

impl<'f> Verifier<'f> {
    fn new(function: &'f Function) -> Result<Self, String> {
        let graph = Graph::whole(function);
        let (mut places, mut ends) = (SecondaryMap::new(), SecondaryMap::new());
        let mut is_landing = SecondaryMap::new();
        // The first piece of a block has the block's number.
        let mut edges: PrimaryMap<Block, SmallVec<[Block; 2]>> =
            function.blocks.keys().map(|_| SmallVec::new()).collect();
        for &block in &graph.order {
            let mut piece = block;
            for (position, &value) in function[block].body.iter().enumerate() {
                if Option::replace(&mut places[value], Spot { block, piece, position }).is_some() {
                    return Err(format!("{value} sits in two places"));
                }
                if let Some(landing) = function[value].op.unwind() {
                    let next = edges.push(SmallVec::new());
                    edges[piece].extend([next, landing]);
                    is_landing[landing] = true;
                    piece = next;
                }
            }
            edges[piece] = function[block].end.successors();
            ends[block] = Some(Spot { block, piece, position: usize::MAX });
        }
        let pieces = Graph::new(function.entry, |piece| edges[piece].clone());
        Ok(Verifier { function, graph, pieces, places, ends, is_landing })
    }

    fn check_use(&self, value: Value, user: Spot) -> Verdict {
        let instruction = &self.function[value];
        let is_there = match (&instruction.op, self.places[value]) {
            (Op::Constant(constant), _) => fits_constant(constant, instruction.ty),
            (Op::Parameter(index), _) => {
                self.function.parameters.get(*index as usize) == Some(&value)
            }
            (_, None) => return Err(format!("{value} is in no block that can run")),
            (_, Some(place)) if place.piece == user.piece => place.position < user.position,
            (_, Some(place)) => self.pieces.dominates(place.piece, user.piece),
        };
        match is_there {
            true => Ok(()),
            false if instruction.op.is_floating() => Err(format!("{value} is malformed")),
            false => Err(format!("{value} is not defined on every path")),
        }
    }

    fn check_instruction(&self, block: Block, position: usize, value: Value) -> Verdict {
        let function = self.function;
        let instruction = &function[value];
        let place = self.places[value].expect("every instruction was given a place");
        match &instruction.op {
            Op::Constant(_) | Op::Parameter(_) => return Err("it belongs in no block".to_owned()),
            Op::Phi(from) => {
                let previous =
                    position.checked_sub(1).map(|it| &function[function[block].body[it]].op);
                require(
                    previous.is_none_or(|op| matches!(op, Op::Phi(_))),
                    "phis must come first",
                )?;
                return self.check_phi(block, value, from);
            }
            Op::Stack { .. } => require(block == function.entry, "it belongs in the entry")?,
            _ => {}
        }
        instruction.args.iter().try_for_each(|&arg| self.check_use(arg, place))?;
        if let (Op::Result(index), &[call]) = (&instruction.op, &instruction.args[..]) {
            let results = match &function[call].op {
                Op::Call(call) => &call.results,
                Op::Opaque { results, .. } => results,
                _ => return Err(format!("{call} has no results")),
            };
            require(
                self.places[call].is_some_and(|it| it.block == block),
                "its call is in another block",
            )?;
            return require(
                results.get(*index as usize) == Some(&instruction.ty),
                "there is no such result",
            );
        }
        let args: SmallVec<[Type; 3]> =
            instruction.args.iter().map(|&arg| function[arg].ty).collect();
        if args.contains(&Type::VOID) || !self.fits(&instruction.op, &args, instruction.ty) {
            let args: Vec<String> = args.iter().map(Type::to_string).collect();
            return Err(format!("it cannot take ({}) to {}", args.join(", "), instruction.ty));
        }
        Ok(())
    }

    fn check_phi(&self, block: Block, phi: Value, from: &[Block]) -> Verdict {
        let function = self.function;
        require(!self.is_landing[block], "a block where panics land has no phis")?;
        require(from.len() == function[phi].args.len(), "each predecessor needs one value")?;
        require(function[phi].ty != Type::VOID, "it has no type")?;
        let mut listed = Vec::new();
        for (from, value) in function.incoming(phi) {
            let Some(end) = self.ends[from] else { continue };
            self.check_use(value, end)?;
            require(function[value].ty == function[phi].ty, "its values differ in type")?;
            listed.push(from);
        }
        let mut predecessors = self.graph.predecessors[block].to_vec();
        predecessors.sort_unstable();
        listed.sort_unstable();
        match listed == predecessors {
            true => Ok(()),
            false => Err(format!("the predecessors are {predecessors:?}")),
        }
    }

    fn check_terminator(&self, block: Block) -> Verdict {
        let function = self.function;
        let end = &function[block].end;
        let place = self.ends[block].expect("every block was given an end");
        end.args().iter().try_for_each(|&arg| self.check_use(arg, place))?;
        let types: Vec<Type> = end.args().iter().map(|&arg| function[arg].ty).collect();
        match end {
            Terminator::Unreachable | Terminator::Jump(_) => Ok(()),
            Terminator::Branch(..) => require(types == [Type::BOOL], "the condition is no `i1`"),
            Terminator::Switch(_, cases, _) => {
                require(types[0].is_int() && types[0].lanes.is_none(), "the value is no integer")?;
                let mut values: Vec<u128> = cases.iter().map(|case| case.0).collect();
                values.sort_unstable();
                require(values.windows(2).all(|pair| pair[0] != pair[1]), "a case is listed twice")
            }
            Terminator::Return(_) => {
                require(types == function.results, "the function has other results")
            }
            Terminator::Resume(_) => {
                require(matches!(types[..], [] | [Type::POINTER, Type::I32]), "this is no panic")
            }
        }
    }

    fn fits(&self, op: &Op, args: &[Type], ty: Type) -> bool {
        let flags = |of: Type| of.with_scalar(Scalar::Int(1));
        let is_index = |index: Type| index.is_int() && index.lanes.is_none();
        let variable =
            |index: usize| self.function.variables.values().as_slice().get(index).copied();
        match (op, args) {
            (Op::Get(name), []) => variable(name.index()) == Some(ty),
            (Op::Set(name), &[value]) => variable(name.index()) == Some(value) && ty == Type::VOID,
            (Op::Int(..), &[a, b]) => ty.is_int() && a == ty && b == ty,
            (Op::Math(math, ..), _) => fits_math(*math, args, ty),
            (Op::IntCompare(_), &[a, b]) => a == b && a.width().is_none() && ty == flags(a),
            (Op::FloatCompare(predicate), &[a, b]) => {
                a == b && a.width().is_some() && ty == flags(a) && predicate.0 < 16
            }
            (Op::Select, &[test, a, b]) => {
                a == ty && b == ty && (test == Type::BOOL || test == flags(ty))
            }
            (Op::Cast(cast, _), &[from]) => fits_cast(*cast, from, ty),
            (Op::Freeze, &[a]) => a == ty,
            (Op::ByteSwap, &[a]) => a == ty && ty.is_int() && ty.lane_bits().is_multiple_of(16),
            (Op::ExtractLane, &[vector, index]) => {
                vector.lanes.is_some() && is_index(index) && ty == vector.lane()
            }
            (Op::InsertLane, &[vector, lane, index]) => {
                vector == ty && ty.lanes.is_some() && lane == ty.lane() && is_index(index)
            }
            (Op::Shuffle(mask), &[a, b]) => {
                let in_range = mask.iter().all(|&lane| u64::from(lane) < 2 * a.lane_count());
                a == b
                    && a.lanes.is_some()
                    && in_range
                    && ty == Type { lanes: Some(mask.len() as u16), ..a }
            }
            (Op::Offset(_), &[Type::POINTER, by]) => by == Type::word() && ty == Type::POINTER,
            (Op::ThreadLocal(_), []) => ty == Type::POINTER,
            (Op::Stack { align, .. }, []) => ty == Type::POINTER && align.is_power_of_two(),
            (Op::Load(access), [Type::POINTER]) => {
                ty != Type::VOID && access.align.is_power_of_two()
            }
            (Op::Store(access), [Type::POINTER, _]) => {
                ty == Type::VOID && access.align.is_power_of_two()
            }
            (Op::Copy { access, .. }, &[Type::POINTER, Type::POINTER, bytes])
            | (Op::Fill(access), &[Type::POINTER, Type::I8, bytes]) => {
                bytes == Type::word() && ty == Type::VOID && access.align.is_power_of_two()
            }
            (Op::Call(call), args) if let crate::Callee::Runtime(helper) = call.callee => {
                let takes = helper.parameters().iter().map(|&kind| Type::from(kind));
                args.iter().copied().eq(takes)
                    && call.results == helper.result().map(Type::from).as_slice()
            }
            (Op::Call(_) | Op::Opaque { .. }, _) => ty == Type::VOID,
            _ => false,
        }
    }
}

fn fits_constant(constant: &Constant, ty: Type) -> bool {
    match constant {
        Constant::Bits(_) | Constant::Opaque(_) => ty != Type::VOID,
        Constant::Lanes(lanes) => ty.lanes.map(usize::from) == Some(lanes.len()),
        Constant::Function(_) => ty == Type::POINTER,
        Constant::Address(..) | Constant::Text(_) => ty.is_word_sized(),
    }
}

fn fits_math(math: Math, args: &[Type], ty: Type) -> bool {
    ty.width().is_some()
        && match (math, args) {
            (Math::Convert, &[from]) => {
                from.width().is_some() && from != ty && from.lanes == ty.lanes
            }
            (Math::PowI, _) => args == [ty, Type::I32],
            (Math::LdExp, _) => args == [ty, ty.with_scalar(Scalar::Int(32))],
            _ => args.len() == math.arity() && args.iter().all(|&arg| arg == ty),
        }
}

fn fits_cast(cast: Cast, from: Type, to: Type) -> bool {
    let integers = from.is_int() && to.is_int();
    let kinds_fit = match cast {
        Cast::Bits => return from.bits() == to.bits() && !from.is_pointer() && !to.is_pointer(),
        Cast::Truncate => integers && to.bits() < from.bits(),
        Cast::ZeroExtend | Cast::SignExtend => integers && to.bits() > from.bits(),
        Cast::PointerToInt => from.is_pointer() && to.lane() == Type::word(),
        Cast::IntToPointer => from.lane() == Type::word() && to.is_pointer(),
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_int() && to.width().is_some(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.width().is_some() && to.is_int(),
    };
    kinds_fit && from.lanes == to.lanes
}
