//! Keeps the values of a large matrix that was dropped, as room for the next one of its pattern.
//!
//! An allocator takes memory of that size from the system each time, which costs more than filling it.

use alloc::vec::Vec;
#[cfg(feature = "std")]
use std::sync::{Arc, Mutex, Weak};

#[derive(Clone, Default)]
pub struct Spare(#[cfg(feature = "std")] Arc<Mutex<Vec<f64>>>);

/// The way back to a pattern's spare, which ends with the pattern.
#[derive(Clone, Default)]
pub struct Home(#[cfg(feature = "std")] Weak<Mutex<Vec<f64>>>);

impl Spare {
    /// An empty vector, which may have room, and where to leave it.
    pub fn take(&self) -> (Vec<f64>, Home) {
        #[cfg(feature = "std")]
        if let Ok(mut spare) = self.0.try_lock() {
            return (core::mem::take(&mut spare), Home(Arc::downgrade(&self.0)));
        }
        Default::default()
    }
}

impl Home {
    #[cfg_attr(not(feature = "std"), allow(unused_variables, clippy::ptr_arg))]
    pub fn leave(&self, values: &mut Vec<f64>) {
        #[cfg(feature = "std")]
        if size_of_val(&values[..]) >= crate::runtime::SMALLEST_SPARE
            && let Some(spare) = self.0.upgrade()
            && let Ok(mut spare) = spare.try_lock()
        {
            values.clear();
            *spare = core::mem::take(values);
        }
    }
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn only_large_values_come_back_and_only_once() {
        let (spare, large) = (Spare::default(), crate::runtime::SMALLEST_SPARE / size_of::<f64>());
        for (length, kept) in [(large - 1, 0), (large, large)] {
            spare.take().1.leave(&mut vec![1.0; length]);
            let room = spare.take().0;
            assert_eq!((room.len(), room.capacity(), spare.take().0.capacity()), (0, kept, 0));
        }
    }
}
