//! Proves that memory carries nothing from one iteration to the next: each iteration allocates it
//! anew, or overwrites all of it before reading any.

use autodiff_analysis::{Instance, Object, Origin, Site};
use autodiff_ir::induction::{Frame, negated, swapped};
use autodiff_ir::{Affine, Block, IntPredicate, Op, Role, Terminator, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::survey::{Survey, site};

/// One allocation that the thunk makes or adopts.
struct Buffer {
    object: Object,
    /// The instruction that makes it.
    maker: Value,
    bytes: Affine,
}

impl Survey<'_> {
    fn as_sum(&self, value: Value) -> Affine {
        Affine::of(self.function, value)
    }

    fn progression(&self, frame: Frame, value: Value) -> Option<(Affine, i64)> {
        self.scan(frame).progression(self.function, value)
    }

    /// Whether a sum is the address at which a buffer starts. An empty buffer may dangle.
    fn is_start(&self, buffer: &Buffer, address: &Affine) -> bool {
        let [(&Some(value), &1)] = address.0.iter().collect::<Vec<_>>()[..] else { return false };
        let instruction = &self.function[value];
        let is_made = |value: Value| {
            let instruction = &self.function[value];
            value == buffer.maker
                || instruction.op == Op::Result(0) && instruction.args[0] == buffer.maker
        };
        let is_source = |&source: &Value| {
            let sum = self.as_sum(source);
            sum.constant().is_some()
                || sum.0.len() == 1
                    && sum.0.iter().all(|(it, &by)| by == 1 && it.is_some_and(is_made))
        };
        is_made(value)
            || matches!(instruction.op, Op::Phi(_)) && instruction.args.iter().all(is_source)
    }

    /// Whether a loop that ends normally has stored to every byte of a buffer.
    fn overwrites(&self, frame: Frame, buffer: &Buffer) -> Option<bool> {
        let Terminator::Branch(condition, then, _) = self.function[frame.latch].end else {
            return None;
        };
        let (Op::IntCompare(predicate), &[a, b]) = self.function.parts(condition) else {
            return None;
        };
        let predicate = if then == frame.header { *predicate } else { negated(*predicate) };
        let (moving, predicate, bound) = match self.scan(frame).is_invariant(b) {
            true => (a, predicate, b),
            false => (b, swapped(predicate), a),
        };
        let (first, step) = self.progression(frame, moving)?;
        let runs_to_bound = predicate == IntPredicate::NotEqual && step != 0
            || predicate == IntPredicate::UnsignedLess && step == 1;
        if !runs_to_bound || !self.scan(frame).is_invariant(bound) || step.unsigned_abs() > 1 << 16
        {
            return None;
        }
        // The number of iterations, times `step`.
        let span = self.as_sum(bound).plus(&first, -1).plus(&Affine::term(None, step), 1);
        let mut stores: Vec<(i64, i64, i64)> = Vec::new();
        for writer in &self.writers[buffer.object] {
            let (instruction, home) = (&self.function[writer.value], self.homes[writer.value]?);
            if matches!(instruction.op, Op::Store(_))
                && self.loops.innermost(home) == Some(frame.id)
                && self.graph.dominates(home, frame.latch)
                && let Some((mut address, stride)) = self.progression(frame, instruction.args[0])
                && let offset = address.0.remove(&None).unwrap_or(0)
                && self.is_start(buffer, &address)
                && span.times(stride) == buffer.bytes.times(step)
            {
                stores.push((stride, offset, self.function[instruction.args[1]].ty.bytes() as i64));
            }
        }
        // The stores of one iteration must tile one element.
        stores.sort_unstable();
        Some(stores.chunk_by(|a, b| a.0 == b.0).any(|same| {
            let reach = |end: i64, &(_, offset, bytes): &(i64, i64, i64)| {
                if offset <= end { end.max(offset + bytes) } else { end }
            };
            same[0].0 > 0 && same.iter().fold(0, reach) >= same[0].0
        }))
    }

    /// Whether one instruction makes or overwrites a whole buffer.
    fn renews(&self, value: Value, buffer: &Buffer) -> bool {
        let instruction = &self.function[value];
        let bytes = match instruction.op {
            Op::Fill(_) | Op::Copy { .. } => self.as_sum(instruction.args[2]),
            Op::Store(_) => {
                Affine::term(None, self.function[instruction.args[1]].ty.bytes() as i64)
            }
            _ => return value == buffer.maker,
        };
        bytes == buffer.bytes && self.is_start(buffer, &self.as_sum(instruction.args[0]))
    }

    /// Whether going from `block` to `next` means that a buffer is empty.
    fn shows_empty(&self, block: Block, next: Block, buffer: &Buffer) -> bool {
        let Terminator::Branch(condition, then, otherwise) = self.function[block].end else {
            return false;
        };
        let args = &self.function[condition].args;
        let are_equal = match self.function[condition].op {
            Op::IntCompare(IntPredicate::Equal) => next == then,
            Op::IntCompare(IntPredicate::NotEqual) => next == otherwise,
            _ => false,
        };
        are_equal && then != otherwise && self.function[args[0]].ty.is_word_sized() && {
            let zero = self.as_sum(args[0]).plus(&self.as_sum(args[1]), -1);
            let leading = |sum: &Affine| sum.0.values().next_back().copied();
            let ratio =
                leading(&buffer.bytes).zip(leading(&zero)).and_then(|(a, b)| a.checked_div(b));
            ratio.is_some_and(|ratio| zero.times(ratio) == buffer.bytes)
        }
    }

    /// An object as a buffer, if no pointer to one of its allocations outlives the next.
    fn buffer(&self, object: Object) -> Option<Buffer> {
        let points_to = &self.analysis.points_to;
        let origin = points_to.memory.objects[object].origin;
        let (Origin::Heap(made) | Origin::Stack(made) | Origin::Adopted(made)) = origin else {
            return None;
        };
        if made.instance != Instance::ROOT {
            return None;
        }
        let instruction = &self.function[made.value];
        let role = points_to.instances.role(made);
        let is_by_count = role == Some(Role::Allocate { zeroed: true, rust: false });
        let bytes = match instruction.op {
            Op::Stack { bytes, .. } => Affine::term(None, bytes as i64),
            _ if is_by_count => return None,
            _ if let Origin::Adopted(_) = origin => self.as_sum(instruction.args[1]),
            _ => self.as_sum(instruction.args[0]),
        };
        let points_here = |phi: Value| points_to.objects(site(phi)).any(|it| it == object);
        let is_held = || {
            let mut cells = points_to.memory.objects.values().flat_map(|holder| &holder.cells);
            cells.any(|cell| cell.content.objects().any(|it| it == object))
        };
        let mut around = self.loops.around(self.homes[made.value]?);
        let is_carried = around
            .any(|id| self.function.phis(self.loops.all[id].header).any(points_here) || is_held());
        (!is_carried).then_some(Buffer { object, maker: made.value, bytes })
    }

    pub(super) fn is_scratch(
        &self,
        frame: Frame,
        after: &EntitySet<Block>,
        object: Object,
    ) -> bool {
        let Some(buffer) = self.buffer(object) else { return false };
        let (readers, writers) = (&self.readers[object], &self.writers[object]);
        let is_plain = |it: &Site| {
            it.instance == Instance::ROOT && !matches!(self.function[it.value].op, Op::Call(_))
        };
        let is_read_later =
            |it: &Site| !self.is_inside(frame.id, it.value) && self.may_follow(frame, after, *it);
        if !readers.iter().chain(writers).all(is_plain) || readers.iter().any(is_read_later) {
            return false;
        }
        // Nothing undoes a renewal, so the edges that go round loops need no second look.
        let mut is_new_after = SecondaryMap::<Block, bool>::new();
        for &block in &self.loops.all[frame.id].blocks {
            let earlier = |from: &&Block| self.graph.rank(**from) < self.graph.rank(block);
            let mut sources = self.graph.predecessors[block].iter().filter(earlier);
            let mut is_new = block != frame.header
                && sources
                    .all(|&from| is_new_after[from] || self.shows_empty(from, block, &buffer));
            for &value in &self.function[block].body {
                if !is_new && readers.contains(&site(value)) {
                    return false;
                }
                is_new = is_new || self.renews(value, &buffer);
            }
            is_new_after[block] = is_new;
            // The latch of an inner loop stands for its exit, since only that reads this.
            if let Some(id) = self.loops.innermost(block).filter(|&id| id != frame.id && !is_new) {
                let inner = Frame::new(self.graph, self.loops, id);
                is_new_after[block] =
                    inner.latch == block && self.overwrites(inner, &buffer) == Some(true);
            }
        }
        true
    }
}
