// Every `slerp` in three dimensions ends here, where equal ends give the first.

impl<T: RealField, D: Dim, S: Storage<T, D>> Unit<Vector<T, D, S>> {
    pub fn try_slerp<S2: Storage<T, D>>(
        &self,
        rhs: &Unit<Vector<T, D, S2>>,
        t: T,
        epsilon: T,
    ) -> Option<Unit<OVector<T, D>>>
    where
        DefaultAllocator: Allocator<D>,
    {
        use crate::__geometry::Smooth;

        Some(self.plain_try_slerp(rhs, t.clone(), epsilon)?.with_slopes_of(|rules| {
            let cos = self.dot(rhs);
            let [first, _] = (rules.slerp_weight)(cos.clone(), T::one() - t.clone())?;
            let [second, _] = (rules.slerp_weight)(cos, t)?;
            Some(Unit::new_unchecked(self.scale(first) + rhs.scale(second)))
        }))
    }
}
