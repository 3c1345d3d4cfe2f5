//! Reads an operation up to its operands, and knows the types that may be left out.

use super::line::{Line, Parsed, SQUARE};
use super::literal::Literal;
use super::scope::{Names, Scope};
use crate::listing::TemplateData;
use crate::print::{CASTS, EFFECTS, FLAGS, FLOAT_PREDICATES, INT_OPS, INT_PREDICATES};
use crate::{
    Access, Block, Call, Callee, Cast, Flags, FloatPredicate, Helper, Marker, Math, Op, Owner,
    Scalar, Template, Type, Variable,
};

/// The alignment of an access that states none, until its type is known.
pub const UNSTATED: u64 = 0;

pub struct Operations<'s, 't> {
    pub scope: &'s mut Scope<'t>,
    pub blocks: Names<'t, Block>,
    pub variables: Names<'t, Variable>,
}

pub enum Operation<'t> {
    Constant(Literal<'t>),
    Plain(Op),
    /// A call or an opaque instruction that does not list its results.
    WithoutResults(Op),
}

fn flags(line: &mut Line) -> Flags {
    std::iter::from_fn(|| line.maybe_word(FLAGS)).fold(Flags::NONE, |all, flag| all | flag)
}

fn access(line: &mut Line, usual_align: u64) -> Parsed<Access> {
    Ok(Access {
        align: line.number_after("align")?.unwrap_or(usual_align),
        volatile: line.eat("volatile"),
        ordering: line.number_after("ordering")?.unwrap_or(0),
        owner: match line.eat("own") {
            true => Owner::Derivative,
            false => line.number_after("slot")?.map_or(Owner::Program, Owner::Slot),
        },
        class: line.number_after("class")?,
        layout: None,
    })
}

fn results(line: &mut Line) -> Parsed<Option<Vec<Type>>> {
    (line.peek() == "[").then(|| line.list(SQUARE, Line::ty)).transpose()
}

impl<'t> Operations<'_, 't> {
    pub fn block(&mut self, line: &mut Line<'t>) -> Parsed<Block> {
        self.blocks.read(line, "a block")
    }

    pub fn read(&mut self, line: &mut Line<'t>) -> Parsed<Operation<'t>> {
        let (op, lists_results) = if line.eat("const") {
            return Literal::read(line, self.scope).map(Operation::Constant);
        } else if line.eat("call") {
            let (callee, results) = (self.callee(line)?, results(line)?);
            let unwind = line.eat("unwind").then(|| self.block(line)).transpose()?;
            let call = Call { callee, results: results.clone().unwrap_or_default(), unwind };
            (Op::Call(Box::new(call)), results.is_some())
        } else if line.eat("opaque") {
            let (effect, template) = (line.word("an effect", EFFECTS)?, self.template(line)?);
            let results = results(line)?;
            let is_listed = results.is_some();
            (Op::Opaque { effect, template, results: results.unwrap_or_default() }, is_listed)
        } else {
            (self.plain(line)?, true)
        };
        Ok(if lists_results { Operation::Plain(op) } else { Operation::WithoutResults(op) })
    }

    fn plain(&mut self, line: &mut Line<'t>) -> Parsed<Op> {
        if let Some(op) = line.maybe_word(INT_OPS) {
            return Ok(Op::Int(op, flags(line)));
        }
        if let Some(cast) = line.maybe_word(CASTS) {
            return Ok(Op::Cast(cast, flags(line)));
        }
        if let Some(&math) = line.maybe(|token| Math::ALL.iter().find(|it| it.name() == token)) {
            return Ok(Op::Math(math, flags(line), self.scope.maybe_template(line)?));
        }
        let before = *line;
        Ok(match line.name("an operation")? {
            "result" => Op::Result(line.number()?),
            "phi" => Op::Phi(line.list(SQUARE, |line| self.block(line))?),
            "get" => Op::Get(self.variables.read(line, "a variable")?),
            "set" => Op::Set(self.variables.read(line, "a variable")?),
            "icmp" => Op::IntCompare(line.word("a predicate", INT_PREDICATES)?),
            "fcmp" => {
                let number = |token| FLOAT_PREDICATES.iter().position(|&it| it == token);
                Op::FloatCompare(FloatPredicate(line.take("a predicate", number)? as u8))
            }
            "select" => Op::Select,
            "freeze" => Op::Freeze,
            "byte_swap" => Op::ByteSwap,
            "extract_lane" => Op::ExtractLane,
            "insert_lane" => Op::InsertLane,
            "shuffle" => Op::Shuffle(line.list(SQUARE, Line::number)?),
            "offset" => Op::Offset(flags(line)),
            "stack" => {
                Op::Stack { bytes: line.number()?, align: line.number_after("align")?.unwrap_or(8) }
            }
            "load" => Op::Load(access(line, UNSTATED)?),
            "store" => Op::Store(access(line, UNSTATED)?),
            "copy" => Op::Copy { access: access(line, 1)?, may_overlap: false },
            "move" => Op::Copy { access: access(line, 1)?, may_overlap: true },
            "fill" => Op::Fill(access(line, 1)?),
            "thread_local" => Op::ThreadLocal(self.scope.symbol(line)?),
            _ => return before.fail("an operation"),
        })
    }

    fn template(&mut self, line: &mut Line<'t>) -> Parsed<Template> {
        let given = self.scope.maybe_template(line)?;
        Ok(given.unwrap_or_else(|| self.scope.add_template(TemplateData::default())))
    }

    fn callee(&mut self, line: &mut Line<'t>) -> Parsed<Callee> {
        Ok(if let Some(symbol) = self.scope.maybe_symbol(line)? {
            Callee::Direct(symbol, self.template(line)?)
        } else if let Some(function) = line.maybe_entity("fn") {
            Callee::Derived(function)
        } else if line.eat("indirect") {
            Callee::Indirect(self.template(line)?)
        } else if line.eat("runtime") {
            let helper = |token| Helper::ALL.iter().find(|it| it.name() == token);
            Callee::Runtime(*line.take("a helper", helper)?)
        } else {
            let marker = |token| Marker::ALL.iter().find(|it| it.name() == token);
            Callee::Marker(*line.take("a callee, such as `@f` or a marker", marker)?)
        })
    }
}

/// The operands that have one type, which most operations also give.
pub fn alike(op: &Op) -> std::ops::Range<usize> {
    match op {
        Op::Math(Math::Convert, ..) | Op::Cast(..) => 0..1,
        Op::Math(Math::PowI | Math::LdExp, ..) | Op::ExtractLane | Op::InsertLane => 0..1,
        Op::Int(..) | Op::Math(..) | Op::Phi(_) | Op::Freeze | Op::ByteSwap => 0..usize::MAX,
        Op::IntCompare(_) | Op::FloatCompare(_) | Op::Shuffle(_) => 0..2,
        Op::Select => 1..3,
        _ => 0..0,
    }
}

/// Whether the result has the type of the operands that are [`alike`].
pub fn keeps_type(op: &Op) -> bool {
    let changes = matches!(op, Op::IntCompare(_) | Op::FloatCompare(_) | Op::Shuffle(_))
        || matches!(op, Op::Math(Math::Convert, ..) | Op::Cast(..) | Op::ExtractLane);
    !changes && !alike(op).is_empty()
}

/// The type of an operand that is not among those that are [`alike`], if the operation fixes it.
pub fn operand_type(op: &Op, index: usize, common: Option<Type>) -> Option<Type> {
    match (op, index) {
        (Op::Math(Math::PowI, ..), 1) => Some(Type::I32),
        (Op::Math(Math::LdExp, ..), 1) => Some(common?.with_scalar(Scalar::Int(32))),
        (Op::InsertLane, 1) => Some(common?.lane()),
        (Op::Fill(_), 1) => Some(Type::I8),
        _ => None,
    }
}

/// The type of a result that states none, given that of the operands that are [`alike`].
pub fn usual_result(op: &Op, common: Option<Type>) -> Option<Type> {
    let lanes_of = |ty: Type| common.map(|common| common.with_scalar(ty.scalar));
    match op {
        _ if keeps_type(op) => common,
        Op::Math(..) => lanes_of(if common?.lane() == Type::F64 { Type::F32 } else { Type::F64 }),
        Op::IntCompare(_) | Op::FloatCompare(_) => lanes_of(Type::BOOL),
        Op::Cast(Cast::Bits, _) => match common?.scalar {
            Scalar::Int(32) => lanes_of(Type::F32),
            Scalar::Int(64) => lanes_of(Type::F64),
            _ => Some(common?.as_int()),
        },
        Op::Cast(Cast::Truncate, _) => None,
        Op::Cast(Cast::IntToPointer, _) => lanes_of(Type::POINTER),
        Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _) => lanes_of(Type::F64),
        Op::Cast(..) => lanes_of(Type::I64),
        Op::ExtractLane => Some(common?.lane()),
        Op::Shuffle(mask) => Some(Type { lanes: Some(mask.len() as u16), ..common? }),
        Op::Offset(_) | Op::Stack { .. } | Op::ThreadLocal(_) => Some(Type::POINTER),
        Op::Load(_) => Some(Type::F64),
        Op::Get(_) | Op::Result(_) => None,
        _ => Some(Type::VOID),
    }
}
