/// Factorises `A Pᵀ` as `Q R`, in `A` and `Q_coeff`.
#[track_caller]
pub fn qr_in_place<'out, I: Index, T: ComplexField>(
    mut A: MatMut<'_, T>,
    mut Q_coeff: MatMut<'_, T>,
    col_perm: &'out mut [I],
    col_perm_inv: &'out mut [I],
    par: Par,
    stack: &mut MemStack,
    params: Spec<ColPivQrParams, T>,
) -> (ColPivQrInfo, PermRef<'out, I>) {
    use crate::__autodiff::{dense, reflections};
    use crate::__rules::outside::{overwrites, run_or_rehearse, with_scratch};
    use crate::__rules::reflections::factorise;
    use crate::__rules::views::strided;

    let (Some(dense), Some(rules)) = (dense::rules::<T>(), reflections::rules::<T>()) else {
        return plain_qr_in_place(A, Q_coeff, col_perm, col_perm_inv, par, stack, params);
    };
    let ((m, n), targets) = (A.shape(), [strided(A.rb()), strided(Q_coeff.rb())]);
    overwrites(dense, col_perm);
    overwrites(dense, col_perm_inv);
    let run = || {
        let (A, Q_coeff, params) = (A.rb_mut(), Q_coeff.rb_mut(), params.config.into());
        with_scratch(stack, |stack| {
            plain_qr_in_place(A, Q_coeff, col_perm, col_perm_inv, par, stack, params).0
        })
    };
    // SAFETY: both are borrowed exclusively.
    let (values, info) = unsafe { run_or_rehearse(dense, targets, run) };
    if let Some(values) = values {
        let sorted = Mat::from_fn(m, n, |i, j| A[(i, col_perm[j].zx())].clone());
        A.copy_from(&sorted);
        factorise((dense, rules), [A, Q_coeff], values, par);
    }
    // SAFETY: faer has made them inverse permutations.
    (info, unsafe { PermRef::new_unchecked(col_perm, col_perm_inv, n) })
}
