// What the patches of LU factors need of their exchanges.

use crate::linalg::patching::{self, dense};

/// Marks factors as held. It is in the last place, which the exchanges of a square matrix never reach.
const HELD: (usize, usize) = (1, 1);

impl<D: Dim> PermutationSequence<D>
where
    DefaultAllocator: Allocator<D>,
{
    /// Says that the next rule's `run` overwrites the exchanges.
    #[inline(always)]
    pub(super) fn expect_exchanges<T>(&mut self, rules: &dense::Rules<T>) {
        patching::overwrites(rules, core::slice::from_mut(&mut self.len));
        patching::overwrites(rules, self.ipiv.as_mut_slice());
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.len = other.len;
        self.ipiv.copy_from(&other.ipiv);
    }

    pub(super) fn permute_slice(&self, items: &mut [usize]) {
        self.ipiv.as_slice()[..self.len].iter().for_each(|&(a, b)| items.swap(a, b));
    }

    #[inline]
    pub(super) fn is_held(&self) -> bool {
        self.ipiv.as_slice().last() == Some(&HELD)
    }

    #[inline]
    pub(super) fn set_held(&mut self, is_held: bool) {
        if let Some(last) = self.ipiv.as_mut_slice().last_mut() {
            *last = if is_held { HELD } else { (0, 0) };
        }
    }
}
