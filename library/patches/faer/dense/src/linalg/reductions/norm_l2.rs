// The root comes last and in the open, so that the square of the norm is smooth at zero. It gives back
// faer's value, since the root of a rounded square is exact while that square is in range.
#[inline(always)]
pub fn norm_l2<T: ComplexField>(mat: MatRef<'_, T>) -> T::Real {
    use crate::__rules::{outside::outside, reductions::total};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else { return plain_norm_l2(mat) };
    let [square, scale, unit] = outside(rules, || scaled_square::<T>(plain_norm_l2(mat)));
    let model = total(mat, |entry| {
        let scaled = mul(entry, &scale);
        mul(&scaled, &scaled)
    });
    real(&mul(&sqrt(&(rules.with_slopes)(square, model)), &unit))
}

/// The square of a norm times a power of two that keeps it in range, that power, and its inverse.
fn scaled_square<T: ComplexField>(norm: T::Real) -> [T; 3] {
    let (up, down) = (from_f64::<T::Real>(65536.0), from_f64::<T::Real>(1.0 / 65536.0));
    let mut scale = one::<T::Real>();
    if norm > zero() && is_finite(&norm) {
        while mul(&norm, &scale) > up {
            scale = mul(&scale, &down);
        }
        while mul(&norm, &scale) < down && is_finite(&mul(&scale, &up)) {
            scale = mul(&scale, &up);
        }
    }
    [abs2(&mul(&norm, &scale)), scale.clone(), recip(&scale)].map(|it| from_real(&it))
}
