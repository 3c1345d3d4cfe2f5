// Between equal rotations, the crate moves only the translation.

impl<T: Scalar> crate::__geometry::Smooth<T> for DualQuaternion<T> {
    fn take_slopes(&mut self, model: &Self, rules: &crate::__autodiff::smooth::Rules<T>) {
        self.real.take_slopes(&model.real, rules);
        self.dual.take_slopes(&model.dual, rules);
    }
}

impl<T: SimdRealField> UnitDualQuaternion<T>
where
    T::Element: SimdRealField,
{
    #[inline]
    #[must_use]
    pub fn try_sclerp(&self, other: &Self, t: T, epsilon: T) -> Option<Self>
    where
        T: RealField,
    {
        use crate::__geometry::Smooth;

        // This is `slerp`, with a dual number for the cosine.
        Some(self.plain_try_sclerp(other, t.clone(), epsilon)?.with_slopes_of(|rules| {
            let is_opposed = self.real.dot(&other.real) < T::zero();
            let other = if is_opposed { -other.clone() } else { other.clone() };
            let cos = self.real.dot(&other.real);
            let dual_cos = self.real.dot(&other.dual) + self.dual.dot(&other.real);
            let share = |end: &Self, t| {
                let [weight, slope] = (rules.slerp_weight)(cos.clone(), t)?;
                let dual = &end.dual * weight.clone() + &end.real * (slope * dual_cos.clone());
                Some(DualQuaternion::from_real_and_dual(&end.real * weight, dual))
            };
            Some(Self::new_unchecked(share(self, T::one() - t.clone())? + share(&other, t)?))
        }))
    }
}
