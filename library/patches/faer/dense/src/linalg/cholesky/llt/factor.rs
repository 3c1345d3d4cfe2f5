/// Overwrites the lower triangle of `A` with its Cholesky factor.
pub fn cholesky_in_place<T: ComplexField>(
    mut A: MatMut<'_, T>,
    regularization: LltRegularization<T::Real>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<LltParams, T>,
) -> Result<LltInfo, LltError> {
    use crate::__rules::outside::{overwrites, refuse, with_scratch};
    use crate::__rules::views::{kernel, strided};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain_cholesky_in_place(A, regularization, par, stack, params);
    };
    core::assert!(A.nrows() == A.ncols(), "the matrix is not square");
    let (matrix, mut result) = (strided(A.rb()), Ok(LltInfo { dynamic_regularization_count: 0 }));
    overwrites(rules, &mut result);
    let mut run = || {
        let (regularization, params) = (regularization.clone(), params.config.into());
        result = with_scratch(stack, |stack| {
            plain_cholesky_in_place(A.rb_mut(), regularization, par, stack, params)
        });
        result.is_ok()
    };
    // SAFETY: the matrix is borrowed exclusively.
    unsafe { (rules.cholesky)(matrix, kernel(par), &mut run) };
    if let Ok(LltInfo { dynamic_regularization_count: 1.. }) = result {
        let why = "a Cholesky factorisation in which regularisation replaced a pivot\n\
            help: add to the diagonal of the matrix instead";
        let factor = A.to_owned();
        refuse(A, factor.as_ref(), factor.as_ref(), why);
    }
    result
}
