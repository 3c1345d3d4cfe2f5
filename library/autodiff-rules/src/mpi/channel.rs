//! The second communicator that goes with each of the program's, and the notes that travel on it.
//!
//! Making one takes all ranks. So it is made along with the program's, or else in a collective call.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::ffi::{c_int, c_uint};
use core::ptr::{null, null_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use super::abi::{BYTE, COMM_NULL, COMM_WORLD, Handle, STATUS_IGNORE, TAG_UB};
use super::library::*;

/// The tag of all notes. The others number the messages.
const NOTES: c_int = 0;
/// A note sets out before its message, so it is never this many seconds later.
const PATIENCE: f64 = 10.0;

/// The key of the attribute that holds a communicator's channel.
pub static KEY: AtomicI32 = AtomicI32::new(NO_KEY);
const NO_KEY: c_int = c_int::MIN;

pub struct Channel {
    pub comm: Handle,
    /// How many numbers the tags have room for, and how many have been given out.
    numbers: u32,
    numbered: AtomicU32,
    is_locked: AtomicBool,
    /// The notes that were received in the search for another, each with its sender.
    early: UnsafeCell<Vec<(c_int, Note)>>,
}

// SAFETY: the list is used only under the lock.
unsafe impl Sync for Channel {}

/// The messages from one rank that have the same of this are received in their order.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Envelope {
    pub tag: c_int,
    /// How many derivatives have met the call before the one that writes the note.
    pub depth: u16,
    /// Not zero if the message is itself on the channel.
    pub is_derivative: u16,
}

/// What a derivative says of a message of floats that it sends.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Note {
    pub envelope: Envelope,
    /// The tag of the tangents, and one less than that of the adjoints. Zero for constants.
    pub number: c_int,
    pub is_reverse: u16,
    pub directions: u16,
    pub checksum: u64,
}

/// The channel of a communicator, if it has one.
pub unsafe fn find(comm: Handle) -> Option<Arc<Channel>> {
    let key = Some(KEY.load(Relaxed)).filter(|&key| key != NO_KEY)?;
    // SAFETY: `open` gave the attribute a count of its own.
    unsafe {
        let channel = attribute(comm, key)?.cast::<Channel>();
        Arc::increment_strong_count(channel);
        Some(Arc::from_raw(channel))
    }
}

/// Gives a communicator its channel, in a collective call.
pub unsafe fn open(comm: Handle) -> Arc<Channel> {
    // SAFETY: the caller's communicator is valid, and each library has a bound for its tags.
    unsafe {
        if KEY.load(Relaxed) == NO_KEY {
            let new = answer(|key| PMPI_Comm_create_keyval(keep_apart, release, key, null_mut()));
            _ = KEY.compare_exchange(NO_KEY, new, Relaxed, Relaxed);
        }
        // A duplicate would also copy the program's attributes.
        let mut second = COMM_NULL;
        PMPI_Comm_split(comm, 0, 0, &raw mut second);
        let last_tag = attribute(COMM_WORLD, TAG_UB).map_or(32_767, |it| *it.cast::<c_int>());
        let channel = Arc::new(Channel {
            comm: second,
            numbers: (last_tag as u32 - 1) / 2,
            numbered: AtomicU32::new(0),
            is_locked: AtomicBool::new(false),
            early: UnsafeCell::new(Vec::new()),
        });
        PMPI_Comm_set_attr(comm, KEY.load(Relaxed), Arc::into_raw(channel.clone()).cast());
        channel
    }
}

unsafe fn attribute(comm: Handle, key: c_int) -> Option<*const u8> {
    let mut value = null();
    // SAFETY: the caller's communicator and key are valid.
    let is_set = answer(|flag| unsafe { PMPI_Comm_get_attr(comm, key, &raw mut value, flag) });
    (is_set != 0).then_some(value)
}

/// A communicator's duplicate does not share its channel.
unsafe extern "C" fn keep_apart(
    _: Handle,
    _: c_int,
    _: *mut u8,
    _: *mut u8,
    _: *mut u8,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes room for the answer.
    unsafe { *is_copied = 0 };
    SUCCESS
}

/// The channel stays for as long as a reverse sweep may need it.
unsafe extern "C" fn release(_: Handle, _: c_int, channel: *mut u8, _: *mut u8) -> c_int {
    // SAFETY: this is the attribute's own count.
    drop(unsafe { Arc::from_raw(channel.cast::<Channel>()) });
    SUCCESS
}

impl Drop for Channel {
    fn drop(&mut self) {
        let mut comm = self.comm;
        // SAFETY: nothing else has this communicator.
        unsafe {
            if answer(|flag| PMPI_Finalized(flag)) == 0 {
                PMPI_Comm_free(&raw mut comm);
            }
        }
    }
}

impl Channel {
    /// A number for a note.
    pub fn new_number(&self) -> c_int {
        2 * (1 + self.numbered.fetch_add(1, Relaxed) % self.numbers) as c_int
    }

    /// Starts to send a note, which must stay where it is until the request is complete.
    pub unsafe fn send_note(&self, note: *const Note, peer: c_int) -> Handle {
        let (bytes, mut request) = (size_of::<Note>() as c_int, COMM_NULL);
        // SAFETY: the caller's promise.
        unsafe { PMPI_Isend(note.cast(), bytes, BYTE, peer, NOTES, self.comm, &raw mut request) };
        request
    }

    /// The note of a message that has arrived, unless its sender wrote none.
    pub fn take_note(&self, peer: c_int, envelope: Envelope) -> Option<Note> {
        unsafe extern "C" {
            safe fn usleep(microseconds: c_uint) -> c_int;
        }
        let mut start = None;
        loop {
            while self.is_locked.swap(true, Acquire) {
                core::hint::spin_loop();
            }
            // SAFETY: the lock is held.
            let found = unsafe { self.look_for_note(peer, envelope) };
            self.is_locked.store(false, Release);
            if found.is_some() {
                return found;
            }
            let now = PMPI_Wtime();
            match now - *start.get_or_insert(now) {
                PATIENCE.. => return None,
                0.1.. => _ = usleep(1_000),
                _ => {}
            }
        }
    }

    unsafe fn look_for_note(&self, peer: c_int, envelope: Envelope) -> Option<Note> {
        // SAFETY: the caller holds the lock, so the note that is probed is the one that is received.
        unsafe {
            let early = &mut *self.early.get();
            if let Some(at) = early.iter().position(|it| it.0 == peer && it.1.envelope == envelope)
            {
                return Some(early.remove(at).1);
            }
            while answer(|flag| PMPI_Iprobe(peer, NOTES, self.comm, flag, STATUS_IGNORE)) != 0 {
                let (mut note, bytes) = (Note::default(), size_of::<Note>() as c_int);
                let to = (&raw mut note).cast();
                PMPI_Recv(to, bytes, BYTE, peer, NOTES, self.comm, STATUS_IGNORE);
                if note.envelope == envelope {
                    return Some(note);
                }
                early.push((peer, note));
            }
        }
        None
    }
}
