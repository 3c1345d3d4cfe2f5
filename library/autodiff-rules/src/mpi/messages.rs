//! Sends and receives between two ranks.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;

use autodiff::exchange::{Arrived, Exchange, Leaving, Meeting, Piece, Port, exchange};

use super::abi::{COMM_NULL, DOUBLE, Handle, PROC_NULL, STATUS_IGNORE, Status};
use super::channel::Note;
use super::datatypes::{Buffer, floats_in, values};
use super::ledger::{Parcel, Post, Receipt, Stub, UNANNOUNCED};
use super::library::{PMPI_Isend, PMPI_Recv};
use super::route::{DISGUISED, Line, Outcome, Refusal, Route, as_count, succeeded};
use super::unseen::unseen;

const OTHER_MODE: Refusal = Refusal(
    "the sender's derivative has another mode or width",
    "call the same kind of derivative on every rank",
);

/// Makes the call, with this place for its statuses.
pub type Run<'a> = &'a mut dyn FnMut(*mut Status) -> c_int;

/// One direction of a call.
#[derive(Clone, Copy)]
pub struct Message {
    pub buffer: Buffer,
    pub count: c_int,
    pub peer: c_int,
    pub tag: c_int,
}

/// A call that sends, receives, or does both.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub route: Route<'a>,
    pub send: Option<Message>,
    pub receive: Option<Message>,
    /// What a probe has matched. It then stands for the communicator, the peer and the tag.
    pub matched: Option<Handle>,
    /// It is given if a receive only begins here.
    pub request: Option<*const Handle>,
    pub status: *mut Status,
}

impl<'a> Transfer<'a> {
    #[inline(always)]
    pub fn on(route: Route<'a>) -> Self {
        let (send, receive, matched, request) = Default::default();
        Transfer { route, send, receive, matched, request, status: STATUS_IGNORE }
    }

    /// This is part of the stand-in, where the datatypes may be constants.
    #[inline(always)]
    pub unsafe fn make(self, run: Run) -> c_int {
        let (mut leaving, mut arriving) = (Port::CLOSED, Port::CLOSED);
        if let Some(Message { buffer, count, .. }) = self.send {
            // SAFETY: the caller's promise.
            leaving = unsafe { buffer.export(Some(count)) };
        }
        if let Some(Message { buffer, count, .. }) = self.receive {
            // SAFETY: the caller's promise.
            arriving = unsafe { buffer.import(Some(count)) };
        }
        exchange(Declared { transfer: self, leaving, arriving, run })
    }

    /// The same for the rules' own calls, of which one copy will do.
    #[inline(never)]
    unsafe fn make_again(self, run: Run) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { self.make(run) }
    }
}

struct Declared<'a> {
    transfer: Transfer<'a>,
    leaving: Port,
    arriving: Port,
    run: Run<'a>,
}

/// What the reverse sweep does for one message.
pub enum Reply {
    Awaited(Leaving, Address),
    /// The sender of constants wants no answer.
    Owed(Arrived, Option<Address>),
}

/// Where one message of derivatives goes, or comes from.
pub struct Address {
    line: Line,
    peer: c_int,
    tag: c_int,
    count: c_int,
}

// SAFETY: the ports are those of the buffers, and the stand-in has declared what else the call writes.
unsafe impl Exchange for Declared<'_> {
    type Output = c_int;
    type Kept = Vec<Reply>;
    type Ledger = Post;

    fn run(self) -> c_int {
        (self.run)(self.transfer.status)
    }

    fn record(self, post: &mut Post, meeting: Meeting) -> (c_int, Option<Vec<Reply>>) {
        let (route, mut replies) = (self.transfer.route, Vec::new());
        // SAFETY: the caller of `make` has vouched for the arguments.
        let code = route.or_refuse(unsafe { self.pass(post, meeting, &mut replies) }, meeting);
        (code, Some(replies).filter(|it| !it.is_empty()))
    }

    fn reverse(replies: &Vec<Reply>, post: &mut Post) {
        reply(replies, post);
    }
}

impl Declared<'_> {
    unsafe fn pass(
        self,
        post: &mut Post,
        meeting: Meeting,
        replies: &mut Vec<Reply>,
    ) -> Outcome<c_int> {
        let Transfer { route, send, receive, request, status, .. } = self.transfer;
        let matters = |it: &Message, port: Port| {
            it.peer != PROC_NULL && (port.is_active() || !it.buffer.is_plain())
        };
        let send = send.filter(|it| matters(it, self.leaving));
        let receive = receive.filter(|it| matters(it, self.arriving));
        let mut own = Status::default();
        let status = if status == STATUS_IGNORE { &raw mut own } else { status };
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(message) = send {
                replies.extend(announce(message, self.leaving, route, post, meeting)?);
            }
            let receipt = self.enrol(receive, post, meeting)?;
            let code =
                Transfer { route: route.deeper(), status, ..self.transfer }.make_again(self.run);
            if send.is_some() || receipt.is_some() {
                succeeded(code)?;
            }
            match (receipt, request) {
                (Some(at), Some(request)) => post.receives[at].stub = Stub::Request(*request),
                (Some(at), None) => replies.extend(complete(at, &*status, post, meeting)?),
                (None, _) => {}
            }
            Ok(code)
        }
    }

    /// Gives the receive its place in the ledger, unless it concerns no derivative.
    unsafe fn enrol(
        &self,
        receive: Option<Message>,
        post: &mut Post,
        meeting: Meeting,
    ) -> Outcome<Option<usize>> {
        let Transfer { route, matched, .. } = self.transfer;
        let probed = matched.and_then(|it| post.find(Stub::Message(it)));
        let Some(Message { buffer, count, peer, tag }) = receive else {
            probed.into_iter().for_each(|at| _ = post.receives.remove(at));
            return Ok(None);
        };
        let at = match (probed, matched) {
            (Some(at), _) if post.receives[at].peer == PROC_NULL => {
                post.receives.remove(at);
                return Ok(None);
            }
            (Some(at), _) => at,
            (None, Some(_)) => return Err(UNANNOUNCED),
            // SAFETY: the caller's communicator is valid.
            (None, None) => unsafe { expect(route, peer, tag, post, meeting) },
        };
        let receipt = &mut post.receives[at];
        (receipt.stub, receipt.port, receipt.start) = (Stub::Blocking, self.arriving, buffer.start);
        // SAFETY: the caller's datatype is valid.
        receipt.layout = unsafe { unseen(|| buffer.layout(count)) }?;
        Ok(Some(at))
    }
}

/// Adds a receive without a buffer to the ledger, and gives its place there.
pub unsafe fn expect(
    route: Route,
    peer: c_int,
    tag: c_int,
    post: &mut Post,
    meeting: Meeting,
) -> usize {
    post.receives.push(Receipt {
        stub: Stub::Blocking,
        name: route.name,
        place: meeting.place(),
        comm: route.comm,
        // SAFETY: the caller's communicator is valid.
        line: unsafe { route.connect(false) },
        peer,
        tag,
        port: Port::CLOSED,
        start: core::ptr::null(),
        layout: Default::default(),
        claimed: None,
    });
    post.receives.len() - 1
}

/// Sends the note of a message that is about to leave, and its tangents.
unsafe fn announce(
    Message { buffer, count, peer, tag }: Message,
    port: Port,
    route: Route,
    post: &mut Post,
    meeting: Meeting,
) -> Outcome<Option<Reply>> {
    // SAFETY: the caller's buffer has these pieces. The outbox holds the note until it is sent.
    unsafe {
        let pieces = unseen(|| buffer.layout(count)?.pieces(buffer.start, usize::MAX))?;
        let (floats, checksum) = (floats_in(&pieces), checksum(buffer.start, &pieces));
        let leaving = meeting.leaving(port, pieces).ok_or(DISGUISED)?;
        if floats == 0 {
            return Ok(None);
        }
        let (line, count) = (route.connect(false)?, as_count(floats * meeting.directions())?);
        let number = if leaving.is_active() { line.channel.new_number() } else { 0 };
        let (is_reverse, directions) = (meeting.is_reverse().into(), meeting.directions() as u16);
        let envelope = line.envelope(tag);
        let note = Box::new(Note { envelope, number, is_reverse, directions, checksum });
        let request = unseen(|| line.channel.send_note(&raw const *note, peer));
        post.keep_until_sent(request, Parcel::Note { _held: note });
        let address = |tag| Address { line, peer, tag, count };
        if number != 0 && meeting.is_reverse() {
            return Ok(Some(Reply::Awaited(leaving, address(number + 1))));
        } else if number != 0 {
            address(number).send(leaving.tangents(), post);
        }
        Ok(None)
    }
}

/// Takes a receive whose message has arrived out of the ledger, and gets its tangents.
pub unsafe fn complete(
    at: usize,
    status: &Status,
    post: &mut Post,
    meeting: Meeting,
) -> Outcome<Option<Reply>> {
    // SAFETY: the caller's status is that of this receive, so its buffer has the claimed pieces.
    unsafe {
        post.claim(at, status)?;
        let Receipt { line, port, start, claimed, .. } = post.receives.remove(at);
        let (pieces, note) = claimed.unwrap_or_default();
        let (floats, checksum) = (floats_in(&pieces), checksum(start, &pieces));
        let arrived = meeting.arrived(port, pieces);
        let Some(note) = note else { return Ok(None) };
        // A note is left over if its message was received outside a derivative.
        if note.checksum != checksum {
            return Err(UNANNOUNCED);
        }
        if (note.is_reverse != 0, note.directions.into())
            != (meeting.is_reverse(), meeting.directions())
        {
            return Err(OTHER_MODE);
        }
        let (peer, count) = (status.source, as_count(floats * meeting.directions())?);
        let tag = note.number + c_int::from(meeting.is_reverse());
        let address = Some(Address { line: line?, peer, tag, count }).filter(|_| note.number != 0);
        if meeting.is_reverse() {
            return Ok(Some(Reply::Owed(arrived, address)));
        }
        arrived.set_tangents(address.map_or_else(|| vec![0.0; count as usize], |it| it.receive()));
        Ok(None)
    }
}

/// Reverses the messages of one call.
pub fn reply(replies: &[Reply], post: &mut Post) {
    post.require_complete();
    for reply in replies.iter().rev() {
        match reply {
            Reply::Awaited(leaving, from) => leaving.add_adjoints(from.receive()),
            Reply::Owed(arrived, Some(to)) => to.send(arrived.take_adjoints(), post),
            Reply::Owed(arrived, None) => _ = arrived.take_adjoints(),
        }
    }
}

impl Address {
    fn message(&self, derivatives: &mut [f64]) -> Message {
        let buffer = Buffer { start: derivatives.as_mut_ptr().cast(), datatype: DOUBLE };
        Message { buffer, count: self.count, peer: self.peer, tag: self.tag }
    }

    /// It does not wait for the other rank.
    fn send(&self, mut derivatives: Vec<f64>, post: &mut Post) {
        let (route, mut request) = (self.line.route(), COMM_NULL);
        let message @ Message { buffer, count, peer, tag } = self.message(&mut derivatives);
        // SAFETY: there are `count` derivatives, and the outbox holds them until they are sent.
        unsafe {
            Transfer { send: Some(message), ..Transfer::on(route) }.make_again(&mut |_| {
                PMPI_Isend(buffer.start, count, DOUBLE, peer, tag, route.comm, &raw mut request)
            });
        }
        post.keep_until_sent(request, Parcel::Derivatives { _held: derivatives });
    }

    fn receive(&self) -> Vec<f64> {
        let (route, mut derivatives) = (self.line.route(), vec![0.0; self.count as usize]);
        let message @ Message { buffer, count, peer, tag } = self.message(&mut derivatives);
        // SAFETY: there is room for `count` derivatives.
        unsafe {
            Transfer { receive: Some(message), ..Transfer::on(route) }.make_again(&mut |status| {
                PMPI_Recv(buffer.start, count, DOUBLE, peer, tag, route.comm, status)
            });
        }
        derivatives
    }
}

/// Tells a message from most others.
unsafe fn checksum(start: *const u8, pieces: &[Piece]) -> u64 {
    // SAFETY: the caller's buffer has the pieces.
    unsafe {
        unseen(|| values(start, pieces).fold(0, |sum: u64, it| sum.wrapping_add(it.to_bits() ^ 1)))
    }
}
