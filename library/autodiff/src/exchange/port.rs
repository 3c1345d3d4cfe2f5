//! The buffers through which data leaves a derivative, and arrives in it.

use alloc::vec::Vec;
use core::ptr::{null, null_mut};

use super::floats::{Floats, has_shadow};
use crate::markers::{self, Found};
use crate::runtime::{Derivative, filled, reserved};

/// What a buffer may hold. The fewer of these can be true when the program is compiled, the faster
/// are the derivatives of all that uses the buffer.
#[derive(Clone, Copy)]
pub struct Holds {
    /// Floats of this type.
    pub f64: bool,
    /// Floats of this type.
    pub f32: bool,
    /// Anything else.
    pub other: bool,
}

/// What some bytes of a message are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Floats of this type.
    F64,
    /// Floats of this type.
    F32,
    /// Anything else.
    Other,
}

/// Bytes of one kind that lie side by side.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// How many bytes after the start of the buffer they begin.
    pub offset: usize,
    /// How many they are.
    pub bytes: usize,
    /// What they are.
    pub kind: Kind,
}

impl Piece {
    /// How many floats it has.
    #[inline]
    pub fn floats(&self) -> usize {
        match self.kind {
            Kind::F64 => self.bytes / size_of::<f64>(),
            Kind::F32 => self.bytes / size_of::<f32>(),
            Kind::Other => 0,
        }
    }
}

/// A buffer that has been declared to the engine, with what that knows of its derivatives.
#[derive(Clone, Copy)]
pub struct Port {
    f64: Found,
    f32: Found,
    other: Found,
}

impl Port {
    /// Stands for a buffer that the call does not have.
    pub const CLOSED: Port = {
        let nothing = Found { twin: null_mut(), paged: null(), holds_tickets: 0 };
        Port { f64: nothing, f32: nothing, other: nothing }
    };

    /// Declares a buffer that the next exchange reads, within `bound` bytes if that is known.
    ///
    /// # Safety
    ///
    /// The engine believes `bound` and `holds`. Nothing may be read before `start`.
    #[inline(always)]
    pub unsafe fn export(start: *const u8, bound: Option<usize>, holds: Holds) -> Port {
        let (mut port, bytes) = (Port::CLOSED, bound.unwrap_or(0));
        // SAFETY: the caller's promise is the markers'.
        unsafe {
            if holds.f64 {
                markers::export_f64(start, &raw mut port.f64, bytes);
            }
            if holds.f32 {
                markers::export_f32(start, &raw mut port.f32, bytes);
            }
            if holds.other {
                markers::export_bytes(start, &raw mut port.other, bytes);
            }
        }
        port
    }

    /// Declares a buffer that the next exchange writes. A later one may finish that, if the program
    /// leaves the buffer alone until then.
    ///
    /// # Safety
    ///
    /// As for [`Port::export`].
    #[inline(always)]
    pub unsafe fn import(start: *mut u8, bound: Option<usize>, holds: Holds) -> Port {
        let (mut port, bytes) = (Port::CLOSED, bound.unwrap_or(0));
        // SAFETY: the caller's promise is the markers'.
        unsafe {
            if holds.f64 {
                markers::import_f64(start, &raw mut port.f64, bytes);
            }
            if holds.f32 {
                markers::import_f32(start, &raw mut port.f32, bytes);
            }
            if holds.other {
                markers::import_bytes(start, &raw mut port.other, bytes);
            }
        }
        port
    }

    /// Whether anything in the buffer may have a derivative that this process needs.
    #[inline]
    pub fn is_active(&self) -> bool {
        has_shadow(self.f64) || has_shadow(self.f32) || has_shadow(self.other)
    }
}

/// The derivative that has met an exchange.
#[derive(Clone, Copy)]
pub struct Meeting {
    pub(super) run: Derivative,
    pub(super) is_reverse: bool,
    /// It picks its own modes and seeds, which those of another process would disturb.
    pub(super) is_local: bool,
}

impl Meeting {
    /// Whether it is in reverse mode.
    #[inline]
    pub fn is_reverse(self) -> bool {
        self.is_reverse
    }

    /// The width of its batch, or 1.
    #[inline]
    pub fn directions(self) -> usize {
        self.run.directions
    }

    /// The user's line that leads here, for messages.
    pub fn place(self) -> &'static str {
        self.run.place()
    }

    /// The derivatives of what is about to leave. It is `None` if the pieces that are no floats hold
    /// bits of an active value.
    ///
    /// # Safety
    ///
    /// The port must have been exported for this call, with these pieces among what it holds. The
    /// result may be used only by this derivative's exchanges, and only for what its mode has.
    pub unsafe fn leaving(self, port: Port, pieces: Vec<Piece>) -> Option<Leaving> {
        for piece in others(port, &pieces) {
            let mut shadow = filled(piece.bytes, 0_u8);
            // SAFETY: the caller's promise.
            unsafe { self.run.transfer(port.other, piece.offset, &mut shadow, false) };
            if shadow.iter().any(|&byte| byte != 0) {
                return None;
            }
        }
        // SAFETY: the caller's promise.
        let mut message = unsafe { Message::new(port, pieces, self) };
        message.doubles.take_tickets();
        message.singles.take_tickets();
        Some(Leaving(message))
    }

    /// The derivatives of what has just arrived. Forward mode must set the tangents, and reverse mode
    /// must later take the adjoints.
    ///
    /// # Safety
    ///
    /// As for [`Meeting::leaving`], with a port that was imported.
    pub unsafe fn arrived(self, port: Port, pieces: Vec<Piece>) -> Arrived {
        for piece in others(port, &pieces) {
            let mut zeros = filled(piece.bytes, 0_u8);
            // SAFETY: the caller's promise.
            unsafe { self.run.transfer(port.other, piece.offset, &mut zeros, true) };
        }
        // SAFETY: the caller's promise.
        let mut message = unsafe { Message::new(port, pieces, self) };
        message.doubles.renew_tickets();
        message.singles.renew_tickets();
        Arrived(message)
    }
}

/// The pieces that are no floats, if they have a shadow.
fn others(port: Port, pieces: &[Piece]) -> impl Iterator<Item = &Piece> {
    pieces.iter().filter(move |it| it.kind == Kind::Other && has_shadow(port.other))
}

/// The floats of a message that leaves.
///
/// Their derivatives are `f64`s in the order of the pieces, with each float's directions side by side.
pub struct Leaving(Message);

impl Leaving {
    /// Whether any of them may have a derivative.
    pub fn is_active(&self) -> bool {
        self.0.doubles.is_active() || self.0.singles.is_active()
    }

    /// Their tangents.
    pub fn tangents(&self) -> Vec<f64> {
        self.0.merge(self.0.doubles.tangents(), &self.0.singles.tangents())
    }

    /// Adds to their adjoints.
    pub fn add_adjoints(&self, adjoints: Vec<f64>) {
        let (doubles, singles) = self.0.split(adjoints);
        self.0.doubles.add_adjoints(doubles);
        self.0.singles.add_adjoints(singles);
    }
}

/// The floats of a message that has arrived, with derivatives as those of [`Leaving`].
pub struct Arrived(Message);

impl Arrived {
    /// Overwrites their tangents.
    pub fn set_tangents(&self, tangents: Vec<f64>) {
        let (doubles, singles) = self.0.split(tangents);
        self.0.doubles.set_tangents(doubles);
        self.0.singles.set_tangents(singles);
    }

    /// Takes their adjoints, so that what they overwrote gets none.
    pub fn take_adjoints(&self) -> Vec<f64> {
        self.0.merge(self.0.doubles.take_adjoints(), &self.0.singles.take_adjoints())
    }
}

struct Message {
    pieces: Vec<Piece>,
    doubles: Floats<f64>,
    singles: Floats<f32>,
    directions: usize,
}

impl Message {
    unsafe fn new(port: Port, pieces: Vec<Piece>, meeting: Meeting) -> Message {
        let run = meeting.run;
        assert!(
            !meeting.is_local || pieces.iter().all(|it| it.floats() == 0),
            "cannot differentiate where floats pass between processes, since this derivative takes one \
             process's inputs for the whole problem\n  --> {}\nhelp: give it each process's own part, or \
             use `grad`, `jvp`, `vjp` or `hvp`",
            run.place()
        );
        let (mut doubles, mut singles) = (Floats::new(port.f64, run), Floats::new(port.f32, run));
        for &Piece { offset, bytes, kind } in &pieces {
            // SAFETY: the caller has promised that the port holds the pieces.
            unsafe {
                match kind {
                    Kind::F64 => doubles.add_run(offset, bytes),
                    Kind::F32 => singles.add_run(offset, bytes),
                    Kind::Other => {}
                }
            }
        }
        Message { pieces, doubles, singles, directions: run.directions }
    }

    /// The kind of each piece, and the number of its derivatives.
    fn lengths(&self) -> impl Iterator<Item = (Kind, usize)> {
        self.pieces.iter().map(|it| (it.kind, it.floats() * self.directions))
    }

    fn merge(&self, doubles: Vec<f64>, singles: &[f32]) -> Vec<f64> {
        if singles.is_empty() {
            return doubles;
        }
        let mut all = reserved(doubles.len() + singles.len());
        let (mut doubles, mut singles) = (doubles.iter(), singles.iter());
        for (kind, length) in self.lengths() {
            match kind {
                Kind::F32 => all.extend(singles.by_ref().take(length).map(|&it| f64::from(it))),
                _ => all.extend(doubles.by_ref().take(length)),
            }
        }
        all
    }

    fn split(&self, all: Vec<f64>) -> (Vec<f64>, Vec<f32>) {
        let expected: usize = self.lengths().map(|it| it.1).sum();
        assert!(all.len() == expected, "{} derivatives were given for {expected}", all.len());
        if self.lengths().all(|it| it.0 != Kind::F32) {
            return (all, Vec::new());
        }
        let (mut doubles, mut singles, mut all) = (Vec::new(), Vec::new(), all.iter());
        for (kind, length) in self.lengths() {
            match kind {
                Kind::F32 => singles.extend(all.by_ref().take(length).map(|&it| it as f32)),
                _ => doubles.extend(all.by_ref().take(length)),
            }
        }
        (doubles, singles)
    }
}
