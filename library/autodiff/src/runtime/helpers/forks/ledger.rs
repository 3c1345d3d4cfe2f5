//! Where the twins lie that tasks may share, and which of them the tasks of one lane have touched.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::runtime::push;

/// Adjoints of floats of one width. An address at `end` counts as one of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub width: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn bytes(self) -> usize {
        self.end - self.start
    }

    /// The least that has both.
    #[inline]
    pub fn join(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }

    #[inline]
    fn holds(self, width: usize, anchor: usize) -> bool {
        self.width == width && self.start <= anchor && anchor <= self.end
    }
}

#[derive(Default)]
pub struct Twins {
    /// The end of each span, by its width and its start. No two meet.
    sorted: BTreeMap<(usize, usize), usize>,
    /// Those that were made since the last fork.
    pub new: Vec<Span>,
}

impl Twins {
    /// Sorts in the new ones. Those that meet become one, as does a twin that is used again.
    pub fn sort(&mut self) {
        while let Some(mut span) = self.new.pop() {
            while let Some(other) =
                self.last_from(span.width, span.end).filter(|it| it.end >= span.start)
            {
                self.sorted.remove(&(other.width, other.start));
                span = span.join(other);
            }
            self.sorted.insert((span.width, span.start), span.end);
        }
    }

    fn last_from(&self, width: usize, at: usize) -> Option<Span> {
        let (&(_, start), &end) = self.sorted.range((width, 0)..=(width, at)).next_back()?;
        Some(Span { width, start, end })
    }

    pub fn find(&self, width: usize, anchor: usize) -> Option<Span> {
        self.last_from(width, anchor).filter(|it| it.holds(width, anchor))
    }

    /// Gives them all to another list.
    pub fn hand_to(&mut self, other: &mut Twins) {
        let sorted = core::mem::take(&mut self.sorted).into_iter();
        let all = sorted
            .map(|((width, start), end)| Span { width, start, end })
            .chain(self.new.drain(..));
        all.for_each(|span| push(&mut other.new, span));
    }
}

pub struct Touch {
    pub span: Span,
    /// The part that has been read by the tasks that have ended, and by the one that is running.
    pub read: Option<Span>,
    reading: Option<Span>,
    pub is_written: bool,
    /// From the twin to where the lane adds instead.
    pub shift: usize,
    /// What tasks that were reversed at once have added, for a seed of one.
    pub gains: Vec<u64>,
}

/// A lane's copy of a part of a twin.
pub struct Copy {
    pub twin: Span,
    pub part: Span,
}

/// The part of a twin that one task has read.
pub struct Reach {
    /// The task's position on its lane's tape.
    pub task: usize,
    pub twin: Span,
    pub part: Span,
    /// The position of the lane's copy that it adds to, if not to the twin.
    pub copy: Option<usize>,
}

/// In the order of their spans.
#[derive(Default)]
pub struct Touches {
    pub all: Vec<Touch>,
    /// The two that were last asked for.
    recent: [usize; 2],
    /// The twins that the running task has read.
    reading: Vec<Span>,
}

impl Touches {
    /// The position of the one around `anchor`, or else the position that it would have.
    #[inline]
    pub fn position(&mut self, width: usize, anchor: usize) -> Result<usize, usize> {
        let holds = |at: usize| self.all.get(at).is_some_and(|it| it.span.holds(width, anchor));
        if let Some(&at) = self.recent.iter().find(|&&at| holds(at)) {
            return Ok(at);
        }
        let next = self.all.partition_point(|it| (it.span.width, it.span.end) < (width, anchor));
        if !holds(next) {
            return Err(next);
        }
        self.recent = [next, self.recent[0]];
        Ok(next)
    }

    pub fn insert(&mut self, at: usize, span: Span) {
        let (read, reading, is_written, shift, gains) = Default::default();
        push(&mut self.all, Touch { span, read, reading, is_written, shift, gains });
        self.all[at..].rotate_right(1);
    }

    /// The one for a twin that has been touched.
    pub fn of(&mut self, twin: Span) -> &mut Touch {
        let at = self.position(twin.width, twin.start).expect("the twin was touched");
        &mut self.all[at]
    }

    #[inline]
    pub fn note_read(&mut self, at: usize, start: usize, end: usize) {
        let touch = &mut self.all[at];
        let part = Span { start, end: end.min(touch.span.end), ..touch.span };
        if touch.reading.is_none() {
            push(&mut self.reading, touch.span);
        }
        touch.reading = Some(touch.reading.map_or(part, |it| it.join(part)));
    }

    /// Lists what the running task has read.
    pub fn end_task(&mut self, task: usize, reaches: &mut Vec<Reach>) {
        while let Some(twin) = self.reading.pop() {
            let touch = self.of(twin);
            let part = touch.reading.take().expect("it is listed once");
            touch.read = Some(touch.read.map_or(part, |it| it.join(part)));
            push(reaches, Reach { task, twin, part, copy: None });
        }
    }

    pub fn read(&mut self) -> impl Iterator<Item = &mut Touch> {
        self.all.iter_mut().filter(|it| it.read.is_some())
    }
}
