//! Draws statements.

use super::generator::{Generator, is_local_vector, is_vector};
use crate::ast::{
    Buffer, Buffers, Call, Callee, Contents, Counter, Edit, Exit, Expr, Int, Item, Loop, Move,
    Scalar, Statement, Stepping,
};

pub const KINDS: usize = 32;
/// The kinds below this hold no other statement.
const SIMPLE_KINDS: usize = 20;

impl Generator<'_> {
    pub fn statement(&mut self, kind: usize, depth: usize) -> Vec<Statement> {
        if let Some(topic) = self.topic(12) {
            return self.topical_statement(topic);
        }
        vec![match kind {
            0..=2 => {
                let (scalar, value) = (self.scalar_to_write(), self.float(2));
                let keeps = self.random.percent(75);
                Statement::Assign(
                    scalar,
                    if keeps { self.combine(Expr::Scalar(scalar), value) } else { value },
                )
            }
            3..=6 => {
                let buffer = self.buffer_to_write(|_| true);
                let (index, value) = (self.index(buffer), self.float(2));
                let old = Expr::Load(buffer, index.clone());
                let keeps = self.random.percent(50);
                Statement::Store(
                    buffer,
                    index,
                    if keeps { self.combine(old, value) } else { value },
                )
            }
            7 => {
                let buffer = self.buffer_to_write(Buffer::is_slice_of_doubles);
                self.update(buffer)
            }
            8 => {
                let buffer = self.buffer_to_write(is_owned);
                Statement::Renew(buffer, self.contents(buffer))
            }
            9..=13 => self.edit(),
            14 | 15 => return self.enums(),
            16 => return self.structs(),
            17 => Statement::Assign(self.scalar_to_write(), self.fold()),
            18 if self.callees > 0 => self.call(false),
            18 | 19 => self.exit(),
            20 | 21 => {
                let (condition, yes) = (self.condition(), self.block(depth - 1));
                let no = if self.random.percent(50) { self.block(depth - 1) } else { Vec::new() };
                Statement::If(condition, yes, no)
            }
            22 => {
                let buffer = self.buffer_where(is_variable);
                let (contents, mut body) = (self.contents(buffer), self.block(depth - 1));
                let (sum, entry) = (self.scalar_to_write(), Expr::Load(buffer, self.index(buffer)));
                body.push(Statement::Assign(sum, self.formula([Expr::Scalar(sum), entry])));
                Statement::Scoped(buffer, contents, body)
            }
            _ => self.some_loop(|this| {
                let mut body = this.block(depth - 1);
                if this.random.percent(30) {
                    body.insert(this.random.below(body.len() + 1), this.exit());
                }
                body
            }),
        }]
    }

    pub fn block(&mut self, depth: usize) -> Vec<Statement> {
        let kinds = if depth == 0 { SIMPLE_KINDS } else { KINDS };
        let count = self.random.pick(&[1, 1, 2]);
        let statement = |_| {
            let kind = self.random.below(kinds);
            self.statement(kind, depth)
        };
        (0..count).flat_map(statement).collect()
    }

    pub fn some_loop(&mut self, body: impl FnOnce(&mut Self) -> Vec<Statement>) -> Statement {
        let outer = self.counters.last().map(|counter| Int::Counter(*counter));
        let (zero, length) = (Int::Literal(0), Int::Length(Buffer::Input));
        let (from, to) = match (self.random.below(8), outer) {
            (0 | 1, Some(outer)) => (zero, outer),
            (2, Some(outer)) => (outer + Int::Literal(1), length),
            (3, _) => (Int::Literal(1), length),
            (4 | 5, _) => (zero, self.count(5)),
            _ => (zero, length),
        };
        let stepping = match self.random.below(10) {
            0 => Stepping::Down,
            1 => Stepping::ByTwo,
            2 => Stepping::Inclusive,
            3 => Stepping::While(None),
            4 => Stepping::While(Some(self.condition())),
            _ => Stepping::Up,
        };
        let counter = [Counter::I, Counter::J, Counter::K][self.counters.len().min(2)];
        Statement::Loop(Loop { counter, from, to, stepping, body: self.counting(counter, body) })
    }

    pub fn exit(&mut self) -> Statement {
        let exit = if self.counters.is_empty() || self.random.percent(15) {
            Exit::Return(self.result() * self.leaf())
        } else {
            self.random.pick(&[Exit::Break, Exit::Continue, Exit::Continue, Exit::BreakOutermost])
        };
        Statement::ExitIf(self.condition(), exit)
    }

    pub fn update(&mut self, buffer: Buffer) -> Statement {
        self.hiding(&[buffer], |this| {
            let partner = this.random.percent(60).then(|| this.slice());
            let value = this.binding(partner.is_some(), |this| {
                let other = this.float(1);
                this.formula([Expr::Scalar(Scalar::P), other])
            });
            Statement::Update(buffer, partner, value)
        })
    }

    pub fn contents(&mut self, buffer: Buffer) -> Contents {
        let count =
            if self.random.percent(70) { Int::Length(Buffer::Input) } else { self.count(8) };
        match self.random.below(4) {
            0 => Contents::Repeated(self.float(1), count),
            1 if is_vector(buffer) || buffer == Buffer::BoxedSlice => {
                Contents::Copied(self.slice())
            }
            _ => Contents::Collected(self.counting(Counter::K, |this| this.float(1)), count),
        }
    }

    fn edit(&mut self) -> Statement {
        let kind = self.random.below(22);
        let buffer = self.buffer_to_write(|buffer| match kind {
            0..=7 => is_vector(buffer) || buffer == Buffer::Singles,
            8..=14 => buffer.is_slice_of_doubles() || buffer == Buffer::Singles,
            15 | 16 => buffer.is_slice_of_doubles(),
            _ => is_vector(buffer),
        });
        let mut other = || self.hiding(&[buffer], |this| this.buffer_to_write(is_vector));
        let edit = match kind {
            18 => Edit::CloneOf(other()),
            19 | 20 => Edit::Exchange(other()),
            21 => Edit::Take(other()),
            0 | 1 => Edit::Push(self.float(1)),
            2 => Edit::Insert(self.index(buffer), self.float(1)),
            3 => Edit::Resize(self.count(12), self.float(1)),
            4 | 5 => Edit::Pop(self.scalar_to_write()),
            6 => Edit::Remove(self.index(buffer), self.scalar_to_write()),
            7 => Edit::Truncate(self.count(6)),
            8 => Edit::Fill(self.float(1)),
            9 | 10 => Edit::Swap(self.index(buffer), self.index(buffer)),
            11 | 12 => Edit::CopyWithin {
                from: self.index(buffer),
                count: self.count(4),
                to: self.index(buffer),
            },
            13 | 14 if self.random.percent(15) => Edit::Sort,
            13 | 14 => self.random.pick(&[Edit::Reverse, Edit::Reverse, Edit::Rotate]),
            15 | 16 => Edit::CopyFrom(self.hiding(&[buffer], Self::slice)),
            _ => Edit::Extend(self.hiding(&[buffer], Self::slice)),
        };
        Statement::Edit(buffer, edit)
    }

    fn set_item(&mut self) -> Vec<Statement> {
        vec![Statement::SetItem(match self.random.below(4) {
            0 => Item::Count(self.index(Buffer::Input)),
            1 => Item::Double(self.float(1)),
            2 => Item::Pair(self.leaf(), self.leaf()),
            _ => Item::Boxed(self.float(1)),
        })]
    }

    fn enums(&mut self) -> Vec<Statement> {
        let mut block = vec![Statement::If(self.condition(), self.set_item(), self.set_item())];
        self.written.item = true;
        for _ in 0..self.random.below(3) {
            let kind = if self.written.items {
                self.random.pick(&[
                    Move::NextItem,
                    Move::PushItem,
                    Move::PopItem,
                    Move::ReverseItems,
                ])
            } else {
                self.random.pick(&[Move::NextItem, Move::PushItem])
            };
            self.written.items |= matches!(kind, Move::PushItem);
            block.push(Statement::Move(kind));
        }
        block
    }

    fn structs(&mut self) -> Vec<Statement> {
        let (value, index) = (self.float(1), self.index(Buffer::Input));
        let (write, kind) = match self.random.below(5) {
            0 => {
                let field = self.random.pick(&[Buffer::Masses, Buffer::Lows]);
                (Statement::Store(self.writes_buffer(field), index, value), Move::RotateCells)
            }
            1 => (Statement::Store(self.writes_buffer(Buffer::Rows), index, value), Move::SwapRows),
            2 => {
                self.writes_scalar(Scalar::A);
                (Statement::Assign(self.writes_scalar(Scalar::Boxed), value), Move::Rebox)
            }
            _ => {
                let fields = [Scalar::Mass, Scalar::Low, Scalar::High]
                    .map(|field| self.writes_scalar(field));
                (Statement::Assign(self.random.pick(&fields), value), Move::TurnRecord)
            }
        };
        vec![write, Statement::Move(kind)]
    }

    pub fn call(&mut self, is_recursive: bool) -> Statement {
        let callee = if is_recursive {
            Callee::Recursive(self.callees)
        } else {
            let (last, any) = (self.callees - 1, self.random.below(self.callees));
            match self.random.below(5) {
                0 => Callee::Pointer(self.condition(), last, 0),
                1 => Callee::Dynamic(self.condition(), last, self.leaf(), 0),
                _ => Callee::Direct(any),
            }
        };
        let work = self.buffer_to_write(Buffer::is_slice_of_doubles);
        let buffers = self.hiding(&[work], |this| match this.random.below(6) {
            0 => Buffers::Split(work, this.count(4)),
            1 => {
                let other = this.buffer_to_write(Buffer::is_slice_of_doubles);
                Buffers::EitherWork(
                    this.hiding(&[other], Self::slice),
                    this.condition(),
                    work,
                    other,
                )
            }
            _ => Buffers::Apart(this.slice(), work),
        });
        let result = self.writes_scalar(self.scalars[0]);
        Statement::Call(Box::new(Call { result, callee, buffers, argument: self.float(1) }))
    }
}

fn is_owned(buffer: Buffer) -> bool {
    is_vector(buffer) || is_variable(buffer)
}

fn is_variable(buffer: Buffer) -> bool {
    is_local_vector(buffer)
        || matches!(buffer, Buffer::Singles | Buffer::Array | Buffer::BoxedSlice)
}
