/// Finds the singular values of `A`, and the vectors that there is room for.
pub fn svd<T: ComplexField>(
    A: MatRef<'_, T>,
    mut s: DiagMut<'_, T>,
    u: Option<MatMut<'_, T>>,
    v: Option<MatMut<'_, T>>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<SvdParams, T>,
) -> Result<(), SvdError> {
    use crate::__autodiff::spectral;
    use crate::__rules::views::{diagonal, kernel, strided};

    let Some(rules) = spectral::rules::<T>() else {
        return plain_svd(A, s, u, v, par, stack, params);
    };
    let ((m, n), config) = (A.shape(), params.config);
    let (size, only_values) = (Ord::min(m, n), u.is_none() && v.is_none());
    let mut left_room = Mat::zeros(m, if u.is_none() { size } else { 0 });
    let mut right_room = Mat::zeros(n, if v.is_none() { size } else { 0 });
    let (mut u, mut v) = (u.unwrap_or(left_room.as_mut()), v.unwrap_or(right_room.as_mut()));
    let fits = |shape, rows| shape == (rows, rows) || shape == (rows, size);
    let all_fit = s.dim() == size && fits(u.shape(), m) && fits(v.shape(), n);
    core::assert!(all_fit, "the shapes do not fit");
    let (left, right) = (strided(u.rb()), strided(v.rb()));
    let svd =
        spectral::Svd { matrix: strided(A), values: diagonal(s.rb()), left, right, only_values };
    let mut run = || {
        let [left, right] = [u.ncols(), v.ncols()].map(|columns| match columns == size {
            true => ComputeSvdVectors::Thin,
            false => ComputeSvdVectors::Full,
        });
        let scratch = svd_scratch::<T>(m, n, left, right, par, config.into());
        let mut scratch = dyn_stack::MemBuffer::new(scratch);
        let mut converges = |u: Option<MatMut<'_, T>>, v: Option<MatMut<'_, T>>| {
            plain_svd(A, s.rb_mut(), u, v, par, MemStack::new(&mut scratch), config.into()).is_ok()
        };
        // Without the vectors, faer may round differently.
        converges(Some(u.rb_mut()), Some(v.rb_mut())) && (!only_values || converges(None, None))
    };
    // SAFETY: the outputs are borrowed exclusively.
    match unsafe { (rules.svd)(svd, kernel(par), &mut run) } {
        true => Ok(()),
        false => Err(SvdError::NoConvergence),
    }
}
