//! The types that derivatives can enter and leave through.
//!
//! A type says what it is made of, through [`Differentiable::walk`]; a [`Walker`] says what to do
//! with each part. The two traits are defined by each other, and so share this file.

use crate::difference::Difference;
use crate::primitive::Primitive;

/// A type whose floats can carry derivatives.
///
/// Every differentiated parameter and result implements it. A derivative has the same type as its
/// value, and the same *shape*: equal lengths and equal enum variants, at every depth.
///
/// It is implemented for `f32`, `f64`, arrays, slices, tuples, `Vec`, `VecDeque`, `BTreeMap`,
/// `HashMap`, `Box` and `Option`, and for integers, `bool`, `char` and `String`, which carry no
/// derivative. The cargo features `nalgebra`, `ndarray`, `faer`, `glam` and `num-complex` add those
/// crates' types. [Derive it](derive@crate::Differentiable) for your own types.
///
/// ```
/// use autodiff::Differentiable;
///
/// let value = (vec![1.0, 2.0], Some(3.0_f32), 7_usize);
/// assert_eq!(value.zeroed(), (vec![0.0, 0.0], Some(0.0), 7));
/// ```
///
/// # Safety
///
/// The hidden items describe the type's memory to the engine, and are not a stable interface. Use
/// the derive.
#[autodiff_macros::library_diagnostic]
pub unsafe trait Differentiable {
    /// A value of the same shape whose floats are all zero, to use as a shadow.
    ///
    /// Whatever carries no derivative is cloned.
    ///
    /// ```
    /// use autodiff::Differentiable;
    ///
    /// let rows = vec![vec![1.0], vec![2.0, 3.0]];
    /// assert_eq!(rows.zeroed(), [vec![0.0], vec![0.0, 0.0]]);
    /// ```
    #[must_use]
    fn zeroed(&self) -> Self
    where
        Self: Sized;

    #[doc(hidden)]
    const CONTENTS: Contents;

    /// Succeeds only if `walk` may be given the two values.
    #[doc(hidden)]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E>;

    /// Shows `walker` every float and every pointer in `this`.
    ///
    /// # Safety
    ///
    /// Both pointers must lead to valid values of one shape, and allow what `walker` does.
    #[doc(hidden)]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W);

    /// Gives `tangent` the shape of `self`. What its floats then hold is unspecified.
    #[doc(hidden)]
    fn fit_tangent(&self, tangent: &mut Self);
}

/// What the bytes of a type are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// No floats, no pointers, and one shape.
    Plain,
    /// *Flat*: nothing but `f32`s, without padding.
    F32,
    /// *Flat*: nothing but `f64`s, without padding.
    F64,
    /// Anything else.
    Mixed,
}

impl Contents {
    pub(crate) const fn is_flat(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// What a walk in this order must take a type of `size` bytes for.
    const fn in_order(self, order: Order, size: usize) -> Self {
        match (order, self, size) {
            (Order::Declared, Self::F32, 5..) | (Order::Declared, Self::F64, 9..) => Self::Mixed,
            _ => self,
        }
    }

    /// The contents of a struct of `size` bytes, from the contents and size of each field.
    pub const fn of_fields(size: usize, mut fields: &[(Self, usize)]) -> Self {
        let mut common = Self::Plain;
        let mut covered = 0;
        while let [(contents, bytes), rest @ ..] = fields {
            if *bytes > 0 {
                if covered > 0 && *contents as u8 != common as u8 {
                    return Self::Mixed;
                }
                common = *contents;
                covered += *bytes;
            }
            fields = rest;
        }
        if common.is_flat() && covered != size { Self::Mixed } else { common }
    }
}

/// A heap allocation that a value owns, and its counterpart in the shadow.
pub struct Buffer<T> {
    /// Where the value stores `items`.
    pub cell: *const *const u8,
    pub items: *const T,
    pub shadow: *const T,
    pub length: usize,
    pub capacity: usize,
}

/// An order of a value's floats. Each costs more than the one before.
#[derive(Clone, Copy)]
pub enum Order {
    Any,
    /// The same for all values of one shape, so a `HashMap` is sorted.
    Fixed,
    /// That of the fields as they are declared, which rustc need not keep in memory.
    Declared,
}

/// What to do with the parts of a value.
///
/// Each method requires that its arguments truly describe a part of the value being walked.
#[expect(clippy::missing_safety_doc)]
pub trait Walker: Copy {
    /// The order in which it must meet the floats.
    const ORDER: Order = Order::Fixed;

    /// Meets a run of floats.
    unsafe fn floats<F: Primitive>(self, floats: *const F, shadow: *const F, count: usize);

    /// Meets bytes that carry no derivative but may hold pointers.
    #[inline]
    unsafe fn opaque(self, _memory: *const u8, _bytes: usize) {}

    /// Meets a skipped field, which may hold anything.
    #[inline]
    unsafe fn skipped(self, memory: *const u8, bytes: usize) {
        // SAFETY: no derivative enters or leaves through it.
        unsafe { self.opaque(memory, bytes) }
    }

    /// Meets an owned allocation, and returns the pointer through which to go on into it.
    #[inline]
    unsafe fn allocation(self, memory: *const u8, _bytes: usize) -> *const u8 {
        memory
    }

    /// Meets a stored pointer. `target` has its address and derives from an `allocation`.
    #[inline]
    unsafe fn pointer(self, _cell: *const *const u8, _target: *const u8) {}

    /// Meets an allocation that one pointer owns, and the items at its start.
    #[inline]
    unsafe fn buffer<T: Differentiable>(self, buffer: Buffer<T>) {
        // SAFETY: the buffer and its shadow hold `length` items of equal shapes.
        unsafe { walk_items(buffer.items, buffer.shadow, buffer.length, self) }
    }
}

/// Walks `count` neighbouring items, as one run if they are flat.
///
/// # Safety
///
/// As [`Differentiable::walk`], for each item.
#[inline]
pub unsafe fn walk_items<T: Differentiable, W: Walker>(
    items: *const T,
    shadow: *const T,
    count: usize,
    walker: W,
) {
    // SAFETY: `CONTENTS` vouches for the casts, and the caller for the range.
    unsafe {
        match const { T::CONTENTS.in_order(W::ORDER, size_of::<T>()) } {
            Contents::Plain => {}
            Contents::F32 => {
                walker.floats::<f32>(items.cast(), shadow.cast(), count * (size_of::<T>() / 4));
            }
            Contents::F64 => {
                walker.floats::<f64>(items.cast(), shadow.cast(), count * (size_of::<T>() / 8));
            }
            Contents::Mixed => {
                for index in 0..count {
                    T::walk(items.add(index), shadow.add(index), walker);
                }
            }
        }
    }
}
