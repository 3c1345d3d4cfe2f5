//! Reads one function. It checks the syntax and the names alone.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::line::{Line, Parsed, ROUND, SQUARE, is_name, lines, numbered, type_of};
use super::literal::Literal;
use super::operation::{
    Operation, Operations, UNSTATED, alike, keeps_type, operand_type, usual_result,
};
use super::scope::{Names, Scope, Signature};
use crate::{
    Block, BlockData, Callee, Constant, Flags, Function, Instruction, IntOp, Location, Marker, Op,
    Position, Role, Symbol, Terminator, Type, Value, Variable,
};

impl Function {
    /// Checks the syntax alone. [`crate::verify`] checks the rest.
    pub fn parse(text: &str) -> Result<Function, String> {
        let lines = lines(text);
        read(&lines, &mut Scope::new(&lines))
    }
}

/// The first line of a function.
pub struct Header<'t> {
    pub name: String,
    pub origin: Option<Symbol>,
    /// Whether it is `@name`, as a person writes it. Its lines are then its locations.
    pub is_source: bool,
    /// Each where its name stands.
    parameters: Vec<Line<'t>>,
    pub signature: Signature,
}

impl<'t> Header<'t> {
    pub fn read(line: &mut Line<'t>, scope: &mut Scope<'t>) -> Parsed<Self> {
        line.expect("function")?;
        let is_source = line.peek() == "@";
        let name = if is_source { line.skipping().peek().to_owned() } else { line.text()? };
        let origin = (is_source || line.eat("from")).then(|| scope.symbol(line)).transpose()?;
        let parameters = line.list(ROUND, |line| {
            let start = *line;
            line.name("a parameter")?;
            line.expect(":")?;
            Ok((start, line.ty()?))
        })?;
        let results = match line.eat("->") {
            true if line.peek() == "(" => line.list(ROUND, Line::ty)?,
            true => vec![line.ty()?],
            false => Vec::new(),
        };
        line.expect("{")?;
        let (parameters, types) = parameters.into_iter().unzip();
        let signature = Signature { parameters: types, results };
        Ok(Header { name, origin, is_source, parameters, signature })
    }
}

/// Reads the lines from a function's header to its closing brace.
pub fn read<'t>(lines: &[Line<'t>], scope: &mut Scope<'t>) -> Parsed<Function> {
    let [first, body @ .., last] = lines else { return Err("the text ends early".to_owned()) };
    let header = first.whole(|line| Header::read(line, scope))?;
    let (blocks, variables) = (Names::new("block", lines), Names::new("var", lines));
    let mut reader = Reader {
        operations: Operations { scope, blocks, variables },
        function: Function::new(header.name, header.origin),
        is_source: header.is_source,
        names: Names::new("v", lines),
        values: BTreeMap::new(),
        literals: FxHashMap::default(),
        variables: BTreeMap::new(),
        blocks: Vec::new(),
        is_in_block: false,
        location: None,
    };
    reader.function.results = header.signature.results;
    let parameters = header.parameters.into_iter().zip(header.signature.parameters);
    for (index, (mut line, ty)) in (0..).zip(parameters) {
        let name = line.peek();
        let value = reader.names.read(&mut line, "a parameter")?;
        reader.check_new(name, value).map_err(|why| format!("line {}: {why}", line.number))?;
        reader.values.insert(value, bare(Op::Parameter(index), ty));
        reader.function.parameters.push(value);
    }
    body.iter().try_for_each(|line| line.whole(|line| reader.read(line)))?;
    last.whole(|line| match reader.is_in_block {
        _ if !line.eat("}") => Err("the text ends early".to_owned()),
        true => Err("the last block has no terminator".to_owned()),
        false if reader.blocks.is_empty() => Err("the function has no block".to_owned()),
        false => Ok(()),
    })?;
    reader.finish()
}

fn bare(op: Op, ty: Type) -> Instruction {
    Instruction { op, args: Default::default(), ty, location: None }
}

/// An operand whose meaning depends on the instruction that takes it.
enum Operand<'t> {
    Value(Value),
    Literal(Literal<'t>),
    /// `pointer[index]`
    Element(Value, Box<Operand<'t>>),
}

/// Who takes the value of an expression.
#[derive(Clone, Copy, PartialEq)]
enum Taker {
    Nobody,
    Name(Value),
    Operand,
}

struct Reader<'s, 't> {
    operations: Operations<'s, 't>,
    function: Function,
    is_source: bool,
    names: Names<'t, Value>,
    values: BTreeMap<Value, Instruction>,
    literals: FxHashMap<(Type, Constant), Value>,
    variables: BTreeMap<Variable, Type>,
    blocks: Vec<(Block, BlockData)>,
    /// Whether the last block still lacks its terminator.
    is_in_block: bool,
    /// Where the instructions of this line stand, unless it says so itself.
    location: Option<Location>,
}

impl<'t> Reader<'_, 't> {
    fn read(&mut self, line: &mut Line<'t>) -> Parsed<()> {
        self.location = self.is_source.then(|| self.locate(line.number));
        let is_loose = line.eat("loose");
        let (name, mut after) = (line.peek(), line.skipping());
        let has_colon = after.eat(":");
        if has_colon && matches!(after.peek(), "" | "cold" | "parallel") {
            return self.open_block(line);
        }
        if !has_colon && after.peek() != "=" {
            return self.statement(line);
        }
        let ty = has_colon.then(|| after.ty()).transpose()?;
        if let (Some(ty), true) = (ty, after.is_empty()) {
            let variable = self.operations.variables.read(line, "a variable")?;
            *line = after;
            let is_new = self.variables.insert(variable, ty).is_none();
            return if is_new { Ok(()) } else { Err(format!("`{name}` is defined twice")) };
        }
        let value = self.names.read(line, "a name")?;
        self.check_new(name, value)?;
        *line = after;
        line.expect("=")?;
        // A loose instruction is read into a block of its own, which is then thrown away.
        let was_in_block = self.is_in_block;
        if is_loose {
            self.blocks.push((Block::new(0), BlockData::default()));
            self.is_in_block = true;
        }
        self.expression(line, Taker::Name(value), ty)?;
        if is_loose {
            self.blocks.pop();
            self.is_in_block = was_in_block;
        }
        Ok(())
    }

    fn check_new(&self, name: &str, value: Value) -> Parsed<()> {
        match self.values.contains_key(&value) {
            true => Err(format!("`{name}` is defined twice")),
            false => Ok(()),
        }
    }

    fn locate(&mut self, line: usize) -> Location {
        let scope = &mut self.operations.scope;
        let (location, function) =
            (Location::new(scope.first_location + line), &self.function.name);
        let (function, file, line) = (function.clone(), String::new(), line as u32);
        scope
            .listing
            .locations
            .insert(location, vec![Position { function, file, line, column: 1 }]);
        location
    }

    fn open_block(&mut self, line: &mut Line<'t>) -> Parsed<()> {
        if self.is_in_block {
            return Err("the block before this one has no terminator".to_owned());
        }
        let (name, block) = (line.peek(), self.operations.block(line)?);
        if self.blocks.iter().any(|earlier| earlier.0 == block) {
            return Err(format!("`{name}` is defined twice"));
        }
        line.expect(":")?;
        let [is_cold, is_parallel, is_unrolled] =
            ["cold", "parallel", "unrolled"].map(|it| line.eat(it));
        self.blocks
            .push((block, BlockData { is_cold, is_parallel, is_unrolled, ..BlockData::default() }));
        self.is_in_block = true;
        Ok(())
    }

    /// The block that is being read. The first needs no label, and is then `entry`.
    fn block(&mut self) -> Parsed<&mut BlockData> {
        if self.blocks.is_empty() {
            self.open_block(&mut lines("entry:")[0])?;
        }
        let open = self.blocks.last_mut().filter(|_| self.is_in_block);
        Ok(&mut open.ok_or("this follows a terminator, so it needs a label")?.1)
    }

    fn statement(&mut self, line: &mut Line<'t>) -> Parsed<()> {
        let end = if line.eat("unreachable") {
            Terminator::Unreachable
        } else if line.eat("jump") {
            Terminator::Jump(self.operations.block(line)?)
        } else if line.eat("branch") {
            let test = self.operand(line)?;
            let mut next = || line.expect(",").and_then(|()| self.operations.block(line));
            let (then, otherwise) = (next()?, next()?);
            Terminator::Branch(self.settle(test, None)?, then, otherwise)
        } else if line.eat("switch") {
            let value = self.names.read(line, "a name")?;
            let cases = line.list(SQUARE, |line| {
                let bits = line.number()?;
                line.expect(":")?;
                Ok((bits, self.operations.block(line)?))
            })?;
            Terminator::Switch(value, cases, self.operations.block(line)?)
        } else if line.eat("return") {
            Terminator::Return(self.typed_operands(line, &self.function.results.clone())?)
        } else if line.eat("resume") {
            Terminator::Resume(self.typed_operands(line, &[Type::POINTER, Type::I32])?)
        } else {
            return self.expression(line, Taker::Nobody, None).map(drop);
        };
        self.block()?.end = end;
        self.is_in_block = false;
        Ok(())
    }

    /// A list in brackets, one operand without them, or nothing.
    fn typed_operands(&mut self, line: &mut Line<'t>, types: &[Type]) -> Parsed<Vec<Value>> {
        let operands = match line.peek() {
            "" => Vec::new(),
            "(" => line.list(ROUND, |line| self.operand(line))?,
            _ => vec![self.operand(line)?],
        };
        let numbered = operands.into_iter().enumerate();
        numbered.map(|(index, operand)| self.settle(operand, types.get(index).copied())).collect()
    }

    fn operand(&mut self, line: &mut Line<'t>) -> Parsed<Operand<'t>> {
        let ends = |line: Line| matches!(line.skipping().peek(), "" | "," | ")" | "]");
        let stated = type_of(line.peek()).filter(|_| !ends(*line));
        stated.into_iter().for_each(|_| *line = line.skipping());
        if let Some(literal) = Literal::maybe(line, self.operations.scope)? {
            let literal = Operand::Literal(literal);
            return match stated {
                Some(_) => self.settle(literal, stated).map(Operand::Value),
                None => Ok(literal),
            };
        }
        let is_element = line.skipping().peek() == "[" && line.peek() != "shuffle";
        if is_name(line.peek()) && !ends(*line) && !is_element {
            return self.expression(line, Taker::Operand, stated).map(Operand::Value);
        }
        let value = self.names.read(line, "an operand")?;
        if !line.eat("[") {
            return Ok(Operand::Value(value));
        }
        let index = self.operand(line)?;
        line.expect("]")?;
        Ok(Operand::Element(value, Box::new(index)))
    }

    fn known_type(&self, operand: &Operand) -> Option<Type> {
        match operand {
            Operand::Value(value) => Some(self.values.get(value)?.ty),
            Operand::Element(..) => Some(Type::POINTER),
            Operand::Literal(_) => None,
        }
    }

    fn likely_type(&self, operand: &Operand) -> Option<Type> {
        match operand {
            Operand::Literal(literal) => Some(literal.usual_type()),
            _ => self.known_type(operand),
        }
    }

    fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        let fresh = || self.names.fresh();
        let value = *self.literals.entry((ty, constant.clone())).or_insert_with(fresh);
        self.values.insert(value, bare(Op::Constant(constant), ty));
        value
    }

    /// The value of an operand. A literal gets the type `ty`, if that is known.
    fn settle(&mut self, operand: Operand, ty: Option<Type>) -> Parsed<Value> {
        match operand {
            Operand::Value(value) => Ok(value),
            Operand::Literal(literal) => {
                let ty = ty.unwrap_or(literal.usual_type());
                Ok(self.constant(ty, literal.constant(ty)?))
            }
            Operand::Element(pointer, index) => self.element(pointer, *index, 8),
        }
    }

    fn element(&mut self, pointer: Value, index: Operand, size: u64) -> Parsed<Value> {
        let mut number = |bits: u64| self.constant(Type::I64, Constant::Bits(bits.into()));
        let bytes = match index {
            Operand::Literal(Literal::Number("0")) => return Ok(pointer),
            Operand::Literal(Literal::Number(index)) if let Ok(index) = index.parse::<i64>() => {
                number((index as u64).wrapping_mul(size))
            }
            _ => {
                let args = [number(size), self.settle(index, Some(Type::I64))?];
                let product = Op::Int(IntOp::Mul, Flags::NO_SIGNED_WRAP);
                self.place(Taker::Operand, product, &[args[1], args[0]], Type::I64)?
            }
        };
        self.place(Taker::Operand, Op::Offset(Flags::EXACT), &[pointer, bytes], Type::POINTER)
    }

    fn place(&mut self, taker: Taker, op: Op, args: &[Value], ty: Type) -> Parsed<Value> {
        let value = if let Taker::Name(value) = taker { value } else { self.names.fresh() };
        let mut instruction = Instruction { args: args.into(), ..bare(op, ty) };
        if !instruction.op.is_floating() {
            instruction.location = self.location;
            self.block()?.body.push(value);
        }
        self.values.insert(value, instruction);
        Ok(value)
    }

    fn expression(&mut self, line: &mut Line<'t>, taker: Taker, ty: Option<Type>) -> Parsed<Value> {
        let is_numbered = |op: &Op, line: Line| match op {
            Op::Call(call) if let Callee::Indirect(template) = call.callee => {
                line.skipping().skipping().peek() == template.to_string()
            }
            _ => true,
        };
        let start = *line;
        let (mut op, lists_results) = match self.operations.read(line)? {
            Operation::Constant(literal) => {
                let ty = ty.unwrap_or(literal.usual_type());
                return self.place(taker, Op::Constant(literal.constant(ty)?), &[], ty);
            }
            Operation::Plain(op) => (op, true),
            Operation::WithoutResults(op) => (op, false),
        };
        let has_operands = line.peek() == "(";
        let operands = has_operands.then(|| line.list(ROUND, |line| self.operand(line)));
        let operands = operands.transpose()?.unwrap_or_default();
        if taker != Taker::Operand && line.eat("@") {
            self.location = Some(line.entity("loc")?);
        }
        let mut results = Vec::new();
        if !lists_results {
            results = self.usual_results(&op, taker != Taker::Nobody, ty);
            match &mut op {
                Op::Call(call) => call.results.clone_from(&results),
                Op::Opaque { results: listed, .. } => listed.clone_from(&results),
                _ => {}
            }
        }
        let (args, own_type) = self.fit(&mut op, operands, ty.filter(|_| lists_results))?;
        if !is_numbered(&op, start) {
            self.note_indirect_call(&op, &args);
        }
        match results[..] {
            [result] if taker != Taker::Nobody => {
                let call = self.place(Taker::Nobody, op, &args, Type::VOID)?;
                self.place(taker, Op::Result(0), &[call], ty.unwrap_or(result))
            }
            _ => self.place(taker, op, &args, own_type),
        }
    }

    fn signature(&self, op: &Op) -> Option<&Signature> {
        let scope = &self.operations.scope;
        scope.signatures.get(&match op {
            Op::Call(call) if let Callee::Direct(symbol, _) = call.callee => symbol,
            Op::Opaque { template, .. } => scope.listing.templates.get(template)?.meaning?,
            _ => return None,
        })
    }

    fn usual_results(&self, op: &Op, is_wanted: bool, stated: Option<Type>) -> Vec<Type> {
        if let Some(signature) = self.signature(op) {
            return signature.results.clone();
        }
        let role = |symbol| Some(self.operations.scope.listing.symbols.get(&symbol)?.role);
        let usual = match op {
            Op::Call(call) => match call.callee {
                Callee::Marker(Marker::Directions | Marker::Graph) => Type::I64,
                Callee::Marker(Marker::Stop(width)) => Type::float(width),
                Callee::Marker(_) => Type::POINTER,
                Callee::Direct(symbol, _)
                    if let Some(Role::Allocate { .. } | Role::Reallocate { .. }) = role(symbol) =>
                {
                    Type::POINTER
                }
                _ => Type::F64,
            },
            _ => Type::F64,
        };
        Vec::from_iter(is_wanted.then(|| stated.unwrap_or(usual)))
    }

    fn note_indirect_call(&mut self, op: &Op, args: &[Value]) {
        if let Op::Call(call) = op
            && let Callee::Indirect(template) = call.callee
        {
            let types = args.iter().skip(1).filter_map(|arg| Some(self.values.get(arg)?.ty));
            let signature =
                Signature { parameters: types.collect(), results: call.results.clone() };
            self.operations.scope.indirect_calls.push((template, signature));
        }
    }

    /// Works out the types and the alignment that are not stated. Returns the operands and the type.
    fn fit(
        &mut self,
        op: &mut Op,
        operands: Vec<Operand>,
        stated: Option<Type>,
    ) -> Parsed<(Vec<Value>, Type)> {
        let range = alike(op);
        let similar = || operands.iter().take(range.end).skip(range.start);
        let is_float = matches!(op, Op::Math(..) | Op::FloatCompare(_));
        let common = (stated.filter(|_| keeps_type(op)))
            .or_else(|| similar().find_map(|it| self.known_type(it)))
            .or_else(|| {
                let usual = similar().find_map(|it| self.likely_type(it))?;
                Some(if is_float { usual.with_scalar(Type::F64.scalar) } else { usual })
            });
        let ty = stated.or_else(|| match (&*op, &operands[..]) {
            (Op::Get(variable), _) => self.variables.get(variable).copied(),
            (Op::Result(index), [Operand::Value(maker)]) => match &self.values.get(maker)?.op {
                Op::Call(call) => call.results.get(*index as usize).copied(),
                Op::Opaque { results, .. } => results.get(*index as usize).copied(),
                _ => None,
            },
            _ => usual_result(op, common),
        });
        let ty = ty.ok_or("the type does not follow from the operands, so it must be stated")?;
        let stored = operands.get(1).and_then(|it| self.likely_type(it));
        let accessed = match op {
            Op::Load(access) => Some((access, ty)),
            Op::Store(access) => Some((access, stored.unwrap_or(Type::F64))),
            _ => None,
        };
        let mut size = 8;
        if let Some((access, ty)) = accessed {
            size = ty.lane().bytes();
            if access.align == UNSTATED {
                access.align = size.next_power_of_two();
            }
        }
        let parameters = self.signature(op).map(|it| it.parameters.clone()).unwrap_or_default();
        let args = operands.into_iter().enumerate().map(|(index, operand)| {
            let wanted = match op {
                _ if range.contains(&index) => common,
                Op::Set(variable) => self.variables.get(variable).copied(),
                _ => operand_type(op, index, common).or(parameters.get(index).copied()),
            };
            match operand {
                Operand::Element(pointer, at) if index == 0 => self.element(pointer, *at, size),
                operand => self.settle(operand, wanted),
            }
        });
        Ok((args.collect::<Parsed<_>>()?, ty))
    }

    fn finish(self) -> Parsed<Function> {
        let Reader { mut function, operations, .. } = self;
        // A printed phi may speak of a block that cannot run, and so was not printed.
        let is_printed = |prefix, name: &str| numbered::<Value>(prefix, name).is_some();
        let is_target = |block| {
            let mut instructions = self.values.values();
            instructions.any(|it| it.op.unwind() == Some(block))
                || self.blocks.iter().any(|it| it.1.end.successors().contains(&block))
        };
        self.names.check(|name, it| self.values.contains_key(&it) || is_printed("v", name))?;
        operations.blocks.check(|name, block| {
            self.blocks.iter().any(|it| it.0 == block)
                || is_printed("block", name) && !is_target(block)
        })?;
        operations.variables.check(|_, variable| self.variables.contains_key(&variable))?;
        for (variable, ty) in self.variables {
            while !function.variables.is_valid(variable) {
                function.variables.push(ty);
            }
        }
        for (value, instruction) in self.values {
            // Unused numbers go to instructions in no block, which mean nothing.
            while function.values.next_key() < value {
                function.values.push(bare(Op::Freeze, Type::VOID));
            }
            if let Op::Constant(constant) = &instruction.op {
                function.constant(instruction.ty, constant.clone());
            }
            match function.values.get_mut(value) {
                Some(made) => *made = instruction,
                None => _ = function.values.push(instruction),
            }
        }
        function.entry = self.blocks[0].0;
        for (block, data) in self.blocks {
            while !function.blocks.is_valid(block) {
                function.add_block();
            }
            function[block] = data;
        }
        Ok(function)
    }
}
