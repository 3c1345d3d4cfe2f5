/// Factorises `P A Pᵀ` as `L B Lᵀ`, in the lower triangle of `A` and in `subdiag`.
#[track_caller]
pub fn cholesky_in_place<'out, I: Index, T: ComplexField>(
    mut A: MatMut<'_, T>,
    mut subdiag: DiagMut<'_, T>,
    perm: &'out mut [I],
    perm_inv: &'out mut [I],
    par: Par,
    stack: &mut MemStack,
    params: Spec<LbltParams, T>,
) -> (LbltInfo, PermRef<'out, I>) {
    use crate::__rules::indefinite::eliminate;
    use crate::__rules::outside::{assign, overwrites, run_or_rehearse, with_scratch};
    use crate::__rules::views::{diagonal, strided};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain_cholesky_in_place(A, subdiag, perm, perm_inv, par, stack, params);
    };
    let n = A.nrows();
    let targets = [strided(A.rb()), diagonal(subdiag.rb())];
    overwrites(rules, perm);
    overwrites(rules, perm_inv);
    let run = || {
        let (A, subdiag, params) = (A.rb_mut(), subdiag.rb_mut(), params.config.into());
        with_scratch(stack, |stack| {
            plain_cholesky_in_place(A, subdiag, perm, perm_inv, par, stack, params).0
        })
    };
    // SAFETY: both are borrowed exclusively.
    let (values, info) = unsafe { run_or_rehearse(rules, targets, run) };
    if let Some([factors, beside]) = values {
        let mut model = Mat::from_fn(n, n, |i, j| {
            let (row, column) = (perm[i].zx(), perm[j].zx());
            let entry = if i < j { (i, j) } else { (Ord::max(row, column), Ord::min(row, column)) };
            A[entry].clone()
        });
        let pairs: alloc::vec::Vec<_> = (0..n).map(|j| beside[(j, 0)] != zero()).collect();
        let mut model_beside = Col::zeros(n);
        eliminate(model.as_mut(), model_beside.as_mut(), &pairs, par);
        assign(rules, A, factors.as_ref(), model.as_ref());
        let subdiag = subdiag.column_vector_mut().as_mat_mut();
        assign(rules, subdiag, beside.as_ref(), model_beside.as_mat());
    }
    // SAFETY: faer has made them inverse permutations.
    (info, unsafe { PermRef::new_unchecked(perm, perm_inv, n) })
}
