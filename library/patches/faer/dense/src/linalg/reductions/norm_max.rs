pub fn norm_max<T: ComplexField>(mat: MatRef<'_, T>) -> T::Real {
    let Some(rules) = crate::__autodiff::dense::rules::<T>() else { return plain_norm_max(mat) };
    let mut largest = zero::<T::Real>();
    for j in 0..mat.ncols() {
        for i in 0..mat.nrows() {
            let size = abs(&mat[(i, j)]);
            if size > largest {
                largest = size;
            }
        }
    }
    crate::__rules::reductions::modelled(rules, from_real(&largest), || plain_norm_max(mat))
}
