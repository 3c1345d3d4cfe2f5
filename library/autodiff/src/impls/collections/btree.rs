//! `BTreeMap`. A map and its shadow need equal keys, but their trees may branch differently.

use alloc::collections::BTreeMap;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use super::compare_maps;
use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker};
use crate::layout::{confirm, mirror};

const CAPACITY: usize = 11;

/// The mirror of a map.
struct Tree<K, V> {
    root: Option<Root<K, V>>,
    length: usize,
}

struct Root<K, V> {
    height: usize,
    node: NonNull<Node<K, V>>,
}

struct Node<K, V> {
    parent: Option<NonNull<Branch<K, V>>>,
    index_in_parent: MaybeUninit<u16>,
    length: u16,
    keys: [MaybeUninit<K>; CAPACITY],
    values: [MaybeUninit<V>; CAPACITY],
}

/// A node that is not a leaf.
#[repr(C)]
struct Branch<K, V> {
    node: Node<K, V>,
    children: [MaybeUninit<NonNull<Node<K, V>>>; CAPACITY + 1],
}

// SAFETY: every node is declared with the pointers to it and from it, and every value is walked.
unsafe impl<K: Ord + Clone, V: Differentiable> Differentiable for BTreeMap<K, V> {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        // Collecting would sort what is in order already, which is much code for the engine to read.
        let mut zeroed = Self::new();
        zeroed.extend(self.iter().map(|(key, value)| (key.clone(), value.zeroed())));
        zeroed
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        let pairs = self.iter().zip(shadow);
        let values = pairs.map(|((key, ours), (other, theirs))| {
            (ours, if key == other { Some(theirs) } else { shadow.get(key) })
        });
        compare_maps([self.len(), shadow.len()], values)
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: the mirror is confirmed, and both maps have `length` values.
        unsafe {
            let tree = mirror::<_, Tree<K, V>>(this);
            confirm((*tree).length == (*this).len(), "`BTreeMap`");
            let Some(root) = &(*tree).root else { return };
            let (cell, height) = ((&raw const root.node).cast::<*const u8>(), root.height);
            if let Some(last) = (*this).values().next_back() {
                confirm(ptr::eq(last, last_value(root)), "`BTreeMap`");
            }
            declare::<K, V, W>(cell, height, walker);
            if (*tree).length == 0 {
                return;
            }
            let (mut ours, mut theirs) = (Values::of(tree), Values::<K, V>::of(mirror(shadow)));
            for _ in 0..(*tree).length {
                V::walk(ours.next(), theirs.next(), walker);
            }
        }
    }

    crate::__fit_tangent_by_replacing!();
}

/// Where a branch keeps its pointer to a child.
#[inline]
unsafe fn child<K, V>(branch: *const Node<K, V>, index: usize) -> *const *const Node<K, V> {
    // SAFETY: the caller passes a branch, and an index up to its length.
    unsafe { (&raw const (*branch.cast::<Branch<K, V>>()).children[index]).cast() }
}

#[inline]
unsafe fn last_value<K, V>(root: &Root<K, V>) -> *const V {
    // SAFETY: the caller passes the root of a map that has values, so none of its nodes is empty.
    unsafe {
        let mut node = root.node.as_ptr().cast_const();
        for _ in 0..root.height {
            node = *child(node, (*node).length.into());
        }
        (&raw const (*node).values[usize::from((*node).length) - 1]).cast()
    }
}

/// Shows `walker` the node that `cell` leads to and all below it. Returns the pointer to go on with.
unsafe fn declare<K, V, W: Walker>(
    cell: *const *const u8,
    height: usize,
    walker: W,
) -> *const Node<K, V> {
    // SAFETY: a node of some height is a branch, and has one more child than it has keys.
    unsafe {
        let entered = match height {
            0 => walker.allocation(*cell, size_of::<Node<K, V>>()),
            _ => walker.allocation(*cell, size_of::<Branch<K, V>>()),
        };
        walker.pointer(cell, entered);
        let node = entered.cast::<Node<K, V>>();
        walker.opaque((&raw const (*node).keys).cast(), CAPACITY * size_of::<K>());
        if height > 0 {
            for index in 0..usize::from((*node).length) + 1 {
                let child = declare::<K, V, W>(child(node, index).cast(), height - 1, walker);
                walker.pointer((&raw const (*child).parent).cast(), entered);
            }
        }
        node
    }
}

/// Goes through the values in order. Unlike std's iterator, it keeps their right to be written.
struct Values<K, V> {
    node: *const Node<K, V>,
    height: usize,
    /// The next value is the first that follows the start of the child with this index.
    index: usize,
}

impl<K, V> Values<K, V> {
    #[inline]
    unsafe fn of(tree: *const Tree<K, V>) -> Self {
        // SAFETY: the caller passes a map that has values.
        let root = unsafe { (*tree).root.as_ref().unwrap_unchecked() };
        Self { node: root.node.as_ptr(), height: root.height, index: 0 }
    }

    #[inline]
    unsafe fn next(&mut self) -> *const V {
        // SAFETY: the caller knows that a value is left, so the way up ends before the root does.
        unsafe {
            while self.height > 0 {
                let node = *child(self.node, self.index);
                *self = Self { node, height: self.height - 1, index: 0 };
            }
            while self.index == usize::from((*self.node).length) {
                let node = (*self.node).parent.unwrap_unchecked().as_ptr().cast();
                let index = (*self.node).index_in_parent.assume_init().into();
                *self = Self { node, height: self.height + 1, index };
            }
            self.index += 1;
            (&raw const (*self.node).values[self.index - 1]).cast()
        }
    }
}
