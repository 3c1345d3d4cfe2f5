/// Finds the eigenvalues of the lower triangle of `A` and its mirror image, and their vectors.
pub fn self_adjoint_evd<T: ComplexField>(
    A: MatRef<'_, T>,
    mut s: DiagMut<'_, T>,
    u: Option<MatMut<'_, T>>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<SelfAdjointEvdParams, T>,
) -> Result<(), EvdError> {
    use crate::__autodiff::{spectral, Part};
    use crate::__rules::views::{diagonal, kernel, strided};

    let Some(rules) = spectral::rules::<T>() else {
        return plain_self_adjoint_evd(A, s, u, par, stack, params);
    };
    let (n, only_values, config) = (A.nrows(), u.is_none(), params.config);
    let mut room = Mat::zeros(n, if only_values { n } else { 0 });
    let mut u = u.unwrap_or(room.as_mut());
    core::assert!(A.ncols() == n && s.dim() == n && u.shape() == (n, n), "the shapes do not fit");
    let eigen = spectral::Eigen {
        matrix: (strided(A), Part::SymmetricLower),
        values: diagonal(s.rb()),
        vectors: strided(u.rb()),
        only_values,
    };
    let mut run = || {
        let scratch =
            self_adjoint_evd_scratch::<T>(n, ComputeEigenvectors::Yes, par, config.into());
        let mut scratch = dyn_stack::MemBuffer::new(scratch);
        let mut converges = |u: Option<MatMut<'_, T>>| {
            let stack = MemStack::new(&mut scratch);
            plain_self_adjoint_evd(A, s.rb_mut(), u, par, stack, config.into()).is_ok()
        };
        // Without the vectors, faer takes another way and rounds differently.
        converges(Some(u.rb_mut())) && (!only_values || converges(None))
    };
    // SAFETY: the outputs are borrowed exclusively.
    match unsafe { (rules.eigen)(eigen, kernel(par), &mut run) } {
        true => Ok(()),
        false => Err(EvdError::NoConvergence),
    }
}

/// Finds the eigenvalues of any real matrix, and their vectors.
// The iterations stop once the values are right, which can be long before the derivatives are.
#[track_caller]
pub fn evd_real<T: RealField>(
    A: MatRef<'_, T>,
    mut s_re: DiagMut<'_, T>,
    mut s_im: DiagMut<'_, T>,
    mut u_left: Option<MatMut<'_, T>>,
    mut u_right: Option<MatMut<'_, T>>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<EvdParams, T>,
) -> Result<(), EvdError> {
    use crate::__rules::outside::{refuse_all, with_scratch};
    use crate::__rules::views::{diagonal, optional};

    let Some(rules) = crate::__autodiff::dense::rules::<T>() else {
        return plain_evd_real(A, s_re, s_im, u_left, u_right, par, stack, params);
    };
    let why = "the eigenvalues of a general matrix\n\
        help: use `self_adjoint_eigen` if the matrix is symmetric, or write a rule";
    let targets =
        [diagonal(s_re.rb()), diagonal(s_im.rb()), optional(u_left.rb()), optional(u_right.rb())];
    let run = || {
        let (re, im, left, right) =
            (s_re.rb_mut(), s_im.rb_mut(), u_left.rb_mut(), u_right.rb_mut());
        with_scratch(stack, |stack| {
            plain_evd_real(A, re, im, left, right, par, stack, params.config.into())
        })
    };
    // SAFETY: the targets are borrowed exclusively.
    unsafe { refuse_all(rules, targets, A, why, run) }
}
