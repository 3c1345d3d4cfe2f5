//! Draws the loop nests of numerical code.
//!
//! Each shape is one that reverse mode optimises, and often has a flaw that forbids it: scratch
//! that is overwritten only in part, a sum that is read before it is complete, an early exit.

use super::generator::{Generator, is_local_vector, is_vector};
use crate::ast::Counter::{I, J, K};
use crate::ast::Int::Literal;
use crate::ast::Statement::{Assign, Store};
use crate::ast::{
    Binary, Buffer, Condition, Contents, Counter, Edit, Exit, Expr, Fold, Int, Loop, Reduction,
    Scalar, Slice, Statement, Stepping, Unary,
};

pub const KINDS: usize = 21;
const N: Int = Int::Length(Buffer::Input);
const OUTER: Int = Int::Counter(I);
const INNER: Int = Int::Counter(J);
const SUM: Expr = Expr::Scalar(Scalar::B);
const CARRIED: Expr = Expr::Scalar(Scalar::C);
const PARTIAL: Expr = Expr::Scalar(Scalar::D);

fn x(index: Int) -> Expr {
    Expr::Load(Buffer::Input, index)
}

fn add_to(buffer: Buffer, index: Int, term: Expr) -> Statement {
    Store(buffer, index.clone(), Expr::Load(buffer, index) + term)
}

impl Generator<'_> {
    pub fn kernel(&mut self, kind: usize) -> Vec<Statement> {
        let mut block = match kind {
            0..=5 => self.sum_with_scratch(),
            6 => self.recurrence(),
            7 | 8 => self.sweeps(),
            9 | 10 => self.stencil(),
            11 | 12 => self.matrix(),
            13 => self.extremum(),
            14 => self.gather(),
            15 => self.pairs(),
            16 | 17 => self.reductions(),
            18 => self.lanes(),
            _ => self.layers(),
        };
        if self.written.scalars.contains(&Scalar::B) {
            let finished = match self.random.below(10) {
                0 | 1 => SUM * self.literal(),
                2 => SUM * self.leaf(),
                3 | 4 => self.nonlinear(SUM),
                5 => {
                    SUM * Expr::FromInt(Int::Opaque(self.random.below(2)))
                        + x(Literal(0)) * x(Literal(1))
                }
                _ => return block,
            };
            block.push(Assign(Scalar::B, finished));
        }
        block
    }

    fn over(
        &mut self,
        counter: Counter,
        from: Int,
        to: Int,
        body: impl FnOnce(&mut Self) -> Vec<Statement>,
    ) -> Statement {
        let body = self.counting(counter, |this| {
            let mut body = body(this);
            let flaw = match this.random.below(25) {
                0 => vec![this.exit()],
                1 => this.block(0),
                _ => Vec::new(),
            };
            let at = this.random.below(body.len() + 1);
            body.splice(at..at, flaw);
            body
        });
        let stepping = match self.random.below(20) {
            0 | 1 => Stepping::Down,
            2 => Stepping::While(None),
            3 => Stepping::ByTwo,
            _ => Stepping::Up,
        };
        Statement::Loop(Loop { counter, from, to, stepping, body })
    }

    fn size(&mut self) -> Int {
        if self.random.percent(50) { N } else { self.count(5) }
    }

    /// All of `0..size`, or often a part.
    fn extent(&mut self, size: &Int) -> (Int, Int) {
        let (zero, size) = (Literal(0), size.clone());
        match self.random.below(20) {
            0 => (Literal(1), size),
            1 => (zero, size - Literal(1)),
            2 => (zero, OUTER),
            3 => (OUTER, size),
            4 => (zero, size - OUTER),
            5 => (zero, self.count(5)),
            _ => (zero, size),
        }
    }

    fn accumulate(&mut self, term: Expr) -> Statement {
        let sum = match self.random.below(20) {
            0 => SUM * self.literal() + term,
            1 => term - SUM,
            2 | 3 => SUM - term,
            _ => SUM + term,
        };
        let update = Assign(self.writes_scalar(Scalar::B), sum);
        if self.random.percent(12) {
            Statement::If(self.condition(), vec![update], Vec::new())
        } else {
            update
        }
    }

    fn fill_scratch(&mut self, scratch: Buffer, size: &Int) -> Vec<Statement> {
        let (from, to) = self.extent(size);
        let term = self.counting(J, |this| this.formula([x(OUTER), x(INNER)]));
        let old = Expr::Load(scratch, INNER);
        let (reset, write) = match self.random.below(16) {
            0 | 1 if is_vector(scratch) => {
                (Some(Edit::Truncate(Literal(0))), Statement::Edit(scratch, Edit::Push(term)))
            }
            2 | 3 if scratch.is_slice_of_doubles() => {
                (Some(Edit::Fill(Expr::Literal(0.0))), add_to(scratch, INNER, term))
            }
            4 if scratch.is_slice_of_doubles() => {
                let source = Slice::Part(Buffer::Input, Literal(0), self.extent(size).1);
                (Some(Edit::CopyFrom(source)), Store(scratch, INNER, old * term))
            }
            5 => (None, Store(scratch, INNER, old * self.literal() + term)),
            6 => {
                let neighbour =
                    self.random.pick(&[INNER - Literal(1), (INNER + Literal(1)) % size.clone()]);
                (None, Store(scratch, INNER, Expr::Load(scratch, neighbour) * term))
            }
            7 => {
                let condition = self.counting(J, Self::condition);
                (None, Statement::If(condition, vec![Store(scratch, INNER, term)], Vec::new()))
            }
            8 => (None, Store(scratch, self.counting(J, |this| this.index(scratch)), term)),
            _ => (None, Store(scratch, INNER, term)),
        };
        let reset = reset.map(|edit| Statement::Edit(scratch, edit));
        reset.into_iter().chain([self.over(J, from, to, |_| vec![write])]).collect()
    }

    /// Adds each entry to the later ones, sometimes past those that were filled.
    fn update_scratch(&mut self, scratch: Buffer, size: &Int) -> Statement {
        let ((from, to), later) = (self.extent(size), Int::Counter(K));
        let end = self.random.pick(&[size.clone(), size.clone(), size.clone() + Literal(1), N]);
        self.over(J, from, to, |this| {
            vec![this.over(K, INNER + Literal(1), end, |this| {
                let term = this.formula([Expr::Load(scratch, INNER), x(OUTER)]);
                vec![add_to(scratch, later, term)]
            })]
        })
    }

    fn sum_with_scratch(&mut self) -> Vec<Statement> {
        let (scratch, size, rounds) = (self.buffer_where(|_| true), self.size(), self.size());
        if self.random.percent(20) {
            self.writes_buffer(scratch);
        }
        vec![self.over(I, Literal(0), rounds, |this| {
            let mut body = this.fill_scratch(scratch, &size);
            let is_updated = this.random.percent(25);
            body.extend(is_updated.then(|| this.update_scratch(scratch, &size)));
            let (from, to) = this.extent(&size);
            let reduce = this.over(J, from, to, |this| {
                let (entry, other) =
                    (Expr::Load(scratch, INNER), Expr::Load(scratch, this.index(scratch)));
                let other = this.random.pick(&[other, x(INNER), entry.clone()]);
                vec![Assign(Scalar::D, PARTIAL + this.formula([entry, other]))]
            });
            let start = this.random.percent(90).then_some(Assign(Scalar::D, Expr::Literal(0.0)));
            let term = if this.random.percent(8) {
                this.formula([PARTIAL, SUM])
            } else {
                this.formula([PARTIAL])
            };
            body.extend(start.into_iter().chain([reduce, this.accumulate(term)]));
            if this.random.percent(8) {
                // Reads what the iteration before left.
                body.rotate_left(1);
            }
            if !is_updated && this.random.percent(20) {
                let passes = this.size();
                body = vec![this.over(K, Literal(0), passes, |_| body)];
            }
            if this.random.percent(15) {
                let output = this.hiding(&[scratch], |this| this.buffer_to_write(|_| true));
                body.push(add_to(output, this.index(output), PARTIAL));
            }
            if (is_local_vector(scratch) || scratch == Buffer::Array) && this.random.percent(20) {
                return vec![Statement::Scoped(
                    scratch,
                    Contents::Repeated(Expr::Literal(0.0), N),
                    body,
                )];
            }
            body
        })]
    }

    /// A loop that was unrolled by hand, sometimes with a lane left out.
    fn lanes(&mut self) -> Vec<Statement> {
        let rounds = Int::Opaque(1 + self.random.below(2));
        vec![self.over(I, Literal(0), rounds, |this| {
            let first = usize::from(this.random.percent(20));
            let lane = |lane| {
                let term = this.formula([x(OUTER * Literal(4) + Literal(lane))]);
                Assign(this.writes_scalar(Scalar::B), SUM + term)
            };
            (first..4).map(lane).collect()
        })]
    }

    fn recurrence(&mut self) -> Vec<Statement> {
        let size = self.size();
        vec![self.over(I, Literal(0), size, |this| {
            let term = this.formula([CARRIED, PARTIAL]);
            let mut body = vec![
                Assign(Scalar::C, this.formula([CARRIED, x(OUTER)])),
                Assign(
                    Scalar::D,
                    if this.random.percent(50) {
                        CARRIED
                    } else {
                        this.formula([PARTIAL, CARRIED])
                    },
                ),
                this.accumulate(term),
            ];
            body.swap(this.random.below(3), this.random.below(3));
            body
        })]
    }

    fn load_input(&mut self, buffer: Buffer) -> Statement {
        self.over(I, Literal(0), N, |this| vec![Store(buffer, OUTER, this.formula([x(OUTER)]))])
    }

    fn sweeps(&mut self) -> Vec<Statement> {
        let (buffer, rounds) = (self.buffer_to_write(|_| true), self.count(3));
        let sweep = |this: &mut Self| {
            let neighbour = this.random.pick(&[
                INNER - Literal(1),
                INNER - Literal(1),
                INNER + Literal(1),
                OUTER,
                Literal(0),
            ]);
            let value = this.formula([Expr::Load(buffer, INNER), Expr::Load(buffer, neighbour)]);
            vec![Store(buffer, INNER, value)]
        };
        let from = self.random.pick(&[Literal(1), Literal(1), OUTER, OUTER + Literal(1)]);
        let repeated = self
            .over(I, Literal(0), rounds, |this| vec![this.over(J, from, N - Literal(1), sweep)]);
        vec![self.load_input(buffer), repeated]
    }

    fn stencil(&mut self) -> Vec<Statement> {
        let now = self.writes_buffer(Buffer::V);
        let (next, steps) = (self.random.pick(&[Buffer::U, Buffer::Z]), self.count(4));
        let at = |index| Expr::Load(now, index);
        vec![self.over(I, Literal(0), steps, |this| {
            let (from, to, left, right) = if this.random.percent(75) {
                (Literal(1), N - Literal(1), INNER - Literal(1), INNER + Literal(1))
            } else {
                (Literal(0), N, (INNER + N - Literal(1)) % N, (INNER + Literal(1)) % N)
            };
            let step = this.over(J, from, to, |this| {
                let rate = [this.literal(), x(Literal(0)), at(INNER), Expr::Load(next, INNER)];
                let curvature = at(left) - at(INNER) * Expr::Literal(2.0) + at(right);
                vec![Store(
                    next,
                    INNER,
                    at(INNER) + this.formula([curvature]) * this.random.pick(&rate),
                )]
            });
            let (swap, copy) = (Edit::Exchange(next), Edit::CopyFrom(Slice::Whole(next)));
            let advance =
                this.random.pick(&[swap.clone(), swap.clone(), swap, copy, Edit::CloneOf(next)]);
            let mut body = vec![step, Statement::Edit(now, advance)];
            if this.random.percent(30) {
                let probe = at(this.index(now));
                body.push(this.accumulate(probe));
            }
            body
        })]
    }

    fn matrix(&mut self) -> Vec<Statement> {
        let (output, rows, columns) =
            (self.buffer_to_write(|_| true), self.count(4), self.count(4));
        let index = self.random.pick(&[
            OUTER * columns.clone() + INNER,
            INNER * rows.clone() + OUTER,
            OUTER + INNER,
        ]);
        let matrix = self.random.pick(&[Buffer::Input, Buffer::Input, Buffer::Table]);
        let entry = Expr::Load(matrix, if self.random.percent(50) { index % N } else { index });
        let vector = self.random.pick(&[Buffer::Input, Buffer::Input, Buffer::V, output]);
        vec![self.over(I, Literal(0), rows, |this| {
            let (from, to) = this.extent(&columns);
            match this.random.below(3) {
                0 => vec![this.over(J, from, to, |_| {
                    vec![add_to(output, INNER, entry * Expr::Load(vector, OUTER))]
                })],
                1 => vec![this.over(J, from, to, |_| {
                    vec![add_to(output, OUTER, entry * Expr::Load(vector, INNER))]
                })],
                _ => vec![
                    Assign(Scalar::D, x(OUTER)),
                    this.over(J, from, to, |_| {
                        vec![Assign(Scalar::D, PARTIAL + entry * Expr::Load(vector, INNER))]
                    }),
                    Store(output, OUTER, this.formula([PARTIAL])),
                ],
            }
        })]
    }

    fn extremum(&mut self) -> Vec<Statement> {
        let size = self.size();
        vec![self.over(I, Literal(0), size, |this| {
            let score = this.counting(J, |this| this.formula([x(INNER), x(OUTER)]));
            let best = match this.random.below(3) {
                0 => Statement::If(
                    score.clone().less_than(PARTIAL),
                    vec![Assign(Scalar::D, score.clone())],
                    Vec::new(),
                ),
                1 => Assign(Scalar::D, PARTIAL.with(Binary::Min, score.clone())),
                _ => Assign(Scalar::D, PARTIAL.with(Binary::Max, score.clone())),
            };
            let mut body = vec![
                Assign(Scalar::D, this.literal()),
                this.over(J, Literal(0), N, |_| vec![best]),
            ];
            if this.random.percent(50) {
                body.push(this.over(J, Literal(0), N, |this| {
                    vec![this.accumulate((score - PARTIAL).apply(Unary::Exp))]
                }));
            }
            body.push(this.accumulate(PARTIAL));
            body
        })]
    }

    fn gather(&mut self) -> Vec<Statement> {
        let (buffer, size) = (self.buffer_where(|_| true), self.size());
        let listed = || Int::Listed(Box::new(OUTER));
        vec![self.over(I, Literal(0), size, |this| {
            let term = this.formula([x(listed()), x(OUTER)]);
            let scatter = if this.random.percent(60) {
                add_to(buffer, listed(), term)
            } else {
                Store(buffer, listed(), term)
            };
            let entry = Expr::Load(buffer, this.random.pick(&[OUTER, listed()]));
            let term = this.formula([entry, x(listed())]);
            vec![scatter, this.accumulate(term)]
        })]
    }

    /// An inner reduction in each iteration, which may be able to run beside the next one's.
    fn reductions(&mut self) -> Vec<Statement> {
        let (element, partner) = (Expr::Scalar(Scalar::P), Expr::Scalar(Scalar::Q));
        let size = self.random.pick(&[N, N, N * Literal(2)]);
        vec![self.over(I, Literal(0), size.clone(), |this| {
            let own = if matches!(size, Int::Length(_)) { x(OUTER) } else { Expr::FromInt(OUTER) };
            let before = this.random.pick(&[Expr::Literal(0.5), CARRIED, CARRIED, PARTIAL, SUM]);
            let over = match this.random.below(8) {
                0 => Slice::Part(Buffer::Input, Literal(0), OUTER % N),
                1 => Slice::Whole(Buffer::V),
                _ => Slice::Whole(Buffer::Input),
            };
            let is_zipped = this.random.percent(40);
            let weight = if is_zipped { partner } else { this.literal() };
            let fold = Fold {
                over,
                partner: is_zipped.then_some(Slice::Whole(Buffer::Input)),
                is_reversed: this.random.percent(20),
                filter: None,
                term: this.formula([element * weight, CARRIED]),
                reduction: this.random.pick(&[Reduction::Sum, Reduction::Horner, Reduction::Max]),
            };
            let term = this.formula([PARTIAL, CARRIED]);
            vec![
                Assign(Scalar::C, own * Expr::Literal(0.25) + before * Expr::Literal(0.5)),
                Assign(Scalar::D, Expr::Fold(Box::new(fold))),
                this.accumulate(term),
            ]
        })]
    }

    /// Makes each round's vector from the last one's, and sometimes writes to either afterwards.
    fn layers(&mut self) -> Vec<Statement> {
        let (old, new) = (self.writes_buffer(Buffer::V), Buffer::U);
        let rounds = self.count(4);
        vec![self.over(I, Literal(0), rounds, |this| {
            let (element, partner) = (Expr::Scalar(Scalar::P), Expr::Scalar(Scalar::Q));
            let response = Expr::Fold(Box::new(Fold {
                over: Slice::Whole(old),
                partner: Some(Slice::Whole(Buffer::Input)),
                is_reversed: false,
                filter: None,
                term: this.nonlinear(element * (partner + x(Int::Counter(K)))),
                reduction: Reduction::Sum,
            }));
            let entry = response.apply(Unary::Sin);
            let mut body = vec![Statement::Renew(new, Contents::Collected(entry, N))];
            let (edited, term) = (this.random.pick(&[old, new]), this.formula([x(Literal(0))]));
            body.extend(match this.random.below(8) {
                0 | 1 => Some(add_to(edited, Literal(0), term)),
                2 => Some(Statement::Edit(edited, Edit::Push(term))),
                3 => Some(Statement::Edit(edited, Edit::Reverse)),
                _ => None,
            });
            let advance = this.random.pick(&[Edit::Exchange(new), Edit::CloneOf(new)]);
            body.push(Statement::Edit(old, advance));
            body.push(this.accumulate(Expr::Load(old, Literal(0))));
            body
        })]
    }

    fn pairs(&mut self) -> Vec<Statement> {
        let (from, to) =
            self.random.pick(&[(OUTER + Literal(1), N), (Literal(0), OUTER), (Literal(0), N)]);
        let pair = |this: &mut Self| {
            let distance = (PARTIAL * PARTIAL).apply(Unary::Sqrt);
            let cutoff = this.random.pick(&[
                Expr::Literal(0.875).less_than(distance.clone()),
                distance.clone().less_than(Expr::Literal(0.25)),
                Condition::Below(INNER, OUTER + Literal(1)),
            ]);
            let force = this.formula([distance]);
            let mut body = vec![
                Assign(Scalar::D, x(OUTER) - x(INNER)),
                Statement::ExitIf(cutoff, Exit::Continue),
            ];
            if this.random.percent(40) {
                let forces = this.buffer_to_write(|_| true);
                body.extend([
                    add_to(forces, OUTER, force.clone()),
                    add_to(forces, INNER, force.apply(Unary::Neg)),
                ]);
            } else {
                body.push(this.accumulate(force));
            }
            body
        };
        vec![self.over(I, Literal(0), N, |this| vec![this.over(J, from, to, pair)])]
    }
}
