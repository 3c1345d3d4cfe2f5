//! Draws what programs do besides arithmetic.
//!
//! A program has at most two topics. Each adds a piece, and now and then takes the place of a
//! statement or an operand anywhere else, so that it meets all the other ingredients.

use super::generator::{Generator, Topic, is_local_vector, is_vector};
use crate::ast::{
    Attempt, Binary, Buffer, CAPACITY, Carrier, Condition, Consumer, Contents, Counter, Edit, Expr,
    Handover, Int, Item, Loop, Modes, Move, Narrow, Route, Scalar, State, Statement, Stepping,
    Tagging, Text, Unary, Width,
};
use crate::random::Random;

/// What is slow to build is rare.
pub fn draw(random: &mut Random, modes: Modes) -> Vec<Topic> {
    let is_nested = matches!(modes, Modes::Second(_));
    let count = random.pick(&[0, 0, 0, 0, 1, 1, 1, 1, 1, 2]);
    let mut topics: Vec<_> = (0..count)
        .map(|_| match random.below(20) {
            0..=3 => Topic::Texts,
            4..=6 => Topic::Growth,
            7 | 8 => Topic::Moves,
            9 | 10 => Topic::NarrowIntegers,
            11..=13 => Topic::Kinks,
            14..=16 => Topic::Signs,
            17 | 18 => Topic::Rules,
            _ => Topic::Checkpoints,
        })
        .collect();
    if is_nested && topics.is_empty() && random.percent(70) {
        topics.push(random.pick(&[
            Topic::Kinks,
            Topic::Signs,
            Topic::Signs,
            Topic::Rules,
            Topic::Rules,
        ]));
    }
    // A step may not read what a function with a rule changes later.
    if topics.contains(&Topic::Checkpoints) {
        topics.retain(|topic| *topic != Topic::Rules);
    }
    topics
}

const NARROW: [Narrow; 3] = [Narrow::U8, Narrow::U16, Narrow::I16];

impl Generator<'_> {
    pub fn topic(&mut self, chance: usize) -> Option<Topic> {
        (!self.topics.is_empty() && self.random.percent(chance))
            .then(|| self.random.pick(self.topics))
    }

    pub fn topical_piece(&mut self, topic: Topic) -> Vec<Statement> {
        let looping = match topic {
            Topic::Growth => return self.growth(),
            Topic::Moves => return vec![self.handover()],
            Topic::Checkpoints => return self.checkpoint(),
            Topic::Texts | Topic::Kinks | Topic::Signs => 85,
            Topic::NarrowIntegers | Topic::Rules => 25,
        };
        if self.random.percent(looping) {
            vec![self.some_loop(|this| this.topical_statement(topic))]
        } else {
            self.topical_statement(topic)
        }
    }

    pub fn topical_statement(&mut self, topic: Topic) -> Vec<Statement> {
        match (topic, self.random.below(6)) {
            (Topic::Texts, 0) => {
                let buffer = self.buffer_to_write(is_vector);
                let success = self.contents(buffer);
                let renewal = Statement::Renew(buffer, Contents::Attempted(self.attempt(success)));
                vec![renewal, self.gather_from(buffer)]
            }
            (Topic::Texts, 1 | 2) => self.items_or_texts(),
            (Topic::Growth, _) => vec![self.resizing()],
            (Topic::NarrowIntegers, 0..=4) => self.beside_integers(),
            (Topic::Rules, 0) => {
                let buffer = self.buffer_to_write(Buffer::is_slice_of_doubles);
                vec![self.store_input(buffer), Statement::Edit(buffer, Edit::Ruled)]
            }
            (Topic::Rules, 1 | 2) => {
                let (state, mut block) = self.state(None);
                block.push(Statement::Ruled(state));
                block
            }
            _ => {
                let operand = self.float(1);
                let term = self.topical_float(topic, operand);
                vec![self.gather_term(term)]
            }
        }
    }

    pub fn topical_float(&mut self, topic: Topic, operand: Expr) -> Expr {
        let carried = |carrier, operand| Expr::Carried(carrier, Box::new(operand));
        match topic {
            Topic::Texts if self.random.percent(25) => {
                carried(self.random.pick(&[Carrier::Logged, Carrier::Cached]), operand)
            }
            Topic::Texts => Expr::Parsed(self.attempt(operand)),
            Topic::NarrowIntegers => {
                let width = self.random.pick(&[Width::Single, Width::Double]);
                Expr::In(width, Box::new(carried(Carrier::Flagged, operand)))
            }
            Topic::Kinks | Topic::Signs => {
                let kink = if topic == Topic::Kinks { self.kink() } else { self.sign() };
                match self.random.below(8) {
                    0 => Expr::In(Width::Single, Box::new(kink)),
                    1..=3 => kink * operand,
                    _ => kink,
                }
            }
            Topic::Rules => Expr::Ruled(Box::new(operand)),
            Topic::Growth | Topic::Moves | Topic::Checkpoints => operand,
        }
    }

    /// Lets the result depend on `term`, each time that it is computed.
    fn gather_term(&mut self, term: Expr) -> Statement {
        let sum = self.scalar_to_write();
        let mixed = Expr::Scalar(sum) * self.literal() + term;
        Statement::Assign(sum, if self.random.percent(25) { self.nonlinear(mixed) } else { mixed })
    }

    fn gather_from(&mut self, buffer: Buffer) -> Statement {
        let (entry, other) = (Expr::Load(buffer, self.index(buffer)), self.input());
        let term = self.formula([entry, other]);
        self.gather_term(term)
    }

    fn input(&mut self) -> Expr {
        Expr::Load(Buffer::Input, self.index(Buffer::Input))
    }

    fn store_input(&mut self, buffer: Buffer) -> Statement {
        let (index, input) = (self.index(buffer), self.input());
        Statement::Store(buffer, index, self.formula([input]))
    }

    /// Success and failure often take turns.
    fn attempt<T>(&mut self, success: T) -> Box<Attempt<T>> {
        let test = match self.counters.last() {
            Some(&counter) if self.random.percent(60) => Condition::Differs(
                Int::Counter(counter) % Int::Literal(2 + self.random.below(2)),
                Int::Literal(self.random.below(2)),
            ),
            _ => self.condition(),
        };
        let failure = match self.random.below(7) {
            0 | 1 => Text::Literal(self.random.pick(&[0.375, -1.5, 2.0])),
            2 | 3 => Text::Number(self.index(Buffer::Input)),
            4 => Text::Shown(Box::new(self.leaf())),
            _ => Text::Message(self.index(Buffer::Input)),
        };
        let route =
            self.random.pick(&[Route::Direct, Route::Closure, Route::Apart, Route::Optional]);
        Box::new(Attempt { test, success, failure, route })
    }

    fn items_or_texts(&mut self) -> Vec<Statement> {
        let success = match self.random.below(4) {
            0 => Item::Double(self.float(1)),
            1 => Item::Boxed(self.leaf()),
            _ => Item::List(self.slice()),
        };
        let mut block = vec![Statement::SetItem(Item::Attempted(self.attempt(success)))];
        block.extend(self.random.percent(20).then_some(Statement::Move(Move::NextItem)));
        if self.random.percent(50) {
            block.push(self.gather_term(Expr::ItemWeight));
        } else {
            self.written.items = true;
            block.push(Statement::Move(Move::PushItem));
            block.extend(self.random.percent(50).then_some(Statement::Move(Move::GrowItems)));
        }
        block
    }

    fn resizing(&mut self) -> Statement {
        let buffer = self.buffer_to_write(is_vector);
        let edit = match self.random.below(10) {
            0 => Edit::Reserve(self.count(20)),
            1..=3 => Edit::ShrinkToFit,
            4 => Edit::Retain(self.random.pick(&[0.0625, 0.875])),
            5 => Edit::DropFront(self.count(3)),
            6 => Edit::Truncate(self.count(6)),
            7 => Edit::Extend(self.hiding(&[buffer], Self::slice)),
            _ => return Statement::Renew(buffer, Contents::Reserved(self.slice(), self.count(20))),
        };
        Statement::Edit(buffer, edit)
    }

    /// A vector outgrows its allocation, and another may then get the place that it left.
    fn growth(&mut self) -> Vec<Statement> {
        let in_store = self.buffers.contains(&Buffer::History) && self.random.percent(70);
        let growing =
            self.buffer_to_write(|it| if in_store { it == Buffer::History } else { is_vector(it) });
        let mut block = vec![self.some_loop(|this| {
            let input = this.input();
            let push = Statement::Edit(growing, Edit::Push(this.formula([input])));
            let pushes = vec![push; 1 + this.random.below(2)];
            pushes.into_iter().chain(this.random.percent(25).then(|| this.resizing())).collect()
        })];
        block.extend(self.random.percent(40).then(|| self.resizing()));
        if self.random.percent(70) {
            let fits = |it| if in_store { it == Buffer::Spare } else { is_vector(it) };
            let other = self.hiding(&[growing], |this| this.buffer_to_write(fits));
            let sizes = [Int::Opaque(CAPACITY), Int::Literal(CAPACITY), Int::Length(Buffer::Input)];
            let value = if self.random.percent(75) { self.literal() } else { self.leaf() };
            block
                .push(Statement::Renew(other, Contents::Repeated(value, self.random.pick(&sizes))));
        }
        block
    }

    fn handover(&mut self) -> Statement {
        let is_constant = self.random.percent(65);
        let fill = self.counting(Counter::K, |this| {
            let ramp =
                Expr::FromInt(Int::Counter(Counter::K) + this.count(3)) * Expr::Literal(0.125);
            if is_constant { ramp } else { ramp * this.leaf() }
        });
        self.buffers.push(Buffer::Taps);
        let mut body = vec![self.some_loop(|this| vec![this.gather_from(Buffer::Taps)])];
        if self.random.percent(25) {
            body.extend(self.block(0));
        }
        self.buffers.pop();
        self.written.buffers.retain(|buffer| *buffer != Buffer::Taps);
        let factor = if self.random.percent(75) { self.literal() } else { self.leaf() };
        let update = Expr::Scalar(Scalar::P) * (Expr::Scalar(Scalar::P) + factor);
        let (inlined, deep) = (Consumer::Inlined, Consumer::Recursive);
        let consumer =
            self.random.pick(&[inlined, Consumer::Apart, Consumer::Boxed, deep, deep, deep]);
        let result = self.writes_scalar(self.scalars[0]);
        Statement::Handover(Box::new(Handover { fill, body, consumer, update, result }))
    }

    fn beside_integers(&mut self) -> Vec<Statement> {
        let buffer = self.random.pick(&[Buffer::V, Buffer::V, Buffer::Singles]);
        let buffer = if self.random.percent(30) {
            self.buffer_to_write(Buffer::is_slice_of_doubles)
        } else {
            self.writes_buffer(buffer)
        };
        let narrow = self.random.pick(&NARROW);
        let edit = if self.random.percent(50) {
            Edit::Packet { header: self.random.pick(&[0, 0, 1, 2, 4]), checksum: narrow }
        } else {
            let (is_from_bits, uses_std_sort) = (self.random.percent(75), self.random.percent(10));
            Edit::SortByTag(Tagging { narrow, is_from_bits, uses_std_sort })
        };
        vec![self.store_input(buffer), Statement::Edit(buffer, edit)]
    }

    /// Is often zero where inputs are special.
    fn near_input(&mut self) -> Expr {
        let input = self.input();
        match self.random.below(8) {
            0 => input - self.leaf(),
            1 => input * self.leaf(),
            2 => input * self.literal(),
            _ => input,
        }
    }

    fn kink(&mut self) -> Expr {
        use Unary::{Asinh, LoneAbs, Rejoin, Sigmoid, SoftSign, Softplus};
        if self.random.percent(15) {
            return self.input().with(Binary::LogAddExp, self.leaf());
        }
        let operation = self.random.pick(&[Asinh, LoneAbs, Rejoin, Sigmoid, SoftSign, Softplus]);
        self.near_input().apply(operation)
    }

    fn sign(&mut self) -> Expr {
        let (operand, zero) = (self.near_input(), Expr::Literal(0.0));
        let negated = operand.clone().apply(Unary::Neg);
        let (test, yes, no) = match self.random.below(16) {
            0..=2 => return (operand.clone() * operand).apply(Unary::Flip),
            3 => return (operand * self.leaf()).apply(Unary::Flip),
            4..=8 => {
                let (subject, key) = (Box::new(self.input()), self.random.pick(&[0.0, 1.0]));
                let mut arm = || Box::new(self.formula([Expr::Scalar(Scalar::P)]));
                return Expr::Keyed { subject, key, equal: arm(), other: arm() };
            }
            9 => (operand.clone().less_than(zero), negated, operand),
            10 => (zero.clone().less_than(operand.clone()), operand, zero),
            11 => (zero.less_than(operand.clone()), operand, negated),
            _ => (Condition::HasSignBit(Box::new(operand.clone())), negated, operand),
        };
        Expr::Select(test, Box::new(yes), Box::new(no))
    }

    /// A state, and the statements that make its scalars active.
    fn state(&mut self, list: Option<Buffer>) -> (State, Vec<Statement>) {
        let value = self.writes_scalar(self.scalars[0]);
        let other = if value == Scalar::C { Scalar::D } else { Scalar::C };
        let skipped = self.random.percent(50).then(|| self.writes_scalar(other));
        let activate = |scalar| {
            Statement::Assign(scalar, Expr::Scalar(scalar) * self.literal() + self.input())
        };
        (State { value, list, skipped }, skipped.into_iter().chain([value]).map(activate).collect())
    }

    fn checkpoint(&mut self) -> Vec<Statement> {
        let list = self.random.percent(40).then(|| self.buffer_to_write(is_local_vector));
        let (state, mut block) = self.state(list);
        let body = self.counting(Counter::I, |this| {
            let value = Expr::Scalar(state.value);
            let rate = state.skipped.map_or_else(|| this.input(), Expr::Scalar);
            let mut body = Vec::new();
            let term = match list {
                Some(list) => {
                    let is_whole = this.random.percent(50);
                    body.push(if is_whole { this.update(list) } else { this.store_input(list) });
                    Expr::Load(list, this.index(list))
                }
                None => this.float(1),
            };
            body.push(Statement::Assign(state.value, this.formula([value, rate, term])));
            body
        });
        let stepping = Stepping::Checkpoint { state, snapshots: 1 + self.random.below(3) };
        let (from, to) = (Int::Literal(0), self.count(5));
        block.push(Statement::Loop(Loop { counter: Counter::I, from, to, stepping, body }));
        block
    }
}
