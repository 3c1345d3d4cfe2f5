// Every product of whole matrices comes here.

fn matmul_imp<'M, 'N, 'K, T: ComplexField>(
    mut dst: MatMut<'_, T, Dim<'M>, Dim<'N>>,
    beta: Accum,
    lhs: MatRef<'_, T, Dim<'M>, Dim<'K>>,
    conj_lhs: Conj,
    rhs: MatRef<'_, T, Dim<'K>, Dim<'N>>,
    conj_rhs: Conj,
    alpha: &T,
    par: Par,
) {
    use crate::__autodiff::{dense, Part::Whole};
    use crate::__rules::views::{kernel, product, strided};

    let Some(rules) = dense::rules::<T>() else {
        return plain_matmul_imp(dst, beta, lhs, conj_lhs, rhs, conj_rhs, alpha, par);
    };
    let (c, a, b) = ((strided(dst.rb()), Whole), (strided(lhs), Whole), (strided(rhs), Whole));
    let mut run = || plain_matmul_imp(dst.rb_mut(), beta, lhs, conj_lhs, rhs, conj_rhs, alpha, par);
    // SAFETY: the result is borrowed exclusively.
    unsafe { (rules.product)(product(c, beta, a, b, alpha.clone()), kernel(par), Some(&mut run)) }
}
