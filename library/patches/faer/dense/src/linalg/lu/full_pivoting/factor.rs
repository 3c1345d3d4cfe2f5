/// Factorises `P A Qᵀ` as `L U`, in place.
pub fn lu_in_place<'out, I: Index, T: ComplexField>(
    mut mat: MatMut<'_, T>,
    row_perm: &'out mut [I],
    row_perm_inv: &'out mut [I],
    col_perm: &'out mut [I],
    col_perm_inv: &'out mut [I],
    par: Par,
    stack: &mut MemStack,
    params: Spec<FullPivLuParams, T>,
) -> (FullPivLuInfo, PermRef<'out, I>, PermRef<'out, I>) {
    use crate::__rules::outside::{overwrites, run_or_rehearse, with_scratch};
    use crate::__rules::views::{kernel, strided};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        let (rows, columns) = ((row_perm, row_perm_inv), (col_perm, col_perm_inv));
        return plain_lu_in_place(mat, rows.0, rows.1, columns.0, columns.1, par, stack, params);
    };
    let ((m, n), target) = (mat.shape(), strided(mat.rb()));
    overwrites(rules, row_perm);
    overwrites(rules, row_perm_inv);
    overwrites(rules, col_perm);
    overwrites(rules, col_perm_inv);
    let run = || {
        let (mat, params) = (mat.rb_mut(), params.config.into());
        with_scratch(stack, |stack| {
            plain_lu_in_place(
                mat,
                row_perm,
                row_perm_inv,
                col_perm,
                col_perm_inv,
                par,
                stack,
                params,
            )
            .0
        })
    };
    // SAFETY: the matrix is borrowed exclusively.
    let (values, info) = unsafe { run_or_rehearse(rules, [target], run) };
    if let Some([factors]) = values {
        // With the columns in their places, only the rows are left to exchange.
        let mut model = Mat::from_fn(m, n, |i, j| mat[(i, col_perm[j].zx())].clone());
        let matrix = strided(model.as_ref());
        let mut run = |order: &mut [usize]| {
            model.copy_from(&factors);
            order.iter_mut().zip(&*row_perm).for_each(|(row, source)| *row = source.zx());
        };
        // SAFETY: the model is this function's own.
        unsafe { (rules.lu)(matrix, kernel(par), &mut run) };
        mat.copy_from(&model);
    }
    // SAFETY: faer has made them inverse permutations.
    unsafe {
        let rows = PermRef::new_unchecked(row_perm, row_perm_inv, m);
        (info, rows, PermRef::new_unchecked(col_perm, col_perm_inv, n))
    }
}
