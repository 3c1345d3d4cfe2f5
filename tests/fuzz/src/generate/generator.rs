//! What the generator knows of the function that it is making.

use crate::ast::{Buffer, Counter, Scalar};
use crate::random::Random;

#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    /// Formatting and parsing, and the enums that return their results through memory.
    Texts,
    Growth,
    Moves,
    NarrowIntegers,
    Kinks,
    /// Branches on signs and bits, and signs that are changed through bits.
    Signs,
    Rules,
    Checkpoints,
}

/// What a function has written, and so what its result should depend on.
#[derive(Clone, Default)]
pub struct Written {
    pub scalars: Vec<Scalar>,
    pub buffers: Vec<Buffer>,
    pub item: bool,
    pub items: bool,
}

/// Makes one function.
pub struct Generator<'a> {
    pub random: &'a mut Random,
    /// A function keeps to a few variables, so that its statements depend on each other.
    pub scalars: Vec<Scalar>,
    pub buffers: Vec<Buffer>,
    pub written: Written,
    pub counters: Vec<Counter>,
    /// What the enclosing closures bind.
    pub bound: Vec<Scalar>,
    /// Mutably borrowed buffers.
    pub hidden: Vec<Buffer>,
    /// How many helpers it may call.
    pub callees: usize,
    pub topics: &'a [Topic],
}

impl Generator<'_> {
    pub fn writes_scalar(&mut self, scalar: Scalar) -> Scalar {
        if !self.written.scalars.contains(&scalar) {
            self.written.scalars.push(scalar);
        }
        scalar
    }

    pub fn writes_buffer(&mut self, buffer: Buffer) -> Buffer {
        if !self.written.buffers.contains(&buffer) {
            self.written.buffers.push(buffer);
        }
        buffer
    }

    pub fn scalar_to_write(&mut self) -> Scalar {
        let scalar = self.random.pick(&self.scalars);
        self.writes_scalar(scalar)
    }

    /// One of the function's own buffers if any fits, or else a `Vec`.
    pub fn buffer_where(&mut self, fits: impl Fn(Buffer) -> bool) -> Buffer {
        let among = |buffers: &[Buffer]| -> Vec<Buffer> {
            buffers
                .iter()
                .copied()
                .filter(|buffer| fits(*buffer) && !self.hidden.contains(buffer))
                .collect()
        };
        let own = among(&self.buffers);
        let choices = if own.is_empty() { among(&[Buffer::U, Buffer::V, Buffer::Z]) } else { own };
        self.random.pick(&choices)
    }

    pub fn buffer_to_write(&mut self, fits: impl Fn(Buffer) -> bool) -> Buffer {
        let buffer = self.buffer_where(fits);
        self.writes_buffer(buffer)
    }

    pub fn hiding<T>(&mut self, buffers: &[Buffer], inside: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.hidden.len();
        self.hidden.extend(buffers);
        let result = inside(self);
        self.hidden.truncate(before);
        result
    }

    pub fn binding<T>(&mut self, has_partner: bool, inside: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.bound.len();
        self.bound.extend(&[Scalar::P, Scalar::Q][..1 + usize::from(has_partner)]);
        let result = inside(self);
        self.bound.truncate(before);
        result
    }

    pub fn counting<T>(&mut self, counter: Counter, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.counters.push(counter);
        let result = inside(self);
        self.counters.pop();
        result
    }
}

pub fn is_vector(buffer: Buffer) -> bool {
    is_local_vector(buffer) || matches!(buffer, Buffer::History | Buffer::Spare)
}

pub fn is_local_vector(buffer: Buffer) -> bool {
    matches!(buffer, Buffer::U | Buffer::V | Buffer::Z)
}
