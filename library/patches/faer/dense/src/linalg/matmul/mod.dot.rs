/// The product of a row and a column.
pub fn inner_prod<K: Shape, T: ComplexField>(
    lhs: RowRef<T, K>,
    conj_lhs: Conj,
    rhs: ColRef<T, K>,
    conj_rhs: Conj,
) -> T {
    use crate::__autodiff::{dense, Part::Whole, Strided};
    use crate::__rules::views::{product, strided};

    let Some(rules) = dense::rules::<T>() else {
        return plain_inner_prod(lhs, conj_lhs, rhs, conj_rhs);
    };
    core::assert!(lhs.ncols().unbound() == rhs.nrows().unbound(), "the lengths differ");
    let mut sum = zero::<T>();
    let entry = &mut sum as *mut T;
    let (a, b) = ((strided(lhs.as_mat()), Whole), (strided(rhs.as_mat()), Whole));
    let product =
        product((Strided::new(entry, [1, 1], [1, 1]), Whole), Accum::Replace, a, b, one());
    // SAFETY: the sum is this function's own.
    unsafe {
        let mut run = || *entry = plain_inner_prod(lhs, conj_lhs, rhs, conj_rhs);
        (rules.product)(product, None, Some(&mut run));
    }
    sum
}
