//! What one derivative has under way: its own messages, and the receives that the program has begun.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::mem::forget;

use autodiff::exchange::{Ledger, Piece, Port};

use super::abi::{ANY_SOURCE, Handle, STATUS_IGNORE, Status};
use super::channel::Note;
use super::datatypes::{Layout, floats_in};
use super::library::*;
use super::route::{Line, Outcome, Refusal, refuse};
use super::unseen::unseen;

const UNFINISHED: Refusal = Refusal(
    "the function returns before this receive is complete",
    "wait for it inside the differentiated function",
);

const OVERTAKEN: Refusal = Refusal(
    "an earlier message with this sender and tag has been probed, but not yet received",
    "receive such messages in the order of their probes",
);

pub const UNANNOUNCED: Refusal = Refusal(
    "only one end of a message of floats is inside a derivative",
    "send and receive each message inside the differentiated function, or both outside it",
);

#[derive(Default)]
pub struct Post {
    outbox: VecDeque<(Handle, Parcel)>,
    /// In the order in which MPI matches them.
    pub receives: Vec<Receipt>,
}

/// What MPI reads until a request is complete.
pub enum Parcel {
    Note { _held: Box<Note> },
    Derivatives { _held: Vec<f64> },
}

/// What the program holds of a receive that is not complete.
#[derive(Clone, Copy, PartialEq)]
pub enum Stub {
    /// Nothing, since it waits in the call.
    Blocking,
    Request(Handle),
    /// A message that a probe has matched. It has no buffer yet.
    Message(Handle),
}

pub struct Receipt {
    pub stub: Stub,
    pub name: &'static str,
    pub place: &'static str,
    pub comm: Handle,
    /// It is needed only if floats arrive.
    pub line: Outcome<Line>,
    /// Either may be a wildcard.
    pub peer: c_int,
    pub tag: c_int,
    pub port: Port,
    pub start: *const u8,
    pub layout: Layout,
    /// Once the message is known: the pieces that it fills, and its note if they have floats.
    pub claimed: Option<(Vec<Piece>, Option<Note>)>,
}

impl Post {
    pub fn keep_until_sent(&mut self, request: Handle, parcel: Parcel) {
        while self.outbox.front().is_some_and(|it| finish(it.0, false)) {
            self.outbox.pop_front();
        }
        self.outbox.push_back((request, parcel));
    }

    pub fn find(&self, stub: Stub) -> Option<usize> {
        self.receives.iter().position(|it| it.stub == stub)
    }

    /// Finds the note for a receive whose message has arrived.
    ///
    /// The notes of one sender and tag come in the order in which their messages were matched. So the
    /// earlier receives that could have matched this message go first. Since they did not take it, each
    /// has matched another, and waiting for that cannot deadlock.
    pub unsafe fn claim(&mut self, at: usize, status: &Status) -> Outcome {
        let Receipt { comm, start, ref layout, claimed: None, .. } = self.receives[at] else {
            return Ok(());
        };
        // SAFETY: the caller's status is that of this receive.
        let pieces = unsafe { unseen(|| layout.pieces(start, received_bytes(status))) }?;
        let mut note = None;
        if floats_in(&pieces) > 0 {
            for earlier in 0..at {
                let Receipt { stub, peer, tag, ref claimed, .. } = self.receives[earlier];
                let is_rival = claimed.is_none()
                    && self.receives[earlier].comm == comm
                    && (peer == ANY_SOURCE || peer == status.source)
                    && (tag == ANY_TAG || tag == status.tag);
                match stub {
                    _ if !is_rival => {}
                    Stub::Request(request) => {
                        // SAFETY: the program has not yet completed that request.
                        unsafe { self.claim(earlier, &unseen(|| outcome(request))) }?
                    }
                    _ => return Err(OVERTAKEN),
                }
            }
            let line = self.receives[at].line.as_ref().map_err(|why| *why)?;
            // SAFETY: no derivative reads the channel's notes.
            let found = unsafe {
                unseen(|| line.channel.take_note(status.source, line.envelope(status.tag)))
            };
            note = Some(found.ok_or(UNANNOUNCED)?);
        }
        self.receives[at].claimed = Some((pieces, note));
        Ok(())
    }

    /// The other ranks would wait for the adjoints of a receive that is left.
    pub fn require_complete(&self) {
        if let Some(left) = self.receives.iter().find(|it| matches!(it.stub, Stub::Request(_))) {
            refuse(left.name, left.place, UNFINISHED);
        }
    }
}

impl Ledger for Post {
    fn settle(&mut self) {
        self.require_complete();
        while let Some((request, _parcel)) = self.outbox.pop_front() {
            finish(request, true);
        }
    }
}

impl Drop for Post {
    /// After a panic, MPI may still read these.
    fn drop(&mut self) {
        self.outbox.drain(..).for_each(forget);
    }
}

/// Says whether a request of the outbox is complete. It is then gone.
fn finish(mut request: Handle, waits: bool) -> bool {
    // SAFETY: the outbox holds only requests that have not been completed.
    unsafe {
        unseen(|| match waits {
            true => PMPI_Wait(&raw mut request, STATUS_IGNORE) == SUCCESS,
            false => answer(|flag| PMPI_Test(&raw mut request, flag, STATUS_IGNORE)) != 0,
        })
    }
}

/// Waits for the status of a request, which stays the program's to complete.
unsafe fn outcome(request: Handle) -> Status {
    let mut status = Status::default();
    // SAFETY: the caller's request is valid.
    while answer(|flag| unsafe { PMPI_Request_get_status(request, flag, &raw mut status) }) == 0 {}
    status
}
