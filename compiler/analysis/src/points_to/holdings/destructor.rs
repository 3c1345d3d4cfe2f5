//! Reads from a destructor which fields of a value are std's vectors and boxes, and so on for their items.

use std::collections::BTreeMap;

use autodiff_ir::flow::{Graph, Homes, Loop, Loops, closure, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{
    Affine, Block, Callee, Function, IntPredicate, Op, Program, Role, Terminator, Value,
};

/// An allocation that a value always owns, unless its size is zero.
pub struct Buffer {
    pub place: Place,
    /// What each item owns in turn, and the offset of their number in the value.
    pub within: Vec<Buffer>,
    pub length: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The offsets of the address and of the capacity in the value. A box of one item has no capacity.
    pub pointer: i64,
    pub capacity: Option<i64>,
    pub item_bytes: i64,
}

/// The value whose fields are looked for.
#[derive(Clone, Copy)]
struct Owner<'a> {
    /// For an item: the owner of its buffer, where that is, and the loop that drops the items.
    outer: Option<(&'a Owner<'a>, Place, Option<Frame>)>,
    /// The blocks in which dropping it starts and ends.
    ends: [Block; 2],
}

struct Destructor<'a> {
    function: &'a Function,
    graph: Graph,
    loops: Loops,
    homes: Homes,
    frees: Vec<Value>,
}

/// `function` drops the value whose address is behind its parameter. The buffers come in order.
pub fn buffers(program: &dyn Program, function: &Function) -> Vec<Buffer> {
    let graph = Graph::returning(function);
    let returns = |it: &Block| matches!(function[*it].end, Terminator::Return(_));
    let [exit] = Vec::from_iter(graph.order.iter().copied().filter(returns))[..] else {
        return Vec::new();
    };
    let frees = function
        .instructions(&graph.order)
        .filter(|&it| is_free_of_std(program, function, it))
        .collect();
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let destructor = Destructor { function, graph, loops, homes, frees };
    destructor.buffers(&Owner { outer: None, ends: [function.entry, exit] })
}

/// A destructor of another crate may mean anything by a capacity of zero, such as a borrow.
fn is_free_of_std(program: &dyn Program, function: &Function, value: Value) -> bool {
    let Op::Call(call) = &function[value].op else { return false };
    matches!(call.callee, Callee::Direct(to, _) if program.role(to) == Role::Free { rust: true })
        && function[value].location.is_some_and(|location| {
            let frames = program.positions(location);
            frames.len() > 1 && frames.iter().rev().skip(1).all(|it| it.is_std())
        })
}

/// The one value in a sum, with its factor. A constant has none.
fn only_term(sum: &Affine) -> Option<(Option<Value>, i64)> {
    sum.0.first_key_value().filter(|_| sum.0.len() == 1).map(|(&term, &times)| (term, times))
}

impl Destructor<'_> {
    fn buffers(&self, owner: &Owner) -> Vec<Buffer> {
        let mut found = BTreeMap::<Place, Vec<Block>>::new();
        for &free in &self.frees {
            if let Some(place) = self.place(owner, free) {
                found.entry(place).or_default().extend(self.homes[free]);
            }
        }
        found.retain(|place, blocks| self.always_reaches(owner, blocks, place.capacity));
        let mut places = Vec::from_iter(found.into_keys());
        places.dedup_by_key(|it| it.pointer);
        places.into_iter().map(|place| self.buffer(owner, place)).collect()
    }

    fn place(&self, owner: &Owner, free: Value) -> Option<Place> {
        let args = &self.function[free].args;
        let (count, item_bytes) = only_term(&Affine::of(self.function, args[1]))?;
        let capacity = count.map_or(Some(None), |it| self.field(owner, it).map(Some))?;
        Some(Place { pointer: self.field(owner, args[0])?, capacity, item_bytes })
    }

    fn buffer(&self, owner: &Owner, place: Place) -> Buffer {
        if place.capacity.is_none() {
            let within = self.buffers(&Owner { outer: Some((owner, place, None)), ..*owner });
            return Buffer { place, within, length: None };
        }
        let by_loop = |id: Loop| {
            let frame = self.frame(id)?;
            let length = Some(self.field(owner, self.count(frame)?)?);
            let item = Owner {
                outer: Some((owner, place, Some(frame))),
                ends: [frame.header, frame.latch],
            };
            let within = self.buffers(&item);
            (!within.is_empty() && self.always_reaches(owner, &[frame.header], length))
                .then_some(Buffer { place, within, length })
        };
        self.loops.all.keys().find_map(by_loop).unwrap_or(Buffer {
            place,
            within: Vec::new(),
            length: None,
        })
    }

    /// The offset in the owner from which a word is loaded.
    fn field(&self, owner: &Owner, word: Value) -> Option<i64> {
        let function = self.function;
        let loaded_from = |value: Value| match function.parts(value) {
            (Op::Load(_), &[address]) if function[value].ty.is_word_sized() => Some(address),
            _ => None,
        };
        let mut address = match owner.outer {
            Some((_, place, Some(frame))) => {
                let (first, step) = self.scan(frame).progression(function, loaded_from(word)?)?;
                (step == place.item_bytes).then_some(first)?
            }
            _ => Affine::of(function, loaded_from(word)?),
        };
        let offset = address.0.remove(&None).unwrap_or(0);
        let (Some(base), 1) = only_term(&address)? else { return None };
        let is_inside = match owner.outer {
            Some((outer, place, _)) => {
                offset < place.item_bytes && self.field(outer, base)? == place.pointer
            }
            None => loaded_from(base)? == function.parameters[0],
        };
        (is_inside && offset >= 0).then_some(offset)
    }

    /// Whether dropping the owner runs one of `blocks`, unless the field at `count` is zero. Any other way
    /// round them is another variant of an enum, or a count of references.
    fn always_reaches(&self, owner: &Owner, blocks: &[Block], count: Option<i64>) -> bool {
        let [start, end] = owner.ends;
        let onward = |from: Block| {
            let (stops, empty) =
                (from == end || blocks.contains(&from), self.when_zero(owner, from, count));
            self.graph.successors[from]
                .iter()
                .copied()
                .filter(move |&to| !stops && Some(to) != empty)
        };
        blocks.contains(&end) || !closure([start], onward).contains(&end)
    }

    /// Where a block goes if it finds a field to be zero.
    fn when_zero(&self, owner: &Owner, block: Block, field: Option<i64>) -> Option<Block> {
        let ([word, zero], equal) = self.comparison(block)?;
        (self.function.bits_of(zero) == Some(0) && self.field(owner, word)? == field?)
            .then_some(equal)
    }

    /// The two values by which a block branches, and where it goes if they are equal.
    fn comparison(&self, block: Block) -> Option<([Value; 2], Block)> {
        let Terminator::Branch(test, then, otherwise) = self.function[block].end else {
            return None;
        };
        match self.function.parts(test) {
            _ if then == otherwise => None,
            (Op::IntCompare(IntPredicate::Equal), &[a, b]) => Some(([a, b], then)),
            (Op::IntCompare(IntPredicate::NotEqual), &[a, b]) => Some(([a, b], otherwise)),
            _ => None,
        }
    }

    fn scan(&self, frame: Frame) -> Scan<'_> {
        Scan { loops: &self.loops, homes: &self.homes, frame }
    }

    /// That of a loop which is left only at its end.
    fn frame(&self, id: Loop) -> Option<Frame> {
        let (data, graph) = (&self.loops.all[id], &self.graph);
        let leaves =
            |it: &&Block| graph.successors[**it].iter().any(|&to| !self.loops.contains(id, to));
        let [&last] = Vec::from_iter(data.blocks.iter().filter(leaves))[..] else { return None };
        let sources = &graph.predecessors[data.header];
        let entries = sources.iter().filter(|&&it| !self.loops.contains(id, it)).count();
        (sources.len() == 2 && entries == 1 && sources.contains(&last))
            .then(|| Frame::new(graph, &self.loops, id))
    }

    /// The value that says how often a loop runs.
    fn count(&self, frame: Frame) -> Option<Value> {
        let (sides, _) = self.comparison(frame.latch).filter(|it| it.1 == frame.exit)?;
        let [a, b] = sides.map(|it| self.scan(frame).progression(self.function, it));
        let ((first, step), (bound, other)) = a.zip(b)?;
        let step = step.checked_sub(other)?;
        let (count, times) = only_term(&bound.plus(&first, -1).plus(&Affine::term(None, step), 1))?;
        count.filter(|_| times == step)
    }
}
