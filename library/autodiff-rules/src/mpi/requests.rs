//! The calls that complete requests, and those that match a message before it is received.

use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;

use autodiff::exchange::{Exchange, Meeting, exchange};

use super::abi::{Handle, STATUS_IGNORE, Status};
use super::ledger::{Post, Stub};
use super::library::SUCCESS;
use super::messages::{Reply, Run, complete, expect, reply};
use super::route::{Outcome, Refusal, Route, refuse, succeeded};

const ABANDONED: Refusal =
    Refusal("it gives up a receive of floats that is not complete", "wait for the request instead");

/// How a call says which of its requests are complete.
#[derive(Clone, Copy)]
pub enum Done {
    All,
    AllIf {
        flag: *const c_int,
    },
    /// The index is negative if none is.
    One {
        index: *const c_int,
    },
    /// So is the count.
    Some {
        count: *const c_int,
        indices: *const c_int,
    },
    /// It frees them as they are.
    Never,
}

pub struct Completion<'a> {
    pub name: &'static str,
    pub requests: *const Handle,
    pub count: c_int,
    pub done: Done,
    pub statuses: *mut Status,
    pub run: Run<'a>,
}

// SAFETY: the buffers were declared when their receives began, and the stand-in has declared the rest.
unsafe impl Exchange for Completion<'_> {
    type Output = c_int;
    type Kept = Vec<Reply>;
    type Ledger = Post;

    fn run(self) -> c_int {
        (self.run)(self.statuses)
    }

    fn record(self, post: &mut Post, meeting: Meeting) -> (c_int, Option<Vec<Reply>>) {
        let (name, mut replies) = (self.name, Vec::new());
        // SAFETY: the stand-in's caller has vouched for the arguments.
        match unsafe { self.pass(post, meeting, &mut replies) } {
            Ok(code) => (code, Some(replies).filter(|it| !it.is_empty())),
            Err(why) => refuse(name, meeting.place(), why),
        }
    }

    fn reverse(replies: &Vec<Reply>, post: &mut Post) {
        reply(replies, post);
    }
}

impl Completion<'_> {
    unsafe fn pass(
        self,
        post: &mut Post,
        meeting: Meeting,
        replies: &mut Vec<Reply>,
    ) -> Outcome<c_int> {
        // SAFETY: the caller's promise. The call clears the handles, so they are looked up before it.
        unsafe {
            let place = |at| post.find(Stub::Request(*self.requests.add(at)));
            let places: Vec<Option<usize>> = (0..self.count.max(0) as usize).map(place).collect();
            if places.iter().all(Option::is_none) {
                return Ok(exchange(self));
            }
            let (done, mut own) = (self.done, vec![Status::default(); places.len()]);
            let statuses =
                if self.statuses == STATUS_IGNORE { own.as_mut_ptr() } else { self.statuses };
            let code = exchange(Completion { statuses, ..self });
            succeeded(code)?;
            // The requests, in the order of their statuses.
            let finished: Vec<c_int> = match done {
                Done::AllIf { flag } if *flag == 0 => Vec::new(),
                Done::All | Done::AllIf { .. } => (0..places.len() as c_int).collect(),
                Done::One { index } => Vec::from_iter(Some(*index).filter(|&it| it >= 0)),
                Done::Some { count, indices } => {
                    (0..*count).map(|at| *indices.add(at as usize)).collect()
                }
                Done::Never => return Err(ABANDONED),
            };
            let mut arrived = vec![None; post.receives.len()];
            for (at, &index) in finished.iter().enumerate() {
                places[index as usize]
                    .into_iter()
                    .for_each(|it| arrived[it] = Some(*statuses.add(at)));
            }
            // They go in the ledger's order, and each leaves it.
            let mut at = 0;
            for status in arrived {
                match status {
                    Some(status) => replies.extend(complete(at, &status, post, meeting)?),
                    None => at += 1,
                }
            }
            Ok(code)
        }
    }
}

/// `MPI_Mprobe`, or with a flag `MPI_Improbe`.
pub struct Probe<'a> {
    pub route: Route<'a>,
    pub flag: Option<*const c_int>,
    pub message: *const Handle,
    pub status: *mut Status,
    pub run: Run<'a>,
}

// SAFETY: it touches no float, and the stand-in has declared what the call writes.
unsafe impl Exchange for Probe<'_> {
    type Output = c_int;
    type Kept = ();
    type Ledger = Post;

    fn run(self) -> c_int {
        (self.run)(self.status)
    }

    fn record(self, post: &mut Post, meeting: Meeting) -> (c_int, Option<()>) {
        let (Probe { route, flag, message, status, .. }, mut own) = (&self, Status::default());
        let (route, flag, message) = (*route, *flag, *message);
        let status = if *status == STATUS_IGNORE { &raw mut own } else { *status };
        let code = exchange(Probe { route: route.deeper(), status, ..self });
        // SAFETY: the call has filled these in.
        unsafe {
            if code == SUCCESS && flag.is_none_or(|flag| *flag != 0) {
                let at = expect(route, (*status).source, (*status).tag, post, meeting);
                post.receives[at].stub = Stub::Message(*message);
            }
        }
        (code, None)
    }

    fn reverse((): &(), _: &mut Post) {}
}
