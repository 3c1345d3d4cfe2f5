// These divide by the length of the vector part, and have shortcuts where that is zero.

use crate::__geometry::{Smooth as _, rotation_vector};

impl<T: SimdRealField> Quaternion<T>
where
    T::Element: SimdRealField,
{
    #[inline]
    pub fn exp_eps(&self, eps: T) -> Self {
        self.plain_exp_eps(eps).with_slopes_of(|rules| {
            let [cos, sinc] = (rules.cos_sinc)(self.imag().norm_squared())?;
            Some(Self::from_parts(cos, self.imag() * sinc) * self.scalar().simd_exp())
        })
    }

    #[inline]
    pub fn ln(&self) -> Self {
        self.plain_ln().with_slopes_of(|rules| {
            let vector = rotation_vector(rules, self.imag(), self.scalar())?;
            Some(Self::from_parts(self.norm().simd_ln(), vector))
        })
    }

    #[inline]
    pub fn cos(&self) -> Self {
        self.plain_cos().with_slopes_of(|rules| {
            let [cosh, sinhc] = (rules.cos_sinc)(-self.imag().norm_squared())?;
            let (sin, cos) = self.scalar().simd_sin_cos();
            Some(Self::from_parts(cos * cosh, self.imag() * (-sin * sinhc)))
        })
    }

    #[inline]
    pub fn sin(&self) -> Self {
        self.plain_sin().with_slopes_of(|rules| {
            let [cosh, sinhc] = (rules.cos_sinc)(-self.imag().norm_squared())?;
            let (sin, cos) = self.scalar().simd_sin_cos();
            Some(Self::from_parts(sin * cosh, self.imag() * (cos * sinhc)))
        })
    }
}

impl<T: SimdRealField> UnitQuaternion<T>
where
    T::Element: SimdRealField,
{
    #[inline]
    #[must_use]
    pub fn angle(&self) -> T {
        let angle = self.plain_angle();
        let Some(rules) = crate::__autodiff::smooth::rules() else { return angle };
        let half = rotation_vector(rules, self.imag(), self.scalar().simd_abs());
        (rules.as_root)(angle, half.map(|half| (&half + &half).norm_squared()))
    }

    #[inline]
    #[must_use]
    pub fn scaled_axis(&self) -> Vector3<T>
    where
        T: RealField,
    {
        self.plain_scaled_axis().with_slopes_of(|rules| self.small_scaled_axis(rules))
    }

    #[inline]
    #[must_use]
    pub fn ln(&self) -> Quaternion<T>
    where
        T: RealField,
    {
        self.plain_ln()
            .with_slopes_of(|rules| self.small_scaled_axis(rules).map(Quaternion::from_imag))
    }

    #[inline]
    #[must_use]
    pub fn powf(&self, n: T) -> Self
    where
        T: RealField,
    {
        self.plain_powf(n.clone())
            .with_slopes_of(|rules| Some(Self::new(self.small_scaled_axis(rules)? * n)))
    }

    fn small_scaled_axis(&self, rules: &crate::__autodiff::smooth::Rules<T>) -> Option<Vector3<T>>
    where
        T: RealField,
    {
        let q =
            if self.scalar() < T::zero() { -self.quaternion() } else { self.quaternion().clone() };
        rotation_vector(rules, q.imag(), q.scalar()).map(|half| &half + &half)
    }
}
