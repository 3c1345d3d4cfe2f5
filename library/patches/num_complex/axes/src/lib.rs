// Roots have shortcuts on the axes, and powers at the exponent zero. The polar form has none, and
// on the branch cut it follows the sign of zero. The inverse functions are built on these.

#[cfg(any(feature = "std", feature = "libm"))]
impl<T: Float> Complex<T> {
    #[inline]
    pub fn sqrt(self) -> Self {
        self.plain_sqrt().with_slopes_of(|| {
            self.is_on_one_axis().then(|| self.polar_power(T::one() / (T::one() + T::one())))
        })
    }

    #[inline]
    pub fn cbrt(self) -> Self {
        self.plain_cbrt().with_slopes_of(|| {
            let third = T::one() / (T::one() + T::one() + T::one());
            self.is_on_one_axis().then(|| self.polar_power(third))
        })
    }

    #[inline]
    pub fn powf(self, exp: T) -> Self {
        self.plain_powf(exp).with_slopes_of(|| self.whole_power(exp.into()))
    }

    #[inline]
    pub fn powc(self, exp: Self) -> Self {
        self.plain_powc(exp).with_slopes_of(|| self.whole_power(exp))
    }

    #[inline]
    fn with_slopes_of(self, model: impl FnOnce() -> Option<Self>) -> Self {
        let Some(rules) = crate::__autodiff::smooth::rules() else { return self };
        let Some(model) = model() else { return self };
        Self::new((rules.with_slopes)(self.re, model.re), (rules.with_slopes)(self.im, model.im))
    }

    fn is_on_one_axis(self) -> bool {
        self.re.is_zero() != self.im.is_zero()
    }

    fn polar_power(self, exp: T) -> Self {
        Self::from_polar(self.norm().powf(exp), self.arg() * exp)
    }

    /// Whole powers are smooth at the origin, which has no polar form. Next to it, that form loses
    /// the second derivatives of the first power.
    fn whole_power(self, exp: Self) -> Option<Self> {
        let whole = exp.re.to_u32().filter(|_| exp.re.fract().is_zero() && exp.im.is_zero())?;
        if self.is_zero() {
            return Some(self.powu(whole));
        }
        // It is zero, and carries the slopes of the exponent.
        let rest = exp - T::from(whole)?;
        (whole <= 1).then(|| self.powu(whole) * (rest * self.ln()).exp())
    }
}
