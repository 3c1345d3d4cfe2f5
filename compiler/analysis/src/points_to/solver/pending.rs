//! The sites that are to be looked at again. A large object queues all its readers whenever it grows, so
//! adding one must take no search.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use autodiff_ir::Value;
use cranelift_entity::{EntityRef, SecondaryMap};

use crate::site::{Instance, Site};

const BITS: usize = u64::BITS as usize;

#[derive(Default)]
pub struct Pending {
    /// A bit for each value, and how many are set.
    values: SecondaryMap<Instance, (Vec<u64>, usize)>,
    /// Those that have any.
    instances: BTreeSet<Instance>,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    pub fn insert(&mut self, Site { instance, value }: Site) {
        let (words, count) = &mut self.values[instance];
        let (word, bit) = (value.index() / BITS, 1 << (value.index() % BITS));
        words.resize(words.len().max(word + 1), 0);
        if *count == 0 {
            self.instances.insert(instance);
        }
        *count += usize::from(words[word] & bit == 0);
        words[word] |= bit;
    }

    pub fn extend(&mut self, sites: impl IntoIterator<Item = impl Borrow<Site>>) {
        sites.into_iter().for_each(|site| self.insert(*site.borrow()));
    }

    /// Takes the first from `start` on, or else the first of all.
    pub fn take_from(&mut self, start: Option<Site>) -> Option<Site> {
        let ahead = start.and_then(|Site { instance, value }| {
            let later = || self.instances.range((Excluded(instance), Unbounded)).next();
            self.first_in(instance, value.index()).or_else(|| self.first_in(*later()?, 0))
        });
        let site = ahead.or_else(|| self.first_in(*self.instances.first()?, 0))?;
        let (words, count) = &mut self.values[site.instance];
        words[site.value.index() / BITS] &= !(1 << (site.value.index() % BITS));
        *count -= 1;
        if *count == 0 {
            self.instances.remove(&site.instance);
        }
        Some(site)
    }

    fn first_in(&self, instance: Instance, from: usize) -> Option<Site> {
        let mut words = self.values[instance].0.iter().enumerate().skip(from / BITS);
        words.find_map(|(at, &word)| {
            let word = if at == from / BITS { word & u64::MAX << (from % BITS) } else { word };
            let value = (word != 0).then(|| Value::new(at * BITS + word.trailing_zeros() as usize));
            Some(Site { instance, value: value? })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sites_come_in_order_and_then_from_the_start() {
        let site = |(a, b)| Site { instance: Instance::new(a), value: Value::new(b) };
        let mut pending = Pending::default();
        pending.extend([(2, 0), (1, 200), (1, 63), (0, 5), (1, 64), (1, 200)].map(site));
        let next = |&last: &Site| pending.take_from(Some(last));
        let taken = Vec::from_iter(std::iter::successors(Some(site((1, 64))), next).skip(1));
        assert!(taken == [(1, 64), (1, 200), (2, 0), (0, 5), (1, 63)].map(site));
        assert!(pending.is_empty());
    }
}
