//! Tuples of up to twelve fields.

use crate::difference::{Difference, in_field};
use crate::differentiable::{Contents, Differentiable, Walker};

macro_rules! tuple {
    ($($field:ident $index:tt)+) => {
        // SAFETY: every field is compared and walked.
        unsafe impl<$($field: Differentiable),+> Differentiable for ($($field,)+) {
            const CONTENTS: Contents =
                Contents::of_fields(size_of::<Self>(), &[$(($field::CONTENTS, size_of::<$field>())),+]);

            #[inline]
            fn zeroed(&self) -> Self {
                ($(self.$index.zeroed(),)+)
            }

            #[inline]
            fn compare_shape<X: Difference>(&self, shadow: &Self) -> Result<(), X> {
                $(in_field(stringify!($index), self.$index.compare_shape(&shadow.$index))?;)+
                Ok(())
            }

            #[inline]
            unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                // SAFETY: tuples of one shape have fields of one shape.
                unsafe {
                    $($field::walk(&raw const (*this).$index, &raw const (*shadow).$index, walker);)+
                }
            }

            crate::__fit_tangent_by_replacing!();
        }
    };
}

tuple!(A 0);
tuple!(A 0 B 1);
tuple!(A 0 B 1 C 2);
tuple!(A 0 B 1 C 2 D 3);
tuple!(A 0 B 1 C 2 D 3 E 4);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
