//! Proves that an iteration reads only the part of a buffer that it has written itself, as when a vector
//! is cleared and filled again.
//!
//! It walks back from each load with the range that is still to be accounted for. A write at either end
//! shortens the range, and a new allocation settles it. A walk that comes round to a block with the same
//! range has found an invariant of that loop. Failing that, it leaves the loop with all that the range
//! covers in any iteration.

use autodiff_analysis::{Instance, Object, Site};
use autodiff_ir::induction::{Frame, negated};
use autodiff_ir::{Affine, Block, Instruction, IntPredicate, Op, Role, Terminator, Type, Value};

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
    /// Whether memory is new for having been allocated, and not only for having been written.
    counts_allocations: bool,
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
                    Op::Load(_) => self.finds_only_new(frame, reader.value, true) == Some(true),
                    // It moves old floats too, but no load finds those.
                    _ => matches!(instances.role(reader), Some(Role::Reallocate { .. })),
                }
            })
    }

    /// Whether a write goes only to places that its iteration has written before.
    pub(super) fn only_updates(&self, frame: Frame, write: Value) -> bool {
        self.finds_only_new(frame, write, false) == Some(true)
    }

    /// The bytes that a load reads, or that a write changes.
    fn range_of(&self, access: Value) -> Option<Range> {
        let Instruction { op, args, ty, .. } = &self.function[access];
        let length = match op {
            Op::Load(_) => Affine::term(None, ty.bytes() as i64),
            Op::Store(_) => Affine::term(None, self.function[args[1]].ty.bytes() as i64),
            Op::Fill(_) | Op::Copy { .. } => self.as_sum(args[2]),
            _ => return None,
        };
        let start = self.as_sum(args[0]);
        Some(Range { end: start.clone().plus(&length, 1), start })
    }

    fn finds_only_new(
        &self,
        frame: Frame,
        access: Value,
        counts_allocations: bool,
    ) -> Option<bool> {
        let (function, home, range) = (self.function, self.homes[access]?, self.range_of(access)?);
        let is_new = |range: Range, block: Block, position: usize| {
            let (assumed, blocks_left) = (Vec::new(), MOST_BLOCKS);
            Walk { survey: self, frame, counts_allocations, assumed, blocks_left }
                .is_new(range, block, position)
        };
        let position = function[home].body.iter().position(|&it| it == access)?;
        if is_new(range.clone(), home, position) {
            return Some(true);
        }
        // Or else all is new that a check of its index lets through.
        for (index, bound) in self.checks_before(frame, home) {
            let Some(&size) = range.start.0.get(&Some(index)).filter(|&&it| it > 0) else {
                continue;
            };
            let index = Affine::term(Some(index), 1);
            let further = self.as_sum(bound).plus(&Affine::term(None, 1), -1).plus(&index, -1);
            let start = range.start.clone().plus(&index, -size);
            if is_new(Range { start, end: range.end.clone().plus(&further, size) }, home, position)
            {
                return Some(true);
            }
        }
        // Or else all that it touches in its own loop is new before that starts.
        let inner = self.loops.innermost(home).filter(|&id| id != frame.id)?;
        let inner = Frame::new(self.graph, self.loops, inner);
        let end = function[inner.preheader].body.len();
        Some(is_new(self.swept(inner, &range)?, inner.preheader, end))
    }

    /// A range that a loop does not change, and that holds the given one in every iteration.
    fn swept(&self, frame: Frame, range: &Range) -> Option<Range> {
        let furthest = |sum: &Affine, direction: i64| {
            let (first, stride) = self.scan(frame).progression_of(self.function, sum)?;
            if stride.signum() != direction {
                // A long stride might wrap round.
                return (stride.unsigned_abs() <= 1 << 16).then_some(first);
            }
            let (span, step, predicate) = self.span(frame)?;
            (predicate == IntPredicate::NotEqual && stride % step == 0)
                .then(|| first.plus(&span, stride / step).plus(&Affine::term(None, stride), -1))
        };
        Some(Range { start: furthest(&range.start, -1)?, end: furthest(&range.end, 1)? })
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
            // Only a write that the reverse sweep undoes takes the adjoint away.
            if !matches!(function[value].op, Op::Load(_))
                && let Some(Range { start, end }) = survey.range_of(value)
                && survey.analysis.has_effect(site(value))
            {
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
                    Some(Role::Allocate { .. }) => self.counts_allocations,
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
        holds || self.is_new_before_loop(&range, block) == Some(true)
    }

    fn is_new_before_loop(&mut self, range: &Range, header: Block) -> Option<bool> {
        let survey = self.survey;
        let inner = Frame::new(survey.graph, survey.loops, survey.loops.headed_by(header)?);
        let swept = survey.swept(inner, range).filter(|it| it != range)?;
        Some(self.is_new(swept, inner.preheader, survey.function[inner.preheader].body.len()))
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
