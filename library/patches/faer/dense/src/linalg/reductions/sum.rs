pub fn sum<T: ComplexField>(mat: MatRef<'_, T>) -> T {
    use crate::__rules::reductions::{modelled, total};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else { return plain_sum(mat) };
    from_real(&modelled(rules, total(mat, T::clone), || real(&plain_sum(mat))))
}
