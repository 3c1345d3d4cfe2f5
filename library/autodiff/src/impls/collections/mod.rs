//! `VecDeque`, `BTreeMap` and `HashMap`.

mod btree;
mod deque;
#[cfg(feature = "std")]
mod hash;
#[cfg(feature = "std")]
mod key_order;

use crate::Differentiable;
use crate::difference::{Difference, same_length};

/// Compares two maps, given each value of the first with the one that the second has for its key.
#[inline]
fn compare_maps<'a, V: Differentiable + 'a, E: Difference>(
    lengths: [usize; 2],
    values: impl Iterator<Item = (&'a V, Option<&'a V>)>,
) -> Result<(), E> {
    same_length(lengths[0], lengths[1])?;
    for (position, (value, shadow)) in values.enumerate() {
        let Some(shadow) = shadow else {
            let key = format_args!("has a key at position {position}");
            return Err(E::new(key, format_args!("lacks that key")));
        };
        let step = format_args!(".values()[{position}]");
        value.compare_shape(shadow).map_err(|difference: E| difference.within(step))?;
    }
    Ok(())
}
