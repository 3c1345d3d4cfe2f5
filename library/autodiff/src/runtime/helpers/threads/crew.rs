//! The threads of one derivative, and the order in which they have run.
//!
//! Each has a *seat*, and the caller has the first. A *stop* is a place where a thread may lose its turn.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use super::baton::Baton;
use crate::runtime::helpers::suspended::Reverse;
use crate::runtime::push;
use crate::runtime::tape::Tape;

pub struct Seat {
    /// While it is the thread's turn, its tape is the context's.
    tape: Tape,
    /// Where its forward sweep has left the tape.
    pub top: *mut u8,
    pub reverse: Option<Reverse>,
    pub stack: usize,
    /// Whether this reverse sweep has a thread for it yet.
    pub is_taken: bool,
}

#[derive(Clone, Copy)]
struct Turn {
    seat: usize,
    /// Those that it has passed without losing the turn.
    stops: usize,
}

/// Only the thread whose turn it is may use anything but the baton.
pub struct Crew {
    pub baton: Arc<Baton>,
    pub seats: Vec<Seat>,
    /// The seat whose turn it is.
    pub current: usize,
    pub offers: usize,
    /// Forward mode keeps only the last.
    turns: Vec<Turn>,
    /// In the reverse sweep: the number of the turn that is being undone, and the stops left in it.
    undoing: (usize, usize),
}

impl Crew {
    pub fn new() -> Crew {
        let (baton, seats, turns) = Default::default();
        let mut crew = Crew { baton, seats, current: 0, offers: 0, turns, undoing: (0, 0) };
        crew.add_seat(None, 0);
        push(&mut crew.turns, Turn { seat: 0, stops: 0 });
        crew
    }

    pub fn add_seat(&mut self, reverse: Option<Reverse>, stack: usize) -> usize {
        let (tape, top) = (Tape::new(), core::ptr::null_mut());
        push(&mut self.seats, Seat { tape, top, reverse, stack, is_taken: false });
        self.seats.len() - 1
    }

    /// Notes that a thread goes on from a stop, or from its start, and makes `tape` its own.
    pub fn seat(&mut self, seat: usize, tape: &mut Tape) {
        let last = self.turns.len() - 1;
        if seat == self.current {
            self.turns[last].stops += 1;
            return;
        }
        mem::swap(tape, &mut self.seats[self.current].tape);
        mem::swap(tape, &mut self.seats[seat].tape);
        self.current = seat;
        if self.seats[1].reverse.is_some() {
            push(&mut self.turns, Turn { seat, stops: 0 });
        }
    }

    pub fn rewind(&mut self) {
        let last = self.turns.len() - 1;
        self.undoing = (last, self.turns[last].stops);
        self.seats[1..].iter_mut().for_each(|seat| seat.is_taken = false);
        self.seats[0].is_taken = true;
    }

    /// Goes back past a stop, or past the start of a thread. Gives this thread's seat and the seat
    /// that ran before, if that was another.
    pub fn step_back(&mut self) -> Option<[usize; 2]> {
        let (number, stops) = self.undoing;
        if stops > 0 {
            self.undoing.1 -= 1;
            return None;
        }
        let earlier = self.turns[number - 1];
        self.undoing = (number - 1, earlier.stops);
        Some([self.turns[number].seat, earlier.seat])
    }
}
