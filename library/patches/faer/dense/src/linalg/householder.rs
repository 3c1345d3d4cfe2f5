// Every product with reflections comes here, from either side.
#[track_caller]
fn apply_block_householder_on_the_left_in_place_generic<'M, 'N, 'K, T: ComplexField>(
    householder_basis: MatRef<'_, T, Dim<'M>, Dim<'N>>,
    householder_factor: MatRef<'_, T, Dim<'N>, Dim<'N>>,
    conj_lhs: Conj,
    matrix: MatMut<'_, T, Dim<'M>, Dim<'K>>,
    forward: bool,
    par: Par,
    stack: &mut MemStack,
) {
    use self::plain_apply_block_householder_on_the_left_in_place_generic as plain;
    use crate::__rules::{outside::with_scratch, reflections::reflect};

    let (basis, factor, (rows, columns)) = (householder_basis, householder_factor, matrix.shape());
    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain(basis, factor, conj_lhs, matrix, forward, par, stack);
    };
    reflect(rules, [basis.as_dyn(), factor.as_dyn()], matrix.as_dyn_mut(), forward, par, |matrix| {
        let matrix = matrix.as_shape_mut(rows, columns);
        with_scratch(stack, |stack| plain(basis, factor, conj_lhs, matrix, forward, par, stack))
    })
}

/// Makes the reflection that takes the vector of `head` and `tail` to its first axis.
#[inline]
pub fn make_householder_in_place<T: ComplexField>(
    head: &mut T,
    tail: ColMut<'_, T>,
) -> HouseholderInfo<T> {
    let has_tail = tail.nrows() > 0;
    let info = plain_make_householder_in_place(head, tail);
    // QR does not come here, but a reduction to tridiagonal form does. It would lose the tail's derivative.
    if crate::__autodiff::dense::rules::<T::Real>().is_some() && has_tail && info.tau == infinity()
    {
        core::panic!(
            "cannot differentiate a reflection of a vector that already lies on its first axis\n\
             help: use `qr`, `self_adjoint_eigen` or `svd`, which have rules"
        );
    }
    info
}
