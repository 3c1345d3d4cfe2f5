//! Reads the text that printing writes. Entities keep their numbers, and `;` starts a comment.

use std::collections::BTreeMap;
use std::str::FromStr;

use cranelift_entity::EntityRef;

use crate::print::{CASTS, EFFECTS, FLAGS, FLOAT_PREDICATES, INT_OPS, INT_PREDICATES};
use crate::{
    Access, Block, BlockData, Call, Callee, Constant, Flags, FloatPredicate, Function, Helper,
    Instruction, Marker, Math, Op, Scalar, Terminator, Type, Value, Variable, Width,
};

type Parsed<T> = Result<T, String>;

/// Entities are stored densely, so a number costs memory.
const LARGEST_NUMBER: usize = 1 << 24;

impl Function {
    /// Checks the syntax alone. [`crate::verify`] checks the rest.
    pub fn parse(text: &str) -> Result<Function, String> {
        let mut reader = Reader::default();
        for (number, line) in (1..).zip(text.lines()) {
            let mut line = Line { rest: line };
            if !line.is_empty() {
                let read = reader.read(&mut line).and_then(|()| line.end());
                read.map_err(|why| format!("line {number}: {why}"))?;
            }
        }
        reader.finish()
    }
}

#[derive(Default)]
struct Reader {
    function: Option<Function>,
    values: BTreeMap<Value, Instruction>,
    blocks: Vec<(Block, BlockData)>,
    /// Whether the last block still lacks its terminator.
    is_in_block: bool,
    is_closed: bool,
}

impl Reader {
    fn read(&mut self, line: &mut Line) -> Parsed<()> {
        let Some(function) = self.function.as_mut().filter(|_| !self.is_closed) else {
            return if self.is_closed { line.fail("nothing more") } else { self.header(line) };
        };
        if let Some(value) = line.maybe_entity("v") {
            let instruction = line.instruction()?;
            match self.blocks.last_mut().filter(|_| self.is_in_block) {
                _ if instruction.op.is_floating() => {}
                Some((_, block)) => block.body.push(value),
                None => return Err(format!("{value} is in no block")),
            }
            self.define(value, instruction)?;
        } else if self.is_in_block {
            self.blocks.last_mut().expect("a block is open").1.end = line.terminator()?;
            self.is_in_block = false;
        } else if let Some(variable) = line.maybe_entity::<Variable>("var") {
            line.expect(":")?;
            if function.variables.push(line.ty()?) != variable {
                return Err("variables are declared in order".to_owned());
            }
        } else if line.eat("}") {
            self.is_closed = true;
        } else {
            let block = line.entity("block")?;
            line.expect(":")?;
            self.blocks.push((block, BlockData::default()));
            self.is_in_block = true;
        }
        Ok(())
    }

    fn header(&mut self, line: &mut Line) -> Parsed<()> {
        line.expect("function")?;
        let name = line.text()?;
        let origin = line.eat("from").then(|| line.entity("sym")).transpose()?;
        let mut function = Function::new(name, origin);
        let parameters = line.list("(", ")", |line| {
            let value = line.entity("v")?;
            line.expect(":")?;
            Ok((value, line.ty()?))
        })?;
        for (index, (value, ty)) in (0..).zip(parameters) {
            function.parameters.push(value);
            self.define(value, bare(Op::Parameter(index), ty))?;
        }
        line.expect("->")?;
        function.results = line.list("(", ")", Line::ty)?;
        self.function = Some(function);
        line.expect("{")
    }

    fn define(&mut self, value: Value, instruction: Instruction) -> Parsed<()> {
        match self.values.insert(value, instruction) {
            Some(_) => Err(format!("{value} is defined twice")),
            None => Ok(()),
        }
    }

    fn finish(self) -> Parsed<Function> {
        let mut function = self.function.filter(|_| self.is_closed).ok_or("the text ends early")?;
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
        function.entry = self.blocks.first().ok_or("the function has no block")?.0;
        let mut seen = std::collections::BTreeSet::new();
        for (block, data) in self.blocks {
            if !seen.insert(block) {
                return Err(format!("{block} is defined twice"));
            }
            while !function.blocks.is_valid(block) {
                function.add_block();
            }
            function[block] = data;
        }
        let mut targets = seen.iter().flat_map(|&block| function.all_successors(block));
        match targets.find(|target| !seen.contains(target)) {
            Some(target) => Err(format!("{target} is not defined")),
            None => Ok(function),
        }
    }
}

fn bare(op: Op, ty: Type) -> Instruction {
    Instruction { op, args: Default::default(), ty, location: None }
}

/// What is left of a line.
#[derive(Clone, Copy)]
struct Line<'t> {
    rest: &'t str,
}

/// Tokens.
impl<'t> Line<'t> {
    /// A word, a number, or one other character.
    fn peek(&mut self) -> &'t str {
        self.rest = self.rest.trim_start();
        let in_word = |letter: char| letter.is_ascii_alphanumeric() || "_.->".contains(letter);
        let length = match self.rest.chars().next() {
            None | Some(';') => 0,
            Some(first) if !in_word(first) => first.len_utf8(),
            Some(_) => self.rest.find(|letter| !in_word(letter)).unwrap_or(self.rest.len()),
        };
        &self.rest[..length]
    }

    /// Takes the next token if `read` makes something of it.
    fn maybe<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let token = self.peek();
        let item = read(token)?;
        self.rest = &self.rest[token.len()..];
        Some(item)
    }

    fn take<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        self.maybe(read).map_or_else(|| self.fail(what), Ok)
    }

    fn fail<T>(&mut self, expected: &str) -> Parsed<T> {
        Err(match self.peek() {
            "" => format!("expected {expected}, but the line ends"),
            token => format!("expected {expected}, found `{token}`"),
        })
    }

    fn is_empty(&mut self) -> bool {
        self.peek().is_empty()
    }

    fn end(&mut self) -> Parsed<()> {
        if self.is_empty() { Ok(()) } else { self.fail("the end of the line") }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.maybe(|next| (next == token).then_some(())).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.fail(&format!("`{token}`")) }
    }

    fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |token| token.parse().ok())
    }

    fn maybe_entity<E: EntityRef>(&mut self, prefix: &str) -> Option<E> {
        self.maybe(|token| {
            token.strip_prefix(prefix)?.parse().ok().filter(|&it| it <= LARGEST_NUMBER).map(E::new)
        })
    }

    fn entity<E: EntityRef>(&mut self, prefix: &str) -> Parsed<E> {
        self.maybe_entity(prefix).map_or_else(|| self.fail(&format!("`{prefix}` and a number")), Ok)
    }

    fn maybe_word<T: Copy>(&mut self, table: &[(T, &str)]) -> Option<T> {
        self.maybe(|token| table.iter().find(|entry| entry.1 == token).map(|entry| entry.0))
    }

    fn word<T: Copy>(&mut self, what: &str, table: &[(T, &str)]) -> Parsed<T> {
        self.maybe_word(table).map_or_else(|| self.fail(what), Ok)
    }

    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A string with Rust's escapes.
    fn text(&mut self) -> Parsed<String> {
        self.expect("\"")?;
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        loop {
            text.push(match letters.next().ok_or("the text has no end")? {
                '"' => break,
                '\\' => unescape(&mut letters).ok_or("the text has a bad escape")?,
                letter => letter,
            });
        }
        self.rest = letters.as_str();
        Ok(text)
    }
}

fn unescape(letters: &mut std::str::Chars) -> Option<char> {
    Some(match letters.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        'u' => {
            let digits: String = letters.take_while(|&letter| letter != '}').collect();
            char::from_u32(u32::from_str_radix(digits.strip_prefix('{')?, 16).ok()?)?
        }
        letter @ ('"' | '\'' | '\\') => letter,
        _ => return None,
    })
}

/// The grammar.
impl Line<'_> {
    fn ty(&mut self) -> Parsed<Type> {
        self.take("a type", |token| {
            let (scalar, lanes) = match token.split_once('x') {
                Some((scalar, lanes)) => (scalar, Some(lanes.parse().ok().filter(|&it| it != 0)?)),
                None => (token, None),
            };
            let scalar = match scalar {
                "ptr" => Scalar::Pointer,
                "f32" => Scalar::Float(Width::F32),
                "f64" => Scalar::Float(Width::F64),
                _ => Scalar::Int(scalar.strip_prefix('i')?.parse().ok().filter(|&it| it != 0)?),
            };
            Some(Type { scalar, lanes })
        })
    }

    fn values(&mut self) -> Parsed<Vec<Value>> {
        self.list("(", ")", |line| line.entity("v"))
    }

    fn instruction(&mut self) -> Parsed<Instruction> {
        let ty = if self.eat(":") { self.ty()? } else { Type::VOID };
        self.expect("=")?;
        let op = self.op(ty)?;
        let args = if self.peek() == "(" { self.values()? } else { Vec::new() };
        let location = self.eat("@").then(|| self.entity("loc")).transpose()?;
        Ok(Instruction { op, args: args.into(), ty, location })
    }

    fn op(&mut self, ty: Type) -> Parsed<Op> {
        if let Some(op) = self.maybe_word(INT_OPS) {
            return Ok(Op::Int(op, self.flags()));
        }
        if let Some(cast) = self.maybe_word(CASTS) {
            return Ok(Op::Cast(cast, self.flags()));
        }
        if let Some(math) =
            self.maybe(|token| Math::ALL.iter().copied().find(|it| it.name() == token))
        {
            return Ok(Op::Math(math, self.flags(), self.maybe_entity("template")));
        }
        let mut before = *self;
        Ok(match &*self.take("an operation", |token| Some(token.to_owned()))? {
            "const" => Op::Constant(self.constant(ty)?),
            "result" => Op::Result(self.number()?),
            "phi" => Op::Phi(self.list("[", "]", |line| line.entity("block"))?),
            "get" => Op::Get(self.entity("var")?),
            "set" => Op::Set(self.entity("var")?),
            "icmp" => Op::IntCompare(self.word("a predicate", INT_PREDICATES)?),
            "fcmp" => {
                let number = self.take("a predicate", |token| {
                    FLOAT_PREDICATES.iter().position(|&it| it == token)
                })?;
                Op::FloatCompare(FloatPredicate(number as u8))
            }
            "select" => Op::Select,
            "freeze" => Op::Freeze,
            "byte_swap" => Op::ByteSwap,
            "extract_lane" => Op::ExtractLane,
            "insert_lane" => Op::InsertLane,
            "shuffle" => Op::Shuffle(self.list("[", "]", Line::number)?),
            "offset" => Op::Offset(self.flags()),
            "stack" => Op::Stack { bytes: self.number()?, align: self.align()? },
            "load" => Op::Load(self.access()?),
            "store" => Op::Store(self.access()?),
            "copy" => Op::Copy { access: self.access()?, may_overlap: false },
            "move" => Op::Copy { access: self.access()?, may_overlap: true },
            "fill" => Op::Fill(self.access()?),
            "call" => Op::Call(Box::new(Call {
                callee: self.callee()?,
                results: self.list("[", "]", Line::ty)?,
                unwind: self.eat("unwind").then(|| self.entity("block")).transpose()?,
            })),
            "opaque" => Op::Opaque {
                effect: self.word("an effect", EFFECTS)?,
                template: self.entity("template")?,
                results: self.list("[", "]", Line::ty)?,
            },
            "thread_local" => Op::ThreadLocal(self.entity("sym")?),
            _ => return before.fail("an operation"),
        })
    }

    fn flags(&mut self) -> Flags {
        std::iter::from_fn(|| self.maybe_word(FLAGS)).fold(Flags::NONE, |all, flag| all | flag)
    }

    fn align(&mut self) -> Parsed<u64> {
        self.expect("align")?;
        self.number()
    }

    fn access(&mut self) -> Parsed<Access> {
        Ok(Access {
            align: self.align()?,
            volatile: self.eat("volatile"),
            ordering: if self.eat("ordering") { self.number()? } else { 0 },
            class: self.eat("class").then(|| self.number()).transpose()?,
        })
    }

    fn callee(&mut self) -> Parsed<Callee> {
        Ok(if let Some(symbol) = self.maybe_entity("sym") {
            Callee::Direct(symbol, self.entity("template")?)
        } else if let Some(function) = self.maybe_entity("fn") {
            Callee::Derived(function)
        } else if self.eat("indirect") {
            Callee::Indirect(self.entity("template")?)
        } else if self.eat("runtime") {
            Callee::Runtime(self.take("a helper", |token| {
                Helper::ALL.iter().copied().find(|it| it.name() == token)
            })?)
        } else {
            Callee::Marker(self.take("a callee", |token| {
                Marker::ALL.iter().copied().find(|it| it.name() == token)
            })?)
        })
    }

    fn constant(&mut self, ty: Type) -> Parsed<Constant> {
        Ok(if let Some(symbol) = self.maybe_entity("sym") {
            Constant::Address(symbol, self.number()?)
        } else if let Some(function) = self.maybe_entity("fn") {
            Constant::Function(function)
        } else if let Some(template) = self.maybe_entity("template") {
            Constant::Opaque(template)
        } else {
            match self.peek() {
                "\"" => Constant::Text(self.text()?),
                "[" => Constant::Lanes(self.list("[", "]", |line| line.bits(ty))?),
                _ => Constant::Bits(self.bits(ty)?),
            }
        })
    }

    fn bits(&mut self, ty: Type) -> Parsed<u128> {
        let bits =
            self.take("a constant", |token| match (token.strip_prefix("0x"), ty.width()) {
                (Some(digits), _) => u128::from_str_radix(digits, 16).ok(),
                (None, Some(Width::F32)) => token.parse().ok().map(|it: f32| it.to_bits().into()),
                (None, Some(Width::F64)) => token.parse().ok().map(|it: f64| it.to_bits().into()),
                (None, None) => token.parse().ok().map(|it: i128| it as u128),
            })?;
        Ok(bits & u128::MAX >> 128u64.saturating_sub(ty.lane_bits()).min(127))
    }

    fn terminator(&mut self) -> Parsed<Terminator> {
        let next_block = |line: &mut Self| line.expect(",").and_then(|()| line.entity("block"));
        let case = |line: &mut Self| {
            let bits = line.number()?;
            line.expect(":")?;
            Ok((bits, line.entity("block")?))
        };
        Ok(if self.eat("unreachable") {
            Terminator::Unreachable
        } else if self.eat("jump") {
            Terminator::Jump(self.entity("block")?)
        } else if self.eat("branch") {
            Terminator::Branch(self.entity("v")?, next_block(self)?, next_block(self)?)
        } else if self.eat("switch") {
            Terminator::Switch(self.entity("v")?, self.list("[", "]", case)?, self.entity("block")?)
        } else if self.eat("return") {
            Terminator::Return(self.values()?)
        } else if self.eat("resume") {
            Terminator::Resume(self.values()?)
        } else {
            return self.fail("an instruction or a terminator");
        })
    }
}
