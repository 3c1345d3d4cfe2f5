use rayon_core::__tasks::{is_in_task, threads, Slots};

/// How often to halve the work, so that a thread that is done early finds more.
fn halvings<Reducer>() -> u32 {
    // A part of a sum can be reversed as soon as it has run, so many parts keep the tape small.
    let (threads, is_summed) = (threads(), super::sum::adds_floats::<Reducer>());
    let parts = match (threads, is_summed) {
        (1, true) if is_in_task() => 1,
        (1, false) => 1,
        (_, true) => 128 * threads,
        (_, false) => 8 * threads,
    };
    parts.next_power_of_two().trailing_zeros()
}

/// The parts from left to right, which is how their tasks are numbered. A thread is given neighbouring
/// tasks, and so reads little that others do.
struct Row {
    /// At first the part that follows each, and then the task of each.
    links: Slots<usize>,
    parts: Slots<usize>,
}

impl Row {
    #[inline]
    fn new(most: usize) -> Row {
        let row = Row { links: Slots::new(most), parts: Slots::new(most) };
        // SAFETY: there is at least one part.
        unsafe { row.links.put(0, 0) };
        row
    }

    #[inline]
    unsafe fn insert_after(&self, left: usize, part: usize) {
        self.links.put(part, self.links.take(left));
        self.links.put(left, part);
    }

    #[inline]
    unsafe fn number(&self, count: usize) {
        let mut part = 0;
        for task in 0..count {
            let next = self.links.take(part);
            self.links.put(part, task);
            self.parts.put(task, part);
            part = next;
        }
    }
}

/// Halves `whole` as rayon does, but all before any part runs, and the same way each time.
#[inline]
fn in_parts<Part: Send, Joint: Reducer<R>, R: Send>(
    whole: Part,
    levels: u32,
    split: impl Fn(Part) -> (Part, Option<(Part, Joint)>),
    run: impl Fn(Part) -> R + Sync,
) -> R {
    let (parts, joints, mut count) = (Slots::new(1 << levels), Slots::new(1 << levels), 1);
    let row = Row::new(1 << levels);
    // SAFETY: each round at most doubles the parts. Each task takes its own.
    unsafe {
        parts.put(0, whole);
        for _ in 0..levels {
            // A right half gets the next number, and remembers its left half, which keeps the old one.
            for left in 0..count {
                let (half, rest) = split(parts.take(left));
                parts.put(left, half);
                if let Some((right, joint)) = rest {
                    parts.put(count, right);
                    joints.put(count, (joint, left));
                    row.insert_after(left, count);
                    count += 1;
                }
            }
        }
        let (parts, is_summed) = (&parts, super::sum::adds_floats::<Joint>());
        row.number(count);
        let order = &row.parts;
        let task = move |task: usize| run(parts.take(order.take(task)));
        let results = Slots::of_tasks(count, is_summed, task);
        while count > 1 {
            count -= 1;
            let (joint, left) = joints.take(count);
            let (left, right) = (row.links.take(left), row.links.take(count));
            results.put(left, joint.reduce(results.take(left), results.take(right)));
        }
        results.take(0)
    }
}

/// Connects a producer to a consumer.
pub fn bridge_producer_consumer<P, C>(len: usize, producer: P, consumer: C) -> C::Result
where
    P: Producer,
    C: Consumer<P::Item>,
{
    if crate::__autodiff::threads::in_f64().is_none() {
        return plain_bridge_producer_consumer(len, producer, consumer);
    }
    let (least, most) = (producer.min_len().max(1), producer.max_len().max(1));
    let digits = |number: usize| usize::BITS - number.leading_zeros();
    let levels = halvings::<C::Reducer>().max(digits(len / most)).min(digits(len / least));
    let split = move |(len, producer, consumer): (usize, P, C)| {
        let middle = len / 2;
        if middle < least {
            return ((len, producer, consumer), None);
        }
        let (left, right) = producer.split_at(middle);
        let (to_left, to_right, joint) = consumer.split_at(middle);
        ((middle, left, to_left), Some(((len - middle, right, to_right), joint)))
    };
    let run = |(_, producer, consumer): (usize, P, C)| match consumer.full() {
        true => consumer.into_folder().complete(),
        false => producer.fold_with(consumer.into_folder()).complete(),
    };
    in_parts((len, producer, consumer), levels, split, run)
}

/// Connects a producer of unknown length to a consumer.
pub fn bridge_unindexed<P, C>(producer: P, consumer: C) -> C::Result
where
    P: UnindexedProducer,
    C: UnindexedConsumer<P::Item>,
{
    if crate::__autodiff::threads::in_f64().is_none() {
        return plain_bridge_unindexed(producer, consumer);
    }
    let split = |(producer, consumer): (P, C)| match producer.split() {
        (left, Some(right)) => {
            let (joint, to_left) = (consumer.to_reducer(), consumer.split_off_left());
            ((left, to_left), Some(((right, consumer), joint)))
        }
        (whole, None) => ((whole, consumer), None),
    };
    let run = |(producer, consumer): (P, C)| match consumer.full() {
        true => consumer.into_folder().complete(),
        false => producer.fold_with(consumer.into_folder()).complete(),
    };
    in_parts((producer, consumer), halvings::<C::Reducer>(), split, run)
}
