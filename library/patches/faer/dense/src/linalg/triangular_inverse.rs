// The inverse of a triangle has the derivatives of a solve with the identity.

macro_rules! ruled_inverse {
    ($plain:ident, $part:ident, $copy:ident, $dst:ident, $src:ident, $par:ident) => {{
        use crate::__autodiff::{dense, Part};
        use crate::__rules::outside::rehearse;
        use crate::__rules::views::{kernel, strided};

        let Some(rules) = dense::rules::<T>() else { return $plain($dst, $src, $par) };
        // SAFETY: the target is borrowed exclusively.
        let ([values], ()) =
            unsafe { rehearse(rules, [strided($dst.rb())], || $plain($dst.rb_mut(), $src, $par)) };
        let mut inverse = Mat::<T>::identity($src.nrows(), $src.nrows());
        let (a, b) = ((strided($src), Part::$part), strided(inverse.as_ref()));
        // SAFETY: the inverse is this function's own.
        unsafe { (rules.solve)(a, b, kernel($par), Some(&mut || inverse.$copy(&values))) };
        $dst.$copy(&inverse)
    }};
}

/// Writes the inverse of the lower triangle of `src` to that of `dst`.
#[track_caller]
pub fn invert_lower_triangular<T: ComplexField>(
    mut dst: MatMut<'_, T>,
    src: MatRef<'_, T>,
    par: Par,
) {
    ruled_inverse!(plain_invert_lower_triangular, Lower, copy_from_triangular_lower, dst, src, par)
}

/// The same with ones on the diagonals, which are neither read nor written.
#[track_caller]
pub fn invert_unit_lower_triangular<T: ComplexField>(
    mut dst: MatMut<'_, T>,
    src: MatRef<'_, T>,
    par: Par,
) {
    ruled_inverse!(
        plain_invert_unit_lower_triangular,
        UnitLower,
        copy_from_strict_triangular_lower,
        dst,
        src,
        par
    )
}
