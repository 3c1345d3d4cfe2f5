//! Functions: instructions, laid out in blocks.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Block, Constant, Instruction, Op, Symbol, Type, Value, Variable};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    pub body: Vec<Value>,
    pub end: Terminator,
    /// Whether a branch seldom goes here.
    pub is_cold: bool,
    /// Whether it is a loop in which no iteration touches memory that another one writes.
    pub is_parallel: bool,
    /// Whether it is a loop whose vectors should be made within an iteration, not across several.
    pub is_unrolled: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    #[default]
    Unreachable,
    Jump(Block),
    Branch(Value, Block, Block),
    /// The value, the cases, and the default.
    Switch(Value, Vec<(u128, Block)>, Block),
    Return(Vec<Value>),
    /// Goes on unwinding, with the results of a landing.
    Resume(Vec<Value>),
}

impl Terminator {
    /// The blocks it can go to, each once.
    pub fn successors(&self) -> SmallVec<[Block; 2]> {
        match self {
            Terminator::Jump(target) => smallvec![*target],
            Terminator::Branch(_, then, otherwise) if then == otherwise => smallvec![*then],
            Terminator::Branch(_, then, otherwise) => smallvec![*then, *otherwise],
            Terminator::Switch(_, cases, default) => {
                let mut targets: SmallVec<_> = cases.iter().map(|case| case.1).collect();
                targets.push(*default);
                targets.sort_unstable();
                targets.dedup();
                targets
            }
            _ => SmallVec::new(),
        }
    }

    pub fn map_successors(&mut self, mut map: impl FnMut(Block) -> Block) {
        let mut update = |target: &mut Block| *target = map(*target);
        match self {
            Terminator::Jump(target) => update(target),
            Terminator::Branch(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(update)
            }
            Terminator::Switch(_, cases, default) => {
                cases.iter_mut().map(|case| &mut case.1).chain([default]).for_each(update);
            }
            _ => {}
        }
    }

    pub fn args(&self) -> &[Value] {
        match self {
            Terminator::Branch(value, ..) | Terminator::Switch(value, ..) => {
                std::slice::from_ref(value)
            }
            Terminator::Return(values) | Terminator::Resume(values) => values,
            _ => &[],
        }
    }

    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Terminator::Branch(value, ..) | Terminator::Switch(value, ..) => {
                std::slice::from_mut(value)
            }
            Terminator::Return(values) | Terminator::Resume(values) => values,
            _ => &mut [],
        }
    }
}

/// Blocks that the entry does not reach, and instructions in no block, mean nothing.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The program's function whose target features, personality and debug scope this one takes.
    pub origin: Option<Symbol>,
    /// Each is an `Op::Parameter` of its position.
    pub parameters: Vec<Value>,
    pub results: Vec<Type>,
    /// Nothing jumps to it.
    pub entry: Block,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Instruction>,
    pub variables: PrimaryMap<Variable, Type>,
    constants: FxHashMap<(Type, Constant), Value>,
}

impl Function {
    /// A function with an empty entry block and no parameters.
    pub fn new(name: impl Into<String>, origin: Option<Symbol>) -> Function {
        let mut blocks = PrimaryMap::new();
        Function {
            name: name.into(),
            origin,
            parameters: Vec::new(),
            results: Vec::new(),
            entry: blocks.push(BlockData::default()),
            blocks,
            values: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            constants: FxHashMap::default(),
        }
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_parameter(&mut self, ty: Type) -> Value {
        let value = self.create(Op::Parameter(self.parameters.len() as u32), &[], ty);
        self.parameters.push(value);
        value
    }

    /// Makes an instruction that is in no block yet.
    pub fn create(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.values.push(Instruction { op, args: args.into(), ty, location: None })
    }

    /// Equal constants are one value.
    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        let key = (ty, constant);
        if let Some(&value) = self.constants.get(&key) {
            return value;
        }
        let value = self.create(Op::Constant(key.1.clone()), &[], ty);
        self.constants.insert(key, value);
        value
    }

    /// The low bits of `bits` in every lane.
    pub fn bits(&mut self, ty: Type, bits: u128) -> Value {
        let spare = 128u64.saturating_sub(ty.lane_bits()).min(127);
        self.constant(ty, Constant::Bits(bits << spare >> spare))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.bits(ty, 0)
    }

    /// The bits in every lane of a constant.
    pub fn bits_of(&self, value: Value) -> Option<u128> {
        match self[value].op {
            Op::Constant(Constant::Bits(bits)) => Some(bits),
            _ => None,
        }
    }

    /// A constant integer of at most 64 bits, sign-extended.
    pub fn signed_of(&self, value: Value) -> Option<i64> {
        let spare = 64u64.checked_sub(self[value].ty.lane_bits())?;
        Some((self.bits_of(value)? as i64) << spare >> spare)
    }

    /// The number in every lane of a constant float.
    pub fn float_of(&self, value: Value) -> Option<f64> {
        let bits = self.bits_of(value)?;
        Some(match self[value].ty.width()? {
            crate::Width::F32 => f32::from_bits(bits as u32).into(),
            crate::Width::F64 => f64::from_bits(bits as u64),
        })
    }

    /// An instruction, in a form to match on.
    pub fn parts(&self, value: Value) -> (&Op, &[Value]) {
        (&self[value].op, &self[value].args)
    }

    /// The values that a block uses, once for each use.
    pub fn operands(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let of_body = self[block].body.iter().flat_map(|&value| &self[value].args);
        of_body.chain(self[block].end.args()).copied()
    }

    pub fn instructions<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = Value> + 'a {
        blocks.iter().flat_map(|&block| &self[block].body).copied()
    }

    /// Replaces each operand in `block`, given the block where it is used.
    pub fn map_operands(
        &mut self,
        block: Block,
        mut map: impl FnMut(&mut Function, Value, Block) -> Value,
    ) {
        for user in self[block].body.clone() {
            for index in 0..self[user].args.len() {
                let at = match &self[user].op {
                    Op::Phi(predecessors) => predecessors[index],
                    _ => block,
                };
                let operand = self[user].args[index];
                self[user].args[index] = map(self, operand, at);
            }
        }
        for index in 0..self[block].end.args().len() {
            let operand = self[block].end.args()[index];
            self[block].end.args_mut()[index] = map(self, operand, block);
        }
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let body = self[block].body.iter().copied();
        body.take_while(|&value| matches!(self[value].op, Op::Phi(_)))
    }

    /// The predecessors of a phi with their values. Empty for any other instruction.
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> + '_ {
        let blocks: &[Block] = match &self[phi].op {
            Op::Phi(blocks) => blocks,
            _ => &[],
        };
        blocks.iter().copied().zip(self[phi].args.iter().copied())
    }

    pub fn incoming_from(&self, phi: Value, predecessor: Block) -> Option<Value> {
        self.incoming(phi).find(|edge| edge.0 == predecessor).map(|edge| edge.1)
    }

    pub fn set_incoming(&mut self, phi: Value, edges: impl IntoIterator<Item = (Block, Value)>) {
        let (blocks, args) = edges.into_iter().unzip();
        self[phi].op = Op::Phi(blocks);
        self[phi].args = args;
    }

    /// Opens `block` with a new phi.
    pub fn add_phi(
        &mut self,
        block: Block,
        ty: Type,
        edges: impl IntoIterator<Item = (Block, Value)>,
    ) -> Value {
        let phi = self.create(Op::Phi(Vec::new()), &[], ty);
        self.set_incoming(phi, edges);
        self[block].body.insert(0, phi);
        phi
    }

    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        for phi in self.phis(block).collect::<Vec<_>>() {
            if let Op::Phi(blocks) = &mut self[phi].op {
                blocks.iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
            }
        }
    }

    /// Puts a new block on the edge from `from` to `to`.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let between = self.add_block();
        self[between].end = Terminator::Jump(to);
        self[from].end.map_successors(|next| if next == to { between } else { next });
        self.rename_predecessor(to, from, between);
        between
    }

    /// Ends `block` with the terminator that `from` had.
    pub fn hand_over(&mut self, end: Terminator, from: Block, block: Block) {
        end.successors().into_iter().for_each(|next| self.rename_predecessor(next, from, block));
        self[block].end = end;
    }

    /// The terminator's successors, then the blocks where the calls' panics land.
    pub fn all_successors(&self, block: Block) -> SmallVec<[Block; 2]> {
        let mut successors = self[block].end.successors();
        for landing in self[block].body.iter().filter_map(|&value| self[value].op.unwind()) {
            if !successors.contains(&landing) {
                successors.push(landing);
            }
        }
        successors
    }
}

impl Index<Value> for Function {
    type Output = Instruction;
    fn index(&self, value: Value) -> &Instruction {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Instruction {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
