pub fn norm_l1<T: ComplexField>(mat: MatRef<'_, T>) -> T::Real {
    use crate::__rules::reductions::{modelled, total};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else { return plain_norm_l1(mat) };
    modelled(rules, total(mat, |entry| from_real(&abs(entry))), || plain_norm_l1(mat))
}
