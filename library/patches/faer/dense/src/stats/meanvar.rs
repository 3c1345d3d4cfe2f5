// faer has SIMD and assembly for rows that lie together. Its plain loops for other layouts are the models.

macro_rules! by_rows {
    ($number:ty, $plain:ident, $model:ident, $out:ident, $mat:ident $(, $mean:ident)?) => {{
        use crate::__rules::views::strided;

        let Some(rules) = crate::__autodiff::dense::rules::<$number>().filter(|_| T::IS_REAL) else {
            return $plain($out, $mat $(, $mean)?);
        };
        let mut model = Col::<$number>::zeros($out.nrows());
        $model(model.as_mut(), $mat.as_dyn_stride() $(, $mean)?);
        let (model, result) = (strided(model.as_mat()), strided($out.rb().as_mat()));
        // SAFETY: the result is borrowed exclusively.
        unsafe { (rules.imitate)(model, result, &mut || $plain($out.rb_mut(), $mat $(, $mean)?)) }
    }};
}

fn col_mean_row_major_ignore_nan<T: ComplexField>(
    mut out: ColMut<'_, T>,
    mat: MatRef<'_, T, usize, usize, isize, ContiguousFwd>,
) {
    by_rows!(T, plain_col_mean_row_major_ignore_nan, col_mean_ignore_nan_fallback, out, mat)
}

fn col_mean_row_major_propagate_nan<T: ComplexField>(
    mut out: ColMut<'_, T>,
    mat: MatRef<'_, T, usize, usize, isize, ContiguousFwd>,
) {
    by_rows!(T, plain_col_mean_row_major_propagate_nan, col_mean_propagate_nan_fallback, out, mat)
}

fn col_varm_row_major_ignore_nan<T: ComplexField>(
    mut out: ColMut<'_, T::Real>,
    mat: MatRef<'_, T, usize, usize, isize, ContiguousFwd>,
    col_mean: ColRef<'_, T>,
) {
    by_rows!(
        T::Real,
        plain_col_varm_row_major_ignore_nan,
        col_varm_ignore_nan_fallback,
        out,
        mat,
        col_mean
    )
}

fn col_varm_row_major_propagate_nan<T: ComplexField>(
    mut out: ColMut<'_, T::Real>,
    mat: MatRef<'_, T, usize, usize, isize, ContiguousFwd>,
    col_mean: ColRef<'_, T>,
) {
    by_rows!(
        T::Real,
        plain_col_varm_row_major_propagate_nan,
        col_varm_propagate_nan_fallback,
        out,
        mat,
        col_mean
    )
}
