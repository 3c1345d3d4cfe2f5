/// Finds the generalised eigenvalues of two real matrices, and their vectors.
// The iterations stop once the values are right, which can be long before the derivatives are.
#[track_caller]
pub fn gevd_real<T: RealField>(
    mut A: MatMut<'_, T>,
    mut B: MatMut<'_, T>,
    mut S_re: DiagMut<'_, T>,
    mut S_im: DiagMut<'_, T>,
    mut beta: DiagMut<'_, T>,
    mut U_left: Option<MatMut<'_, T>>,
    mut U_right: Option<MatMut<'_, T>>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<GevdParams, T>,
) -> Result<(), GevdError> {
    use crate::__rules::outside::{refuse_all, with_scratch};
    use crate::__rules::views::{diagonal, optional, strided};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain_gevd_real(A, B, S_re, S_im, beta, U_left, U_right, par, stack, params);
    };
    let why = "generalised eigenvalues\n\
        help: if the problem is symmetric, reduce it with `llt` and use `self_adjoint_eigen`";
    let n = A.ncols();
    let entry = |i, j| if j < n { A[(i, j)].clone() } else { B[(i, j - n)].clone() };
    let both = Mat::from_fn(A.nrows(), n + B.ncols(), entry);
    let targets = [
        strided(A.rb()),
        strided(B.rb()),
        diagonal(S_re.rb()),
        diagonal(S_im.rb()),
        diagonal(beta.rb()),
        optional(U_left.rb()),
        optional(U_right.rb()),
    ];
    let run = || {
        let (A, B, left, right) = (A.rb_mut(), B.rb_mut(), U_left.rb_mut(), U_right.rb_mut());
        let (re, im, beta) = (S_re.rb_mut(), S_im.rb_mut(), beta.rb_mut());
        with_scratch(stack, |stack| {
            plain_gevd_real(A, B, re, im, beta, left, right, par, stack, params.config.into())
        })
    };
    // SAFETY: the targets are borrowed exclusively.
    unsafe { refuse_all(rules, targets, both.as_ref(), why, run) }
}
