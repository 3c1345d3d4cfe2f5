pub fn norm_l2_sqr<T: ComplexField>(mat: MatRef<'_, T>) -> T::Real {
    use crate::__rules::reductions::{modelled, total};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else { return plain_norm_l2_sqr(mat) };
    modelled(rules, total(mat, |entry| mul(entry, entry)), || plain_norm_l2_sqr(mat))
}
