/// Overwrites the lower triangle of `A` with `L`, and its diagonal with `D`.
pub fn cholesky_in_place<T: ComplexField>(
    mut A: MatMut<'_, T>,
    regularization: LdltRegularization<'_, T::Real>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<LdltParams, T>,
) -> Result<LdltInfo, LdltError> {
    use crate::__rules::outside::{refuse, run_or_rehearse, with_scratch};
    use crate::__rules::views::{kernel, strided};
    use faer_traits::math_utils::mul;

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain_cholesky_in_place(A, regularization, par, stack, params);
    };
    let (n, target) = (A.nrows(), strided(A.rb()));
    let run = || {
        let (regularization, params) = (regularization.clone(), params.config.into());
        with_scratch(stack, |stack| {
            plain_cholesky_in_place(A.rb_mut(), regularization, par, stack, params)
        })
    };
    // SAFETY: the matrix is borrowed exclusively.
    let (values, result) = unsafe { run_or_rehearse(rules, [target], run) };
    let Some([factors]) = values else { return result };
    let mut model = Mat::zeros(n, n);
    model.copy_from_triangular_lower(A.rb());
    if !matches!(result, Ok(LdltInfo { dynamic_regularization_count: 0 })) {
        let why = "an LDLᵀ factorisation in which a pivot was zero or was replaced\n\
            help: use `lblt`, which pivots, or add to the diagonal of the matrix";
        refuse(A, factors.as_ref(), model.as_ref(), why);
        return result;
    }

    // `L` and `D Lᵀ` are the LU factors of the whole matrix, with no rows exchanged.
    model.copy_from_strict_triangular_upper(A.rb().transpose());
    let matrix = strided(model.as_ref());
    let mut run = |order: &mut [usize]| {
        model.copy_from_triangular_lower(&factors);
        for j in 0..n {
            order[j] = j;
            (0..j).for_each(|i| model[(i, j)] = mul(&factors[(i, i)], &factors[(j, i)]));
        }
    };
    // SAFETY: the model is this function's own.
    unsafe { (rules.lu)(matrix, kernel(par), &mut run) };
    A.copy_from_triangular_lower(&model);
    result
}
