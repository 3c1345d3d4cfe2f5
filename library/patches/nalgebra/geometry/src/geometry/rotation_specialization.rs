// These return the identity or zero at the angle zero, or stop at once if their guess is right.

use crate::__geometry::{Smooth as _, rotation_vector};

/// Whether a search for the nearest rotation found it, and did not just run out of iterations.
fn has_converged<T: RealField>(next_angle: T, eps: T, max_iter: usize) -> bool {
    max_iter == 0 || next_angle.abs() <= (eps + T::default_epsilon()) * crate::convert(4.0)
}

impl<T: SimdRealField> Rotation2<T> {
    pub fn from_matrix_eps(m: &Matrix2<T>, eps: T, max_iter: usize, guess: Self) -> Self
    where
        T: RealField,
    {
        let value = Self::plain_from_matrix_eps(m, eps.clone(), max_iter, guess);
        value.clone().with_slopes_of(|_| {
            // Measured from the value, since the search also stops at the farthest rotation.
            let rest = value.matrix().tr_mul(m);
            let tangent = (rest.m21.clone() - rest.m12.clone()) / rest.trace();
            has_converged(tangent.clone(), eps, max_iter)
                .then(|| &value * Self::new(tangent.atan()))
        })
    }
}

impl<T: SimdRealField> Rotation3<T>
where
    T::Element: SimdRealField,
{
    pub fn new<SB: Storage<T, U3>>(axisangle: Vector<T, U3, SB>) -> Self {
        let axisangle = axisangle.into_owned();
        Self::plain_new(axisangle.clone()).with_slopes_of(|rules| {
            let half = axisangle * crate::convert::<f64, T>(0.5);
            let [cos, sinc] = (rules.cos_sinc)(half.norm_squared())?;
            let turn = crate::Quaternion::from_parts(cos, half * sinc);
            Some(UnitQuaternion::new_unchecked(turn).to_rotation_matrix())
        })
    }

    pub fn from_axis_angle<SB>(axis: &Unit<Vector<T, U3, SB>>, angle: T) -> Self
    where
        SB: Storage<T, U3>,
    {
        Self::plain_from_axis_angle(axis, angle.clone()).with_slopes_of(|_| {
            angle.is_zero().then(|| {
                let (axis, (sin, cos)) = (axis.clone_owned(), angle.simd_sin_cos());
                let entry = |i: usize, j: usize| {
                    let along = axis[i].clone() * axis[j].clone() * (T::one() - cos.clone());
                    if i == j { along + cos.clone() } else { along }
                };
                Self::from_matrix_unchecked(Matrix3::from_fn(entry) + axis.cross_matrix() * sin)
            })
        })
    }

    pub fn scaled_rotation_between<SB, SC>(
        a: &Vector<T, U3, SB>,
        b: &Vector<T, U3, SC>,
        n: T,
    ) -> Option<Self>
    where
        T: RealField,
        SB: Storage<T, U3>,
        SC: Storage<T, U3>,
    {
        Some(Self::plain_scaled_rotation_between(a, b, n.clone())?.with_slopes_of(|rules| {
            let (a, b) = (a.try_normalize(T::zero())?, b.try_normalize(T::zero())?);
            Some(Self::new(rotation_vector(rules, a.cross(&b), a.dot(&b))? * n))
        }))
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

    pub fn from_matrix_eps(m: &Matrix3<T>, eps: T, max_iter: usize, guess: Self) -> Self
    where
        T: RealField,
    {
        let value = Self::plain_from_matrix_eps(m, eps.clone(), max_iter, guess);
        value.clone().with_slopes_of(|rules| {
            let rest = value.matrix().tr_mul(m);
            if !has_converged(Self::skew_part(&rest).norm() / rest.trace(), eps, max_iter) {
                return None;
            }
            // Each Newton step doubles the number of right terms in the Taylor series.
            let constant = value.matrix().map(|it| (rules.with_slopes)(it, T::zero()));
            (0..2).try_fold(Self::from_matrix_unchecked(constant), |turn, _| {
                let rest = turn.matrix().tr_mul(m);
                let symmetric = (&rest + rest.transpose()) * crate::convert::<f64, T>(0.5);
                let curvature = Matrix3::from_diagonal_element(rest.trace()) - symmetric;
                let step = curvature.try_inverse()? * Self::skew_part(&rest);
                let turn_by = crate::Quaternion::from_parts(crate::convert(2.0), step);
                Some(turn * UnitQuaternion::new_normalize(turn_by).to_rotation_matrix())
            })
        })
    }
}

impl<T: SimdRealField> Rotation3<T> {
    #[inline]
    #[must_use]
    pub fn angle(&self) -> T {
        let angle = self.plain_angle();
        let Some(rules) = crate::__autodiff::smooth::rules() else { return angle };
        let cos = (self.matrix().trace() - T::one()) * crate::convert(0.5);
        (rules.as_root)(angle, (rules.acos_squared)(cos))
    }

    #[inline]
    #[must_use]
    pub fn scaled_axis(&self) -> Vector3<T>
    where
        T: RealField,
    {
        self.plain_scaled_axis().with_slopes_of(|rules| self.small_scaled_axis(rules))
    }

    fn small_scaled_axis(&self, rules: &crate::__autodiff::smooth::Rules<T>) -> Option<Vector3<T>> {
        let half: T = crate::convert(0.5);
        let cos = (self.matrix().trace() - T::one()) * half.clone();
        rotation_vector(rules, Self::skew_part(self.matrix()) * half, cos)
    }

    /// The vector whose cross product is `m - mᵀ`.
    fn skew_part(m: &Matrix3<T>) -> Vector3<T> {
        let entry = |i, j| m[(i, j)].clone() - m[(j, i)].clone();
        Vector3::new(entry(2, 1), entry(0, 2), entry(1, 0))
    }
}
