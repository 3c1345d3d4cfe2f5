/// Factorises `P A` as `L U`, in place.
pub fn lu_in_place<'out, I: Index, T: ComplexField>(
    mut A: MatMut<'_, T>,
    perm: &'out mut [I],
    perm_inv: &'out mut [I],
    par: Par,
    stack: &mut MemStack,
    params: Spec<PartialPivLuParams, T>,
) -> (PartialPivLuInfo, PermRef<'out, I>) {
    use crate::__rules::outside::{overwrites, with_scratch};
    use crate::__rules::views::{kernel, strided};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain_lu_in_place(A, perm, perm_inv, par, stack, params);
    };
    let (matrix, mut info) = (strided(A.rb()), PartialPivLuInfo { transposition_count: 0 });
    overwrites(rules, &mut info);
    overwrites(rules, perm);
    overwrites(rules, perm_inv);
    let mut run = |order: &mut [usize]| {
        info = with_scratch(stack, |stack| {
            plain_lu_in_place(A.rb_mut(), perm, perm_inv, par, stack, params.config.into()).0
        });
        order.iter_mut().zip(&*perm).for_each(|(row, source)| *row = source.zx());
    };
    // SAFETY: the matrix is borrowed exclusively, and faer makes inverse permutations.
    unsafe {
        (rules.lu)(matrix, kernel(par), &mut run);
        (info, PermRef::new_unchecked(perm, perm_inv, A.nrows()))
    }
}
