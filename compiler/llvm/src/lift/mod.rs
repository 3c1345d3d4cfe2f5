//! Turns a prepared LLVM function into the engine's IR.
//!
//! Each LLVM value becomes the list of its scalar and vector parts. Whatever has no counterpart
//! becomes an opaque instruction, so lifting fails only on code that rustc never writes.

mod call;
mod constant;
mod instruction;
mod intrinsic;
mod lanes;
mod masked;
mod neon;
mod wasm;
mod x86;

use autodiff_ir::{
    Access, Block, Builder, Effect, Function, Location, Op, Symbol, Terminator, Type, Value,
    Variable,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Host;
use crate::api::{BasicBlock, Node, Opcode, Place};
use crate::layout::flatten;
use crate::prepare::Shape;

type Parts = SmallVec<[Value; 2]>;
type Lifted<T = Parts> = Result<T, String>;

struct Lifter<'h> {
    host: &'h mut Host,
    shape: &'h Shape,
    function: Function,
    block: Block,
    location: Option<Location>,
    values: FxHashMap<Node, Parts>,
    /// Where each LLVM block begins, and where it ends.
    starts: FxHashMap<BasicBlock, Block>,
    ends: FxHashMap<BasicBlock, Block>,
    /// The phis whose operands are still to be filled in.
    open_phis: Vec<Node>,
    /// What stands for each phi of a landing pad.
    variables: FxHashMap<Node, SmallVec<[Variable; 2]>>,
}

pub fn lift(host: &mut Host, origin: Symbol, copy: Node) -> Lifted<Function> {
    let function = Function::new(autodiff_ir::Program::name(host, origin), Some(origin));
    let shape = Shape::new(copy);
    let mut lifter = Lifter {
        host,
        shape: &shape,
        block: function.entry,
        location: None,
        values: FxHashMap::default(),
        starts: shape.order().take(1).map(|entry| (entry, function.entry)).collect(),
        ends: FxHashMap::default(),
        open_phis: Vec::new(),
        variables: FxHashMap::default(),
        function,
    };
    lifter.signature(copy)?;
    for block in shape.order() {
        lifter.lift_block(block)?;
    }
    lifter.close_phis()?;
    Ok(lifter.function)
}

impl Lifter<'_> {
    /// Appends to the current block.
    fn at(&mut self) -> Builder<'_> {
        Builder { function: &mut self.function, block: self.block, location: self.location }
    }

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn parts(&mut self, node: Node) -> Lifted {
        if let Some(parts) = self.values.get(&node) {
            return Ok(parts.clone());
        }
        if flatten(node.ty())?.is_empty() {
            return Ok(Parts::new());
        }
        assert!(node.is_constant(), "a value is used before it is defined");
        let parts = self.constant(node)?;
        self.values.insert(node, parts.clone());
        Ok(parts)
    }

    fn all_parts(&mut self, nodes: impl Iterator<Item = Node>) -> Lifted<Vec<Value>> {
        let mut all = Vec::new();
        for node in nodes {
            all.extend(self.parts(node)?);
        }
        Ok(all)
    }

    /// An operand that is no aggregate.
    fn operand(&mut self, instruction: Node, index: u32) -> Lifted<Value> {
        Ok(self.parts(instruction.operand(index))?[0])
    }

    /// The operands of an instruction, which for a call are its arguments.
    fn operands(&mut self, instruction: Node) -> Lifted<Vec<Value>> {
        match instruction.opcode() {
            Opcode::LLVMCall | Opcode::LLVMInvoke => self.all_parts(instruction.arguments()),
            Opcode::LLVMLandingPad => Ok(Vec::new()),
            _ => self.all_parts(instruction.operands()),
        }
    }

    fn opaque(&mut self, instruction: Node, effect: Effect) -> Lifted {
        let args = self.operands(instruction)?;
        self.opaque_on(instruction, effect, &args)
    }

    fn opaque_on(&mut self, instruction: Node, effect: Effect, args: &[Value]) -> Lifted {
        let results = flatten(instruction.ty())?;
        let template = self.host.templates.number(instruction);
        let mut at = self.at();
        let opaque =
            at.push(Op::Opaque { template, effect, results: results.to_vec() }, args, Type::VOID);
        Ok((0..)
            .zip(results)
            .map(|(index, ty)| at.push(Op::Result(index), &[opaque], ty))
            .collect())
    }

    fn signature(&mut self, copy: Node) -> Lifted<()> {
        if copy.content_type().is_variadic() {
            return Err("it takes a variable number of arguments".to_owned());
        }
        self.function.results = flatten(copy.content_type().result())?.to_vec();
        for (index, parameter) in (0..).zip(copy.parameters()) {
            let types = flatten(parameter.ty())?.into_iter();
            let mut parts: Parts = types.map(|ty| self.function.add_parameter(ty)).collect();
            // The callee owns a copy of such an argument, which the ABI makes unseen.
            if let Some(by_value) = copy.attribute(Place::Parameter(index), "byval") {
                let target = self.host.module.target();
                let stated = copy.attribute(Place::Parameter(index), "align").map(|it| it.number());
                let align = stated.unwrap_or_else(|| target.align_of(by_value.ty()).into());
                let bytes = target.size_of(by_value.ty());
                let mut at = self.at();
                let (local, length) = (at.stack(bytes, align), at.size(bytes));
                let op = Op::Copy { access: Access::aligned(1), may_overlap: false };
                at.push(op, &[local, parts[0], length], Type::VOID);
                parts[0] = local;
            }
            self.values.insert(parameter, parts);
        }
        Ok(())
    }

    fn start_of(&mut self, block: BasicBlock) -> Block {
        *self.starts.entry(block).or_insert_with(|| self.function.add_block())
    }

    fn lift_block(&mut self, block: BasicBlock) -> Lifted<()> {
        self.block = self.start_of(block);
        let is_landing = block.is_landing();
        for instruction in block.instructions() {
            let location = instruction.location().filter(|location| location.line() != 0);
            // An instruction that the optimiser merged or moved is blamed on the one before it.
            self.location = location.map(|it| self.host.locations.number(it)).or(self.location);
            let parts = match instruction.opcode() {
                Opcode::LLVMPHI if is_landing => continue,
                Opcode::LLVMPHI => self.phi(instruction)?,
                Opcode::LLVMLandingPad => self.landing(instruction)?,
                Opcode::LLVMInvoke => self.invoke(instruction)?,
                _ if instruction == block.terminator() => self.terminator(instruction)?,
                _ => self.instruction(instruction)?,
            };
            self.values.insert(instruction, parts);
        }
        self.ends.insert(block, self.block);
        Ok(())
    }

    fn phi(&mut self, phi: Node) -> Lifted {
        if self.shape.has_one_predecessor(phi.block()) {
            let mut edges = phi.incoming();
            let edge = edges.find(|edge| self.ends.contains_key(&edge.0));
            return self.parts(edge.expect("a block comes after its only predecessor").1);
        }
        self.open_phis.push(phi);
        let types = flatten(phi.ty())?.into_iter();
        Ok(types.map(|ty| self.at().push(Op::Phi(Vec::new()), &[], ty)).collect())
    }

    fn close_phis(&mut self) -> Lifted<()> {
        for phi in std::mem::take(&mut self.open_phis) {
            let mut edges: Vec<(Block, Parts)> = Vec::new();
            for (from, value) in phi.incoming() {
                let Some(&from) = self.ends.get(&from) else { continue };
                if edges.iter().all(|edge| edge.0 != from) {
                    edges.push((from, self.parts(value)?));
                }
            }
            for (index, part) in self.parts(phi)?.into_iter().enumerate() {
                self.function.set_incoming(part, edges.iter().map(|edge| (edge.0, edge.1[index])));
            }
        }
        Ok(())
    }

    fn landing(&mut self, pad: Node) -> Lifted {
        let exception = self.opaque(pad, Effect::Landing)?;
        for phi in pad.block().phis() {
            let variables = self.variables_of(phi)?.into_iter();
            let parts = variables.map(|variable| self.at().get(variable)).collect();
            self.values.insert(phi, parts);
        }
        Ok(exception)
    }

    fn variables_of(&mut self, phi: Node) -> Lifted<SmallVec<[Variable; 2]>> {
        let types = flatten(phi.ty())?.into_iter();
        let create = || types.map(|ty| self.function.variables.push(ty)).collect();
        Ok(self.variables.entry(phi).or_insert_with(create).clone())
    }

    /// The engine's IR has no edge for unwinding, so a landing pad's phis become variables that are
    /// set before the call.
    fn invoke(&mut self, invoke: Node) -> Lifted {
        let (pad, next) = (invoke.unwind_target(), invoke.normal_target());
        if !pad.is_landing() {
            return Err("it unwinds in a way that the engine does not know".to_owned());
        }
        for phi in pad.phis() {
            let edge = phi.incoming().find(|edge| edge.0 == invoke.block());
            let parts = self.parts(edge.expect("a phi lists every predecessor").1)?;
            for (variable, part) in self.variables_of(phi)?.into_iter().zip(parts) {
                self.at().set(variable, part);
            }
        }
        let landing = self.start_of(pad);
        let results = self.call(invoke, Some(landing))?;
        self.go_to(next);
        Ok(results)
    }

    /// Ends the block with a jump, or lets its only successor continue it.
    fn go_to(&mut self, next: BasicBlock) {
        if self.shape.has_one_predecessor(next) {
            self.starts.insert(next, self.block);
        } else {
            self.function[self.block].end = Terminator::Jump(self.start_of(next));
        }
    }

    fn terminator(&mut self, end: Node) -> Lifted {
        self.function[self.block].end = match end.opcode() {
            Opcode::LLVMCondBr => {
                let [then, otherwise] = [0, 1].map(|index| self.start_of(end.successor(index)));
                Terminator::Branch(self.parts(end.condition())?[0], then, otherwise)
            }
            Opcode::LLVMUncondBr => {
                self.go_to(end.successor(0));
                return Ok(Parts::new());
            }
            Opcode::LLVMSwitch => {
                let mut cases = Vec::new();
                for index in 1..end.successor_count() {
                    let bits =
                        end.case_value(index).bits().ok_or("it matches on a huge integer")?;
                    cases.push((bits, self.start_of(end.successor(index))));
                }
                Terminator::Switch(self.operand(end, 0)?, cases, self.start_of(end.successor(0)))
            }
            Opcode::LLVMRet => Terminator::Return(self.operands(end)?),
            Opcode::LLVMResume => Terminator::Resume(self.operands(end)?),
            Opcode::LLVMUnreachable => Terminator::Unreachable,
            _ => return Err("it has inline assembly that jumps to a label".to_owned()),
        };
        Ok(Parts::new())
    }
}
