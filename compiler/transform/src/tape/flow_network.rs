//! Minimum cuts, by Dinic's algorithm.

use std::collections::VecDeque;

pub const SOURCE: usize = 0;
pub const SINK: usize = 1;
/// A capacity that is never cut.
pub const UNLIMITED: u64 = 1 << 62;

struct Arc {
    to: usize,
    room: u64,
}

pub struct Network {
    /// An arc and its opposite differ in the lowest bit of their index.
    arcs: Vec<Arc>,
    leaving: Vec<Vec<usize>>,
}

impl Network {
    pub fn new() -> Network {
        Network { arcs: Vec::new(), leaving: vec![Vec::new(); 2] }
    }

    pub fn add_node(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn add_arc(&mut self, from: usize, to: usize, capacity: u64) {
        for (from, to, room) in [(from, to, capacity), (to, from, 0)] {
            self.leaving[from].push(self.arcs.len());
            self.arcs.push(Arc { to, room });
        }
    }

    /// The capacity of the minimum cut nearest the source, and whether each node is before it.
    pub fn cut(mut self) -> (u64, Vec<bool>) {
        let mut total = 0u64;
        loop {
            let levels = self.levels();
            if levels[SINK].is_none() {
                return (total, levels.iter().map(Option::is_some).collect());
            }
            let mut tried = vec![0; self.leaving.len()];
            while let Some(flow) = self.augment(&levels, &mut tried) {
                total = total.saturating_add(flow);
            }
        }
    }

    fn levels(&self) -> Vec<Option<u32>> {
        let mut levels = vec![None; self.leaving.len()];
        levels[SOURCE] = Some(0);
        let mut queue = VecDeque::from([SOURCE]);
        while let Some(node) = queue.pop_front() {
            for arc in self.leaving[node].iter().map(|&arc| &self.arcs[arc]) {
                if arc.room > 0 && levels[arc.to].is_none() {
                    levels[arc.to] = levels[node].map(|level| level + 1);
                    queue.push_back(arc.to);
                }
            }
        }
        levels
    }

    /// Fills one shortest path, if there is one, and returns how much it took.
    fn augment(&mut self, levels: &[Option<u32>], tried: &mut [usize]) -> Option<u64> {
        let (mut node, mut path) = (SOURCE, Vec::<usize>::new());
        while node != SINK {
            match self.leaving[node].get(tried[node]) {
                Some(&arc) => {
                    let Arc { to, room } = self.arcs[arc];
                    if room > 0 && levels[to] == levels[node].map(|level| level + 1) {
                        path.push(arc);
                        node = to;
                    } else {
                        tried[node] += 1;
                    }
                }
                None => {
                    let arc = path.pop()?;
                    node = self.arcs[arc ^ 1].to;
                    tried[node] += 1;
                }
            }
        }
        let flow = path.iter().map(|&arc| self.arcs[arc].room).min().unwrap_or(0);
        for arc in path {
            self.arcs[arc].room -= flow;
            self.arcs[arc ^ 1].room += flow;
        }
        Some(flow)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_takes_one_wide_arc_over_two_narrower_ones() {
        let mut network = Network::new();
        let [shared, left, right] = [(); 3].map(|()| network.add_node());
        network.add_arc(SOURCE, shared, 3);
        for side in [left, right] {
            network.add_arc(shared, side, UNLIMITED);
            network.add_arc(side, SINK, 2);
        }
        assert_eq!(network.cut(), (3, vec![true, false, false, false, false]));
    }

    #[test]
    fn the_cut_takes_the_narrow_arc_of_a_chain() {
        let mut network = Network::new();
        let [first, second] = [(); 2].map(|()| network.add_node());
        network.add_arc(SOURCE, first, 5);
        network.add_arc(first, second, 1);
        network.add_arc(second, SINK, 5);
        assert_eq!(network.cut(), (1, vec![true, false, true, false]));
    }
}
