// Parallel vectors give the identity.

impl<T: SimdRealField> UnitQuaternion<T>
where
    T::Element: SimdRealField,
{
    #[inline]
    pub fn scaled_rotation_between_axis<SB, SC>(
        na: &Unit<Vector<T, U3, SB>>,
        nb: &Unit<Vector<T, U3, SC>>,
        s: T,
    ) -> Option<Self>
    where
        T: RealField,
        SB: Storage<T, U3>,
        SC: Storage<T, U3>,
    {
        use crate::__geometry::{Smooth, rotation_vector};

        Some(Self::plain_scaled_rotation_between_axis(na, nb, s.clone())?.with_slopes_of(|rules| {
            Some(Self::new(rotation_vector(rules, na.cross(nb), na.dot(nb))? * s))
        }))
    }
}
