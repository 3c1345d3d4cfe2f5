//! Works out a pattern from the graph of a run.
//!
//! The inputs that a node depends on are its *set*. Sets are made only where they are wanted, each by a
//! search down the graph, so a sum of a million terms costs one search and not a million sets. If the
//! searches keep passing the same nodes, those get sets too, at which later searches stop.

use alloc::vec::Vec;
use core::ops::Range;

use autodiff_abi::codes::Join;

use super::layout::Layout;
use crate::runtime::{Graph, listed, note, table};

/// The searches may pass this many nodes for each that there is, and for each input that they find.
const PATIENCE: usize = 16;

/// The pattern of the Jacobian of some nodes.
pub fn jacobian(graph: &Graph, outputs: &[u32]) -> Layout {
    let (sets, mut layout) = (Sets::of(graph, outputs), Layout::new(graph.inputs()));
    outputs.iter().for_each(|&it| layout.push_row(sets.inputs(sets.number(it))));
    layout
}

/// The pattern of the Hessian of a node.
pub fn hessian(graph: &Graph, output: u32) -> Layout {
    let meetings = meetings(graph, output);
    let (sets, size) = (Sets::of(graph, meetings.as_flattened()), graph.inputs());
    let count = sets.ranges.len();
    let partners = Layout::from_pairs(count, count, || {
        meetings
            .iter()
            .map(|it| it.map(|node| sets.number(node)))
            .flat_map(|[a, b]| [[a, b], [b, a]])
    });
    let holders = Layout::from_pairs(size, count, || {
        let met = (0..count as u32).filter(|&set| !partners.row(set as usize).is_empty());
        met.flat_map(|set| sets.inputs(set).iter().map(move |&input| [input, set]))
    });

    let (mut layout, mut row) = (Layout::new(size), Vec::new());
    let (mut sets_seen, mut inputs_seen) = (table(count, usize::MAX), table(size, usize::MAX));
    for input in 0..size {
        let is_new = |seen: &mut usize| core::mem::replace(seen, input) != input;
        for &set in holders.row(input).iter().flat_map(|&set| partners.row(set as usize)) {
            if row.len() < size && is_new(&mut sets_seen[set as usize]) {
                let new =
                    sets.inputs(set).iter().filter(|&&it| is_new(&mut inputs_seen[it as usize]));
                new.for_each(|&other| note(&mut row, other));
            }
        }
        row.sort_unstable();
        layout.push_row(&row);
        row.clear();
    }
    layout
}

/// Pairs of nodes, such that each input of the one can have a second derivative with each of the other.
fn meetings(graph: &Graph, output: u32) -> Vec<[u32; 2]> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum State {
        Unused,
        Used,
        /// All its inputs meet each other already, so nothing below it can add an entry.
        Covered,
    }
    use State::{Covered, Unused, Used};

    let (mut states, mut meetings) = (table(output as usize + 1, Unused), Vec::new());
    states[output as usize] = Used;
    for number in (0..=output).rev() {
        let Some(node) = graph.node(number) else { break };
        let [a, b] = node.operands();
        let (meeting, below) = match (states[number as usize], node.kind()) {
            (Unused, _) => continue,
            (Covered, _) => (None, [Covered; 2]),
            (Used, Join::Sum) => (None, [Used; 2]),
            (Used, Join::Product) => (Some([a, b]), [if a == b { Covered } else { Used }; 2]),
            (Used, Join::Quotient) => (Some([number, b]), [Used, Covered]),
            (Used, Join::Curve) => (Some([number; 2]), [Covered; 2]),
        };
        meeting.into_iter().for_each(|meeting| note(&mut meetings, meeting));
        for (operand, state) in [a, b].into_iter().zip(below) {
            states[operand as usize] = states[operand as usize].max(state);
        }
    }
    meetings
}

#[derive(Clone, Copy)]
struct Notes {
    /// The number of the node's set. Zero is the empty one, and for a node also says that it has none.
    set: u32,
    /// The node whose search last passed this one.
    passed_by: u32,
}

struct Sets<'a> {
    graph: &'a Graph,
    notes: Vec<Notes>,
    /// Where each set lies among the members, and the node whose search last added it.
    ranges: Vec<(Range<usize>, u32)>,
    members: Vec<u32>,
    pending: Vec<u32>,
    passed: usize,
}

impl<'a> Sets<'a> {
    fn of(graph: &'a Graph, wanted: &[u32]) -> Self {
        let count = graph.last() as usize + 1;
        let mut sets = Sets {
            graph,
            notes: table(count, Notes { set: 0, passed_by: 0 }),
            ranges: listed([(0..0, 0)]),
            members: Vec::new(),
            pending: Vec::new(),
            passed: 0,
        };
        let mut is_wanted = table(count, false);
        wanted.iter().for_each(|&node| is_wanted[node as usize] = true);
        for node in (1..count).filter(|&node| is_wanted[node]) {
            if sets.passed > PATIENCE * (count + sets.members.len()) {
                sets.make_shared(&is_wanted);
                break;
            }
            sets.make(node as u32);
        }
        sets
    }

    fn number(&self, node: u32) -> u32 {
        self.notes[node as usize].set
    }

    fn inputs(&self, set: u32) -> &[u32] {
        &self.members[self.ranges[set as usize].0.clone()]
    }

    /// Makes the wanted sets, and that of each node which more than one search would pass.
    fn make_shared(&mut self, is_wanted: &[bool]) {
        // The one search that passes each node, or zero.
        let mut owners = listed((0..).zip(is_wanted).map(|(it, &is)| if is { it } else { 0_u32 }));
        for number in (0..=self.graph.last()).rev() {
            let owner = owners[number as usize];
            let is_passed = owner != 0 && self.number(number) == 0;
            let Some(node) = self.graph.node(number).filter(|_| is_passed) else { continue };
            for operand in node.operands().into_iter().filter(|&it| self.graph.node(it).is_some()) {
                let known = &mut owners[operand as usize];
                *known = if *known == 0 || *known == owner { owner } else { operand };
            }
        }
        for node in 1..=self.graph.last() {
            if owners[node as usize] == node && self.number(node) == 0 {
                self.make(node);
            }
        }
    }

    fn make(&mut self, root: u32) {
        let Sets { graph, notes, ranges, members, pending, passed } = self;
        let (start, mut largest) = (members.len(), 0);
        let is_new = |seen: &mut u32| core::mem::replace(seen, root) != root;
        note(pending, root);
        while let Some(number) = pending.pop() {
            *passed += 1;
            let set = notes[number as usize].set as usize;
            match graph.node(number) {
                None => note(members, number - 1),
                Some(node) if set == 0 => {
                    for operand in node.operands() {
                        if operand != 0 && is_new(&mut notes[operand as usize].passed_by) {
                            note(pending, operand);
                        }
                    }
                }
                Some(_) if is_new(&mut ranges[set].1) => {
                    for at in ranges[set].0.clone() {
                        let input = members[at];
                        if is_new(&mut notes[input as usize + 1].passed_by) {
                            note(members, input);
                        }
                    }
                    largest =
                        if ranges[set].0.len() > ranges[largest].0.len() { set } else { largest };
                }
                Some(_) => {}
            }
        }
        // In a long run most sets stop growing, and then take no more room.
        notes[root as usize].set = if members.len() - start == ranges[largest].0.len() {
            members.truncate(start);
            largest
        } else {
            members[start..].sort_unstable();
            note(ranges, (start..members.len(), 0));
            ranges.len() - 1
        } as u32;
    }
}
