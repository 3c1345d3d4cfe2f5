pub fn determinant<T: ComplexField>(mat: MatRef<'_, T>) -> T::Canonical {
    use crate::__rules::{outside::outside, views::strided};
    use linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else { return plain_determinant(mat) };
    let (n, par) = (mat.nrows(), get_global_parallelism());
    core::assert!(mat.ncols() == n, "the matrix is not square");
    let mut factors = mat.to_owned();
    let (mut order, mut inverse) = (alloc::vec![0usize; n], alloc::vec![0usize; n]);
    let mut scratch =
        dyn_stack::MemBuffer::new(lu_in_place_scratch::<usize, T>(n, n, par, default()));
    let stack = MemStack::new(&mut scratch);
    let (info, _) = lu_in_place(factors.as_mut(), &mut order, &mut inverse, par, stack, default());
    // SAFETY: both matrices are there to read.
    unsafe {
        if (rules.is_nearly_singular)(strided(factors.as_ref())) {
            let value = outside(rules, || plain_determinant(mat));
            return (rules.with_slopes)(value, (rules.determinant)(strided(mat)));
        }
    }
    let product = (0..n).fold(one::<T>(), |product, j| mul(&product, &factors[(j, j)]));
    if info.transposition_count % 2 == 0 {
        product
    } else {
        neg(&product)
    }
}
