//! Proves that every iteration writes the same places of a buffer, and does so before it reads any.
//!
//! Then it need not be known which places those are. What an iteration reads it has written itself, or
//! else no iteration ever does. The second kind is constant if nothing outside the loop stores an active
//! float. A write may follow a read if it only updates what the iteration has written. If an inner loop
//! holds all the accesses, its iterations are the ones that count.
//!
//! A value is *uneven* if it may differ from one iteration to the next, and a block if it may run more
//! often in one. Both sets only grow.

use std::collections::BTreeSet;

use autodiff_analysis::{Instance, Object, Site, Source, Touch};
use autodiff_ir::flow::{Graph, Loop, closure};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Op, Role, Value};
use cranelift_entity::EntitySet;

use super::iteration::Iteration;
use super::survey::{Survey, site};

#[derive(Default)]
struct Uneven {
    values: EntitySet<Value>,
    blocks: EntitySet<Block>,
}

impl Survey<'_> {
    /// No instruction outside the loop may read the object later.
    pub(super) fn is_rewritten(&self, frame: Frame, iteration: &Iteration, object: Object) -> bool {
        let (inside, outside): (Vec<Site>, Vec<Site>) =
            self.writers[object].iter().partition(|&&it| self.runs_in(frame, iteration, it));
        let is_plain = |it: &Site| {
            it.instance == Instance::ROOT
                && matches!(
                    self.function[it.value].op,
                    Op::Store(_) | Op::Fill(_) | Op::Copy { .. }
                )
        };
        if !self.has_no_seeds(object)
            || inside.is_empty()
            || !inside.iter().all(is_plain)
            || outside.iter().any(|&it| self.may_store_floats(it))
        {
            return false;
        }
        let callers = |it: Site| self.analysis.instance(it.instance).callers.iter().copied();
        let readers = closure(self.readers[object].iter().copied(), callers).into_iter();
        let readers = readers.filter(|it| it.instance == Instance::ROOT).map(|it| it.value);
        let readers = BTreeSet::from_iter(readers.filter(|&it| self.is_inside(frame.id, it)));
        let writers = Vec::from_iter(inside.iter().map(|it| it.value));
        let holds_all =
            |&id: &Loop| readers.iter().chain(&writers).all(|&it| self.is_inside(id, it));
        let inner = self.homes[writers[0]].and_then(|it| self.loops.around(it).find(holds_all));
        let inner = Frame::new(self.graph, self.loops, inner.unwrap_or(frame.id));

        let is_late = self.follows(inner, &readers);
        self.uneven(frame, inner, iteration).is_some_and(|uneven| {
            writers.iter().all(|&writer| {
                let args = &self.function[writer].args;
                let mut place = args[..1].iter().chain(args.get(2));
                let is_even = self.homes[writer].is_some_and(|it| !uneven.blocks.contains(it))
                    && place.all(|&it| !uneven.values.contains(it));
                is_even && !is_late(writer) || self.only_updates(inner, writer)
            })
        })
    }

    fn may_store_floats(&self, writer: Site) -> bool {
        match self.analysis.points_to.instances.touch(writer) {
            Some(Touch::Write { source: Source::Constants, .. }) => false,
            Some(Touch::Write { source: Source::Value(it), .. }) => {
                self.analysis.form(writer.with(it)).is_some()
            }
            Some(Touch::Write { source: Source::Memory(_), .. }) => {
                self.analysis.source(writer).is_some()
            }
            // Growing a vector only moves what others have stored.
            None => false,
            _ => true,
        }
    }

    /// The blocks that an iteration may go on to.
    fn onward(&self, frame: Frame, block: Block) -> impl Iterator<Item = Block> {
        self.graph.successors[block].iter().copied().filter(move |_| block != frame.latch)
    }

    /// Tells whether an iteration may run one of the `readers`, and then a given instruction.
    fn follows(&self, frame: Frame, readers: &BTreeSet<Value>) -> impl Fn(Value) -> bool {
        let homes = readers.iter().filter_map(|&it| self.homes[it]);
        let next = homes.flat_map(|it| self.onward(frame, it));
        let later = closure(next, |it| self.onward(frame, it));
        move |value| {
            self.homes[value].is_none_or(|home| {
                let mut before = self.function[home].body.iter().take_while(|&&it| it != value);
                later.contains(&home)
                    || readers.contains(&value)
                    || before.any(|it| readers.contains(it))
            })
        }
    }

    /// Compares all the iterations of `frame` that `outer` runs. Gives nothing if code that the engine does
    /// not follow may change memory meanwhile.
    fn uneven(&self, outer: Frame, frame: Frame, iteration: &Iteration) -> Option<Uneven> {
        let (function, points_to) = (self.function, &self.analysis.points_to);
        let instances = &points_to.instances;
        let is_unseen = |&it: &Site| {
            points_to.exposed.contains_key(&it)
                || instances.instruction(it).op.is_atomic()
                || matches!(instances.role(it), Some(Role::Outside | Role::Waiting))
        };
        if iteration.sites.iter().any(is_unseen) {
            return None;
        }
        let writes = Vec::from_iter(iteration.sites.iter().filter_map(|&it| instances.written(it)));
        let may_change = |load: Value| {
            let (pointer, bytes) = (site(function[load].args[0]), function[load].ty.bytes());
            writes.iter().any(|&write| points_to.may_change((pointer, bytes), write))
        };
        let blocks = &self.loops.all[frame.id].blocks;
        let is_source = |&value: &Value| match function[value].op {
            Op::Load(access) => !access.is_plain() || may_change(value),
            Op::Phi(_) => {
                self.homes[value] == Some(frame.header) || !self.is_inside(frame.id, value)
            }
            ref op => op.has_effect(),
        };
        let backward = Graph::new(frame.latch, |block| match block == frame.header {
            true => Default::default(),
            false => self.graph.predecessors[block].iter().copied().collect(),
        });

        let (mut uneven, mut decided) = (Uneven::default(), EntitySet::new());
        let all = function.instructions(&self.loops.all[outer.id].blocks);
        let mut pending = Vec::from_iter(all.filter(is_source));
        while !pending.is_empty() {
            while let Some(value) = pending.pop() {
                if self.is_inside(outer.id, value) && uneven.values.insert(value) {
                    pending.extend(&self.users[value]);
                }
            }
            for &block in blocks.iter().filter(|&&it| it != frame.latch) {
                let is_uneven =
                    function[block].end.args().iter().any(|&it| uneven.values.contains(it));
                if is_uneven && self.graph.successors[block].len() > 1 && decided.insert(block) {
                    // The branch decides all that runs until its ways meet again.
                    let meeting = backward.dominator(block)?;
                    let onward = |from| self.onward(frame, from).filter(move |&it| it != meeting);
                    for decided in closure(onward(block), onward) {
                        uneven.blocks.insert(decided);
                        pending.extend(&function[decided].body);
                    }
                    pending.extend(function.phis(meeting));
                }
            }
        }
        Some(uneven)
    }
}
