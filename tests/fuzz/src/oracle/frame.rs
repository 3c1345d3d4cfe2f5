//! The variables of one running function.

use super::dual::Dual;
use crate::ast::{Buffer, Program, Scalar};

#[derive(Clone)]
pub enum Item {
    Count(usize),
    Double(Dual),
    Pair(Box<[Dual; 2]>),
    Boxed(Dual),
    List(Vec<Dual>),
    /// Only its length matters.
    Text(usize),
}

pub struct Frame<'a> {
    pub program: &'a Program,
    pub fuel: &'a mut usize,
    pub depth: usize,
    pub open_loops: usize,
    pub counters: [usize; 3],
    pub scalars: [Dual; Scalar::COUNT],
    pub buffers: [Vec<Dual>; Buffer::COUNT],
    pub item: Item,
    pub items: Vec<Item>,
}
