//! Sees any `Differentiable` value as a list of floats, in the order of its fields and items.

use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use crate::Differentiable;
use crate::differentiable::{Order, Walker};
use crate::lanes::Extent;
use crate::primitive::Primitive;
use crate::runtime::filled;

#[derive(Clone, Copy)]
pub struct Entry {
    pub value: f64,
    /// The float is an `f32`.
    pub single: bool,
}

pub fn read<T: Differentiable + ?Sized>(value: &T) -> Vec<Entry> {
    let mut entries = filled(Extent::of(value).count(), Entry { value: 0.0, single: false });
    visit(value, |position, entry| entries[position] = entry);
    entries
}

/// Shows `visit` each float of `value`, with its position.
pub fn visit<T: Differentiable + ?Sized>(value: &T, visit: impl FnMut(usize, Entry)) {
    struct Reader<V>(RefCell<(usize, V)>);

    impl<V: FnMut(usize, Entry)> Walker for &Reader<V> {
        const ORDER: Order = Order::Declared;

        unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
            let (position, visit) = &mut *self.0.borrow_mut();
            // SAFETY: the run is part of a borrowed value.
            for float in unsafe { core::slice::from_raw_parts(floats, count) } {
                visit(*position, Entry { value: float.widen(), single: size_of::<F>() == 4 });
                *position += 1;
            }
        }
    }

    // SAFETY: a value has its own shape, and the walker only reads.
    unsafe { T::walk(value, value, &Reader(RefCell::new((0, visit)))) };
}

/// Sets each float of `value` to what `entry` gives for its position.
pub fn write<T: Differentiable + ?Sized>(value: &mut T, entry: impl Fn(usize) -> f64) {
    #[derive(Clone, Copy)]
    struct Writer<'a> {
        position: &'a Cell<usize>,
        entry: &'a dyn Fn(usize) -> f64,
    }

    impl Walker for Writer<'_> {
        const ORDER: Order = Order::Declared;

        unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
            let start = self.position.replace(self.position.get() + count);
            for index in 0..count {
                let float = F::narrow((self.entry)(start + index));
                // SAFETY: the run is part of an exclusively borrowed value.
                unsafe { floats.add(index).cast_mut().write(float) };
            }
        }
    }

    let value = &raw mut *value;
    // SAFETY: a value has its own shape, and this one may be written.
    unsafe { T::walk(value, value, Writer { position: &Cell::new(0), entry: &entry }) };
}
