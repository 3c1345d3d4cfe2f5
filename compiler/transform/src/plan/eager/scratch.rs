//! Proves that memory carries nothing from one iteration to the next: each iteration allocates it
//! anew, or overwrites all of it before reading any. `refills` and `rewrites` do without the whole.

use autodiff_analysis::{Instance, Object, Origin, Site};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Affine, Block, Op, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::iteration::Iteration;
use super::survey::{Survey, site};

/// One allocation that the thunk makes or adopts.
struct Buffer {
    object: Object,
    /// The instruction that makes it.
    maker: Value,
    bytes: Affine,
}

impl Survey<'_> {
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
        let (span, step, _) = self.span(frame)?;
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
        self.zero_on_edge(block, next).is_some_and(|zero| {
            let leading = |sum: &Affine| sum.0.values().next_back().copied();
            let ratio =
                leading(&buffer.bytes).zip(leading(&zero)).and_then(|(a, b)| a.checked_div(b));
            ratio.is_some_and(|ratio| zero.times(ratio) == buffer.bytes)
        })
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
        iteration: &Iteration,
        after: &EntitySet<Block>,
        object: Object,
    ) -> bool {
        let is_read_later = |it: &Site| {
            (it.instance != Instance::ROOT || !self.is_inside(frame.id, it.value))
                && self.may_follow(frame, after, *it)
        };
        !self.readers[object].iter().any(is_read_later)
            && (self.is_renewed(frame, object)
                || self.is_refilled(frame, object)
                || self.is_rewritten(frame, iteration, object))
    }

    fn is_renewed(&self, frame: Frame, object: Object) -> bool {
        let Some(buffer) = self.buffer(object) else { return false };
        let (readers, writers) = (&self.readers[object], &self.writers[object]);
        let is_plain = |it: &Site| {
            it.instance == Instance::ROOT && !matches!(self.function[it.value].op, Op::Call(_))
        };
        if !readers.iter().chain(writers).all(is_plain) {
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
