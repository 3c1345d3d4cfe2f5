//! Which call is being differentiated, where its derivatives go, and how it is refused.

use alloc::sync::Arc;
use core::ffi::c_int;

use autodiff::exchange::Meeting;

use super::abi::{COMM_WORLD, Handle};
use super::channel::{self, Channel, Envelope};
use super::library::{PMPI_Abort, SUCCESS, joins_two_groups, rank_and_size};
use super::unseen::unseen;

/// Why a call cannot be differentiated, and what to do.
#[derive(Clone, Copy)]
pub struct Refusal(pub &'static str, pub &'static str);

pub type Outcome<T = ()> = Result<T, Refusal>;

pub const DISGUISED: Refusal = Refusal(
    "it sends active floats as bytes or integers",
    "give the floats a datatype of floats, or wrap them in `stop_gradient`",
);

const FAILED: Refusal =
    Refusal("it has returned an error", "mend the call, or make it outside the derivative");

pub const TOO_LONG: Refusal =
    Refusal("its derivatives are more than 2147483647 floats", "pass the data in several parts");

const NO_CHANNEL: Refusal = Refusal(
    "its communicator was made by code that the toolchain did not see",
    "call `MPI_Barrier` on it first, on every rank and inside the differentiated function",
);

pub fn succeeded(code: c_int) -> Outcome {
    if code == SUCCESS { Ok(()) } else { Err(FAILED) }
}

pub fn as_count(floats: usize) -> Outcome<c_int> {
    floats.try_into().map_err(|_| TOO_LONG)
}

/// Ends the whole job, since the other ranks would wait for this one for ever.
#[cold]
pub fn refuse(name: &str, place: &str, Refusal(cause, help): Refusal) -> ! {
    struct Abort;

    impl Drop for Abort {
        fn drop(&mut self) {
            // SAFETY: MPI is running. The status is that of a panic.
            unsafe { PMPI_Abort(COMM_WORLD, 101) };
        }
    }

    let _after_the_message = Abort;
    panic!("cannot differentiate the call to `{name}`: {cause}\n  --> {place}\nhelp: {help}");
}

#[derive(Clone, Copy)]
pub struct Route<'a> {
    /// The function that the program has called.
    pub name: &'static str,
    pub comm: Handle,
    /// How many derivatives have met the call before.
    pub depth: u16,
    /// It is given if `comm` is this channel.
    pub channel: Option<&'a Arc<Channel>>,
}

impl Route<'_> {
    #[inline(always)]
    pub fn new(name: &'static str, comm: Handle) -> Self {
        Route { name, comm, depth: 0, channel: None }
    }

    /// The same call, as an enclosing derivative meets it.
    pub fn deeper(self) -> Self {
        Route { depth: self.depth + 1, ..self }
    }

    pub fn or_refuse<T>(self, outcome: Outcome<T>, meeting: Meeting) -> T {
        outcome.unwrap_or_else(|why| refuse(self.name, meeting.place(), why))
    }

    /// In a collective call, all ranks are there to open a channel.
    pub unsafe fn connect(self, is_collective: bool) -> Outcome<Line> {
        // SAFETY: the caller's communicator is valid.
        let find = || unsafe {
            let is_alone = || rank_and_size(self.comm).1 == 1 && !joins_two_groups(self.comm);
            let open = || (is_collective || is_alone()).then(|| channel::open(self.comm));
            self.channel.cloned().or_else(|| channel::find(self.comm)).or_else(open)
        };
        // SAFETY: no derivative reads what that writes.
        let channel = unsafe { unseen(find) }.ok_or(NO_CHANNEL)?;
        let is_derivative = self.channel.is_some();
        Ok(Line { name: self.name, channel, depth: self.depth, is_derivative })
    }
}

/// The way of one call's derivatives. It outlasts the call's communicator.
#[derive(Clone)]
pub struct Line {
    pub name: &'static str,
    pub channel: Arc<Channel>,
    depth: u16,
    is_derivative: bool,
}

impl Line {
    pub fn envelope(&self, tag: c_int) -> Envelope {
        Envelope { tag, depth: self.depth, is_derivative: self.is_derivative.into() }
    }

    /// That of the calls which pass the derivatives.
    pub fn route(&self) -> Route<'_> {
        let Line { name, ref channel, depth, .. } = *self;
        Route { name, comm: channel.comm, depth: depth + 1, channel: Some(channel) }
    }
}
