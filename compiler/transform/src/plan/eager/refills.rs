//! Proves that an iteration reads only the part of a buffer that it has written itself, as when a vector
//! is cleared and filled again.
//!
//! It walks back from each load with the range that is still to be accounted for. A write at either end
//! shortens the range, and a new allocation settles it. A walk that comes round to a block with the same
//! range has found an invariant of that loop.

use autodiff_analysis::{Instance, Object, Site};
use autodiff_ir::induction::{Frame, negated};
use autodiff_ir::{Affine, Block, IntPredicate, Op, Role, Terminator, Type, Value};

use super::survey::{Survey, site};

/// The walk from one load gives up after so many blocks, or so many ranges at one block.
const MOST_BLOCKS: usize = 400;
const MOST_RANGES: usize = 4;

/// The bytes from one address up to another.
#[derive(Clone, PartialEq)]
struct Range {
    start: Affine,
    end: Affine,
}

impl Range {
    fn is_empty(&self) -> bool {
        self.end.clone().plus(&self.start, -1).constant().is_some_and(|it| it <= 0)
    }

    fn names(&self, value: Value) -> bool {
        [&self.start, &self.end].iter().any(|it| it.0.contains_key(&Some(value)))
    }

    /// Puts sums in the places of values, all at once.
    fn with(&self, replace: impl Fn(Value) -> Option<Affine>) -> Range {
        let [start, end] = [&self.start, &self.end].map(|sum| {
            sum.0.iter().fold(Affine::default(), |sum, (&term, &times)| {
                sum.plus(&term.and_then(&replace).unwrap_or(Affine::term(term, 1)), times)
            })
        });
        Range { start, end }
    }
}

struct Walk<'a> {
    survey: &'a Survey<'a>,
    frame: Frame,
    /// The ranges that are taken to be new where a block starts.
    assumed: Vec<(Block, Range)>,
    blocks_left: usize,
}

impl Survey<'_> {
    /// No instruction outside the loop may read the object later.
    pub(super) fn is_refilled(&self, frame: Frame, object: Object) -> bool {
        let instances = &self.analysis.points_to.instances;
        self.has_no_seeds(object)
            && self.readers[object].iter().all(|&reader: &Site| {
                match instances.instruction(reader).op {
                    _ if reader.instance != Instance::ROOT => false,
                    _ if !self.is_inside(frame.id, reader.value) => true,
                    Op::Load(_) => self.reads_only_new(frame, reader.value) == Some(true),
                    // It moves old floats too, but no load finds those.
                    _ => matches!(instances.role(reader), Some(Role::Reallocate { .. })),
                }
            })
    }

    fn reads_only_new(&self, frame: Frame, load: Value) -> Option<bool> {
        let (function, home) = (self.function, self.homes[load]?);
        let (address, bytes) = (function[load].args[0], function[load].ty.bytes() as i64);
        let new_walk =
            || Walk { survey: self, frame, assumed: Vec::new(), blocks_left: MOST_BLOCKS };
        let from = |start: Affine, more: &Affine| Range {
            end: start.clone().plus(more, 1).plus(&Affine::term(None, bytes), 1),
            start,
        };
        let position = function[home].body.iter().position(|&it| it == load)?;
        if new_walk().is_new(from(self.as_sum(address), &Affine::default()), home, position) {
            return Some(true);
        }
        // Or else all is new that a check of its index lets through.
        let sum = self.as_sum(address);
        for (index, bound) in self.checks_before(frame, home) {
            let Some(&size) = sum.0.get(&Some(index)).filter(|&&it| it > 0) else { continue };
            let start = sum.clone().plus(&Affine::term(Some(index), size), -1);
            let further = self.as_sum(bound).plus(&Affine::term(None, 1), -1).times(size);
            if new_walk().is_new(from(start, &further), home, position) {
                return Some(true);
            }
        }
        // Or else all that the load reads in its own loop is new before that starts.
        let inner = self.loops.innermost(home).filter(|&id| id != frame.id)?;
        let inner = Frame::new(self.graph, self.loops, inner);
        let (first, stride) = self.progression(inner, address)?;
        let (span, step, predicate) = self.span(inner)?;
        if predicate != IntPredicate::NotEqual || stride < 0 || stride % step != 0 {
            return None;
        }
        let further = span.times(stride / step).plus(&Affine::term(None, stride), -1);
        let end = function[inner.preheader].body.len();
        Some(new_walk().is_new(from(first, &further), inner.preheader, end))
    }
}

impl Survey<'_> {
    /// The pairs of which the first is sure to be less than the second, when an iteration gets to a block.
    fn checks_before(&self, frame: Frame, block: Block) -> impl Iterator<Item = (Value, Value)> {
        let above = move |&it: &Block| self.graph.dominator(it).filter(|_| it != frame.header);
        std::iter::successors(Some(block), above).filter_map(|passed| {
            let [from] = self.graph.predecessors[passed][..] else { return None };
            let Terminator::Branch(test, then, otherwise) = self.function[from].end else {
                return None;
            };
            let (&Op::IntCompare(predicate), &[index, bound]) = self.function.parts(test) else {
                return None;
            };
            // A counter that starts from zero meets its bound before it can pass it.
            let counts_up = || {
                let inner = Frame::new(self.graph, self.loops, self.loops.innermost(from)?);
                let is_counter = self.progression(inner, index)? == (Affine::default(), 1);
                Some(
                    is_counter
                        && self.scan(inner).is_invariant(bound)
                        && self.graph.dominates(passed, inner.latch),
                )
            };
            let is_less = match if passed == then { predicate } else { negated(predicate) } {
                IntPredicate::UnsignedLess => true,
                IntPredicate::NotEqual => counts_up() == Some(true),
                _ => false,
            };
            (is_less && then != otherwise && self.function[index].ty == Type::word())
                .then_some((index, bound))
        })
    }
}

impl Walk<'_> {
    /// Whether this iteration has written or allocated the range before a position in a block.
    fn is_new(&mut self, mut range: Range, block: Block, position: usize) -> bool {
        let (survey, function) = (self.survey, self.survey.function);
        let phis = function.phis(block).count();
        for position in (phis..position).rev() {
            let value = function[block].body[position];
            if range.is_empty() {
                return true;
            }
            if range.names(value) {
                return self.is_new_before(value, &range, block, position);
            }
            let args = &function[value].args;
            let length = match function[value].op {
                Op::Store(_) => Affine::term(None, function[args[1]].ty.bytes() as i64),
                Op::Fill(_) | Op::Copy { .. } => survey.as_sum(args[2]),
                _ => continue,
            };
            // Only a write that the reverse sweep undoes takes the adjoint away.
            if survey.analysis.has_effect(site(value)) {
                let start = survey.as_sum(args[0]);
                let end = start.clone().plus(&length, 1);
                if end == range.end {
                    range.end = start;
                } else if start == range.start {
                    range.start = end;
                }
            }
        }
        range.is_empty() || self.is_new_on_entry(range, block)
    }

    /// The same, where the range names the `value` that is computed at the position.
    fn is_new_before(
        &mut self,
        value: Value,
        range: &Range,
        block: Block,
        position: usize,
    ) -> bool {
        let (survey, function) = (self.survey, self.survey.function);
        let is_base =
            [&range.start, &range.end].iter().all(|it| it.0.get(&Some(value)) == Some(&1));
        let mut is_new_with = |source: Value| {
            let range = range.with(|it| (it == value).then(|| survey.as_sum(source)));
            self.is_new(range, block, position)
        };
        match function.parts(value) {
            (Op::Result(0), &[call]) if is_base && function[value].ty.is_pointer() => {
                match survey.analysis.points_to.instances.role(site(call)) {
                    Some(Role::Allocate { .. }) => true,
                    Some(Role::Reallocate { .. }) => is_new_with(function[call].args[0]),
                    _ => false,
                }
            }
            (Op::Select, &[test, a, b]) => {
                let is_least = match function.parts(test) {
                    (Op::IntCompare(IntPredicate::UnsignedLess), sides) => sides == [a, b],
                    (Op::IntCompare(IntPredicate::UnsignedGreater), sides) => sides == [b, a],
                    _ => false,
                };
                let only_lengthens =
                    !range.start.0.contains_key(&Some(value)) && range.end.0[&Some(value)] > 0;
                match is_least && only_lengthens {
                    true => is_new_with(a) || is_new_with(b),
                    false => is_new_with(a) && is_new_with(b),
                }
            }
            _ => false,
        }
    }

    fn is_new_on_entry(&mut self, range: Range, block: Block) -> bool {
        let (survey, function) = (self.survey, self.survey.function);
        let here = || self.assumed.iter().filter(|it| it.0 == block);
        if here().any(|it| it.1 == range) {
            return true;
        }
        if block == self.frame.header || self.blocks_left == 0 || here().count() == MOST_RANGES {
            return false;
        }
        self.blocks_left -= 1;
        let known = self.assumed.len();
        self.assumed.push((block, range.clone()));
        let holds = survey.graph.predecessors[block].iter().all(|&from| {
            let arriving = range.with(|it| {
                let is_phi =
                    survey.homes[it] == Some(block) && matches!(function[it].op, Op::Phi(_));
                is_phi.then(|| function.incoming_from(it, from))?.map(|it| survey.as_sum(it))
            });
            let mut spellings = self.spellings(arriving, from, block).into_iter();
            spellings.any(|range| self.is_new(range, from, function[from].body.len()))
        });
        // What was shown meanwhile may rest on this.
        if !holds {
            self.assumed.truncate(known);
        }
        holds
    }

    /// A range, and what else it is if going from one block to the other shows two numbers to be equal.
    fn spellings(&self, range: Range, from: Block, to: Block) -> Vec<Range> {
        let zero = self.survey.zero_on_edge(from, to).unwrap_or_default();
        let without = |(term, &times): (&Option<Value>, &i64)| {
            let share = range
                .end
                .0
                .get(term)
                .filter(|&it| term.is_some() && it.checked_rem(times) == Some(0))?;
            Some(Range {
                start: range.start.clone(),
                end: range.end.clone().plus(&zero, -(share / times)),
            })
        };
        zero.0.iter().filter_map(without).chain([range.clone()]).collect()
    }
}
