//! `HashMap`. A map and its shadow need equal keys, but may differ in hasher, capacity and order.

use core::hash::{BuildHasher, Hash};
use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};
use std::collections::HashMap;

use super::{compare_maps, key_order};
use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Order, Walker};
use crate::layout::{confirm, mirror};

/// How many control bytes the table reads at once.
const GROUP: usize = if cfg!(any(target_feature = "sse2", target_feature = "lsx")) {
    16
} else if cfg!(target_arch = "wasm32") {
    8
} else {
    size_of::<usize>()
};

/// The mirror of a map.
struct Map<S> {
    hasher: S,
    table: Table,
}

/// One allocation holds the buckets in falling order, and then a control byte for each.
struct Table {
    last_bucket: usize,
    control: NonNull<u8>,
    room: usize,
    length: usize,
}

/// Clones a value as its shadow.
#[repr(transparent)]
struct Zeroing<V>(V);

impl<V: Differentiable> Clone for Zeroing<V> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.zeroed())
    }
}

// SAFETY: the table is declared whole, the keys and the hasher are opaque, and every value is walked.
unsafe impl<K, V, S> Differentiable for HashMap<K, V, S>
where
    K: Eq + Hash + Clone,
    V: Differentiable,
    S: BuildHasher + Clone,
{
    const CONTENTS: Contents = Contents::Mixed;

    /// Only a clone keeps the order of iteration, on which a function's value may depend.
    #[inline]
    fn zeroed(&self) -> Self {
        // SAFETY: a transparent wrapper changes no layout, and the clone is moved out once.
        unsafe {
            let clone = ManuallyDrop::new((*mirror::<_, HashMap<K, Zeroing<V>, S>>(self)).clone());
            mirror::<_, Self>(&raw const clone).read()
        }
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        let values = self.iter().map(|(key, value)| (value, shadow.get(key)));
        compare_maps([self.len(), shadow.len()], values)
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: the mirror is confirmed. Only full buckets are read, each with the value that the
        // shadow has for its key.
        unsafe {
            let map = mirror::<_, Map<S>>(this);
            let Table { last_bucket, control, room, length } = (&raw const (*map).table).read();
            let counts = (length, length.wrapping_add(room));
            confirm(counts == ((*this).len(), (*this).capacity()), "`HashMap`");
            walker.opaque((&raw const (*map).hasher).cast(), size_of::<S>());
            let cell = (&raw const (*map).table.control).cast::<*const u8>();
            if last_bucket == 0 {
                // A map that has not allocated points to a static.
                return walker.opaque(cell.cast(), size_of::<*const u8>());
            }

            let buckets = last_bucket + 1;
            let align = align_of::<(K, V)>().max(GROUP);
            let before = (buckets * size_of::<(K, V)>()).next_multiple_of(align);
            let start = control.as_ptr().sub(before);
            let control = walker.allocation(start, before + buckets + GROUP).add(before);
            walker.pointer(cell, control);

            let entry = |bucket: usize| control.cast::<(K, V)>().sub(bucket + 1);
            let visit = |bucket: usize| {
                let (key, value) = (&raw const (*entry(bucket)).0, &raw const (*entry(bucket)).1);
                walker.opaque(key.cast(), size_of::<K>());
                V::walk(
                    value,
                    if ptr::eq(this, shadow) { value } else { find(shadow, &*key) },
                    walker,
                );
            };
            let full = (0..buckets).filter(|&bucket| *control.add(bucket) < 0x80);
            if const { !matches!(W::ORDER, Order::Any) } {
                key_order::sorted(full, |bucket| &(*entry(bucket)).0).into_iter().for_each(visit);
            } else {
                full.for_each(visit);
            }
        }
    }

    crate::__fit_tangent_by_replacing!();
}

/// The value for `key`, by a pointer that keeps its right to write.
#[inline]
unsafe fn find<K: Eq + Hash, V, S: BuildHasher>(map: *const HashMap<K, V, S>, key: &K) -> *const V {
    // SAFETY: the caller passes a valid map, whose values lie in its table.
    unsafe {
        let value = (*map).get(key).expect("a key of a `HashMap` is not equal to its own clone");
        (*mirror::<_, Map<S>>(map))
            .table
            .control
            .as_ptr()
            .with_addr(ptr::from_ref(value).addr())
            .cast()
    }
}
