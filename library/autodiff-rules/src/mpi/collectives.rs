//! The calls in which all ranks of a communicator take part.

use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::iter::{once, repeat_n};
use core::ptr::{null, null_mut};

use autodiff::exchange::{Arrived, Exchange, Leaving, Meeting, Piece, Port, exchange};

use super::abi::{BYTE, DOUBLE, Handle, IN_PLACE, SUM};
use super::datatypes::{Buffer, Element, Layout, floats_in, values};
use super::ledger::Post;
use super::library::{joins_two_groups, rank_and_size};
use super::patterns::{Form, Lengths, Pattern};
use super::reductions::{Reduction, slopes_of_extremes, slopes_of_products, weigh};
use super::route::{DISGUISED, Line, Outcome, Refusal, Route, TOO_LONG, succeeded};
use super::unseen::unseen;

const TWO_GROUPS: Refusal = Refusal(
    "it may pass floats between the groups of an intercommunicator",
    "merge the groups with `MPI_Intercomm_merge`",
);

const NO_RULE: Refusal = Refusal(
    "it reduces active floats by an operation that has no rule",
    "use a sum, a minimum, a maximum or a real product, or gather the floats and reduce them yourself",
);

/// How a buffer is divided, in elements of its datatype.
#[derive(Clone, Copy)]
pub enum Blocks {
    One(c_int),
    /// One block, of this rank's entry in a list.
    Own(*const c_int),
    /// That many for each rank.
    Each(c_int),
    /// Without starts, each follows the one before.
    Listed {
        counts: *const c_int,
        starts: *const c_int,
    },
}

/// What a call sends, or what it receives.
#[derive(Clone, Copy)]
pub struct Side {
    pub buffer: Buffer,
    pub blocks: Blocks,
}

#[derive(Clone, Copy)]
pub struct Collective<'a> {
    pub route: Route<'a>,
    pub form: Form,
    pub root: c_int,
    pub op: Handle,
    pub send: Side,
    pub receive: Side,
}

impl<'a> Collective<'a> {
    #[inline(always)]
    pub fn new(route: Route<'a>, form: Form) -> Self {
        let buffer = Buffer { start: null_mut(), datatype: BYTE };
        let nothing = Side { buffer, blocks: Blocks::One(0) };
        Collective { route, form, root: 0, op: SUM, send: nothing, receive: nothing }
    }

    /// This is part of the stand-in, where the datatypes may be constants.
    #[inline(always)]
    pub unsafe fn make(self, run: &mut dyn FnMut() -> c_int) -> c_int {
        let source = self.source();
        // SAFETY: the caller's promise.
        let (leaving, arriving) = unsafe {
            let leaving = source.buffer.export(source.count());
            match self.receive.buffer.start == IN_PLACE {
                true => (leaving, Port::CLOSED),
                false => (leaving, self.receive.buffer.import(self.receive.count())),
            }
        };
        exchange(Declared { call: self, leaving, arriving, run })
    }

    /// The same for the rules' own calls, of which one copy will do.
    #[inline(never)]
    unsafe fn make_again(self, run: &mut dyn FnMut() -> c_int) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { self.make(run) }
    }

    /// Where what it sends really lies.
    #[inline(always)]
    fn source(self) -> Side {
        match self.send.buffer.start == IN_PLACE {
            true if self.form == Form::ReduceScatter => {
                Side { blocks: self.send.blocks, ..self.receive }
            }
            true => self.receive,
            false => self.send,
        }
    }

    /// What this rank sends, and what it receives. A block that stays in place counts as empty.
    unsafe fn shares(self) -> Outcome<[Share; 2]> {
        // SAFETY: only the arguments that matter on this rank are looked at.
        unsafe {
            let (rank, size) = rank_and_size(self.route.comm);
            let is_root = rank == self.root as usize;
            let (sends, receives) = match self.form {
                Form::Bcast => (is_root, !is_root),
                Form::Scatter => (is_root, self.receive.buffer.start != IN_PLACE),
                Form::Reduce => (true, is_root),
                Form::Gather => (self.send.buffer.start != IN_PLACE, is_root),
                _ => (true, true),
            };
            let list =
                |side: Side, is_used| if is_used { side.list(rank, size) } else { Vec::new() };
            let (mut from, mut to) = (list(self.source(), sends), list(self.receive, receives));
            match self.form {
                Form::Scatter if !receives => from[rank].1 = 0,
                Form::Gather if !sends => to[rank].1 = 0,
                Form::Allgather if self.send.buffer.start == IN_PLACE => from = vec![from[rank]],
                _ => {}
            }
            Ok([Share::new(self.source().buffer, &from)?, Share::new(self.receive.buffer, &to)?])
        }
    }
}

impl Side {
    #[inline(always)]
    fn count(self) -> Option<c_int> {
        if let Blocks::One(count) = self.blocks { Some(count) } else { None }
    }

    /// Where each block starts, and how long it is.
    unsafe fn list(self, rank: usize, size: usize) -> Vec<(isize, c_int)> {
        let (mut blocks, mut end) = (Vec::new(), 0);
        // SAFETY: the caller's lists have an entry for each rank.
        unsafe {
            for at in 0..size {
                let (start, count) = match self.blocks {
                    Blocks::One(count) => return vec![(0, count)],
                    Blocks::Own(counts) => return vec![(0, *counts.add(rank))],
                    Blocks::Each(count) => (end, count),
                    Blocks::Listed { counts, starts } if starts.is_null() => (end, *counts.add(at)),
                    Blocks::Listed { counts, starts } => {
                        (*starts.add(at) as isize, *counts.add(at))
                    }
                };
                blocks.push((start, count));
                end = start + count as isize;
            }
        }
        blocks
    }
}

/// The data of one side on this rank.
#[derive(Default)]
struct Share {
    pieces: Vec<Piece>,
    /// How many floats each block has.
    floats: Vec<usize>,
    /// This is true on all ranks alike, even on one whose blocks are empty.
    is_of_floats: bool,
}

impl Share {
    unsafe fn new(buffer: Buffer, blocks: &[(isize, c_int)]) -> Outcome<Share> {
        if blocks.is_empty() {
            return Ok(Share::default());
        }
        // SAFETY: the caller's datatype is valid.
        let (element, mut layout) = (unsafe { Element::of(buffer.datatype) }?, Layout::default());
        blocks.iter().for_each(|it| layout.repeat(&element, it.0 * element.extent, it.1));
        let each = element.layout.floats();
        let floats = blocks.iter().map(|it| it.1.max(0) as usize * each).collect();
        Ok(Share {
            pieces: layout.pieces(buffer.start, usize::MAX)?,
            floats,
            is_of_floats: each > 0,
        })
    }

    fn lengths(&self, directions: usize) -> Outcome<Lengths> {
        Lengths::new(self.floats.iter().map(|it| it * directions)).ok_or(TOO_LONG)
    }
}

struct Declared<'a> {
    call: Collective<'a>,
    leaving: Port,
    arriving: Port,
    run: &'a mut dyn FnMut() -> c_int,
}

/// The derivatives of a call's floats, and the way from those that leave to those that arrive.
pub struct Kept {
    leaving: Leaving,
    arrived: Arrived,
    /// There is none if what arrives is constant.
    line: Option<Line>,
    form: Form,
    root: c_int,
    lengths: [Lengths; 2],
    /// For each float that leaves, unless they are all 1.
    slopes: Vec<f64>,
}

// SAFETY: the ports are those of the buffers, and the call writes nothing else.
unsafe impl Exchange for Declared<'_> {
    type Output = c_int;
    type Kept = Kept;
    type Ledger = Post;

    fn run(self) -> c_int {
        (self.run)()
    }

    fn record(self, _: &mut Post, meeting: Meeting) -> (c_int, Option<Kept>) {
        let route = self.call.route;
        // SAFETY: the caller of `make` has vouched for the arguments.
        let (code, kept) = route.or_refuse(unsafe { self.pass(meeting) }, meeting);
        if let Some(kept) = kept.as_ref().filter(|_| !meeting.is_reverse()) {
            let mut tangents = kept.leaving.tangents();
            weigh(&mut tangents, &kept.slopes);
            kept.arrived.set_tangents(kept.carry(kept.pattern(), tangents));
        }
        (code, kept)
    }

    fn reverse(kept: &Kept, post: &mut Post) {
        post.require_complete();
        let mut adjoints = kept.carry(kept.pattern().transposed(), kept.arrived.take_adjoints());
        weigh(&mut adjoints, &kept.slopes);
        kept.leaving.add_adjoints(adjoints);
    }
}

impl Declared<'_> {
    unsafe fn pass(self, meeting: Meeting) -> Outcome<(c_int, Option<Kept>)> {
        let (call @ Collective { route, form, root, op, .. }, source) =
            (self.call, self.call.source());
        let is_plain = source.buffer.is_plain()
            && call.receive.buffer.is_plain()
            && !self.leaving.is_active()
            && !self.arriving.is_active();
        // SAFETY: the caller's promise. The pieces are those of the ports' buffers.
        unsafe {
            let mut make = || Collective { route: route.deeper(), ..call }.make_again(self.run);
            if form == Form::Barrier {
                route.connect(true)?;
            }
            if is_plain {
                return Ok((make(), None));
            }
            if joins_two_groups(route.comm) {
                return Err(TWO_GROUPS);
            }
            let [from, to] = unseen(|| call.shares())?;
            let lengths = [from.lengths(meeting.directions())?, to.lengths(meeting.directions())?];
            let reduction = match form.reduces() {
                true => Reduction::of(op, source.buffer.datatype),
                false => Some(Reduction::Sum),
            };
            let is_linear = reduction.is_some() && (from.is_of_floats || to.is_of_floats);
            let line = is_linear.then(|| route.connect(true)).transpose()?;
            // A call in place is about to overwrite the values.
            let slopes = match line.as_ref().zip(reduction) {
                Some((line, it)) => slopes(it, source.buffer.start, &from.pieces, line)?,
                None => Vec::new(),
            };
            let leaving = meeting.leaving(self.leaving, from.pieces).ok_or(DISGUISED)?;
            if reduction.is_none() && leaving.is_active() {
                return Err(NO_RULE);
            }
            let code = make();
            succeeded(code)?;
            let arrived = meeting.arrived(self.arriving, to.pieces);
            Ok((code, Some(Kept { leaving, arrived, line, form, root, lengths, slopes })))
        }
    }
}

impl Kept {
    fn pattern(&self) -> Pattern<'_> {
        let [sent, received] = &self.lengths;
        Pattern { form: self.form, root: self.root, sent, received }
    }

    fn carry(&self, pattern: Pattern, derivatives: Vec<f64>) -> Vec<f64> {
        match &self.line {
            Some(line) => carry(pattern, line, derivatives),
            None => vec![0.0; pattern.received.total as usize],
        }
    }
}

unsafe fn slopes(
    of: Reduction,
    start: *const u8,
    pieces: &[Piece],
    line: &Line,
) -> Outcome<Vec<f64>> {
    let (count, comm) = (floats_in(pieces), line.channel.comm);
    // SAFETY: the caller's buffer has the pieces, and the channel is open.
    unsafe {
        let own = || Vec::from_iter(values(start, pieces));
        Ok(match of {
            Reduction::Sum => Vec::new(),
            Reduction::Extreme(op) => unseen(|| slopes_of_extremes(&own(), op, comm)),
            Reduction::Product => {
                let (rank, size) = rank_and_size(comm);
                let sent = &Lengths::new(once(count)).ok_or(TOO_LONG)?;
                let received = &Lengths::new(repeat_n(count, size)).ok_or(TOO_LONG)?;
                let pattern = Pattern { form: Form::Allgather, root: 0, sent, received };
                slopes_of_products(&carry(pattern, line, own()), count, rank)
            }
        })
    }
}

/// Applies a map to floats of the rules' own, together with the other ranks.
fn carry(pattern: Pattern, line: &Line, mut input: Vec<f64>) -> Vec<f64> {
    let (Pattern { form, root, sent, received }, room) = (pattern, pattern.room());
    // MPICH rejects two buffers at one address, even if they are empty.
    input.resize(room[0].max(1) as usize, 0.0);
    let mut output =
        if form == Form::Bcast { input.clone() } else { vec![0.0; room[1].max(1) as usize] };
    let to = output.as_mut_ptr().cast();
    let from = if form == Form::Bcast { to } else { input.as_mut_ptr().cast() };
    let side = |start, lengths: &Lengths, is_divided, room| {
        let listed = Blocks::Listed { counts: lengths.counts.as_ptr(), starts: null() };
        let blocks = if is_divided { listed } else { Blocks::One(room) };
        Side { buffer: Buffer { start, datatype: DOUBLE }, blocks }
    };
    let send = side(from, sent, form.sends_blocks(), room[0]);
    let receive = side(to, received, form.receives_blocks(), room[1]);
    let call = Collective { root, send, receive, ..Collective::new(line.route(), form) };
    // SAFETY: the buffers have the pattern's room.
    unsafe { call.make_again(&mut || pattern.run(from, to, line.channel.comm)) };
    output.truncate(received.total as usize);
    output
}
