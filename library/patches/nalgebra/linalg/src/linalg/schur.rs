// The real Schur form, and so the eigenvalues of any square matrix.

use crate::linalg::patching::{self, refusal, spectral, strided, strided_mut};

const REPEATED: &str = "the eigenvalues of a matrix that is not symmetric, where two are equal\n\
    help: they can move infinitely fast there; start where they differ";
const COMPLEX: &str = "the Schur factors of a matrix with complex eigenvalues\n\
    help: their basis is an accident of the iteration; use `complex_eigenvalues`";

impl<T: ComplexField, D: Dim> Schur<T, D>
where
    D: DimSub<U1>,
    DefaultAllocator:
        Allocator<D, DimDiff<D, U1>> + Allocator<DimDiff<D, U1>> + Allocator<D, D> + Allocator<D>,
{
    fn do_decompose(
        m: OMatrix<T, D, D>,
        work: &mut OVector<T, D>,
        eps: T::RealField,
        max_niter: usize,
        compute_q: bool,
    ) -> Option<(Option<OMatrix<T, D, D>>, OMatrix<T, D, D>)> {
        let Some(rules) = spectral::rules::<T>() else {
            return Self::plain_do_decompose(m, work, eps, max_niter, compute_q);
        };
        let (side, _) = m.shape_generic();
        let (mut q, mut t) =
            (OMatrix::zeros_generic(side, side), OMatrix::zeros_generic(side, side));
        let operands = spectral::Schur {
            matrix: strided(&m),
            basis: strided_mut(&mut q),
            form: strided_mut(&mut t),
        };
        let run = &mut || {
            let found = Self::plain_do_decompose(
                m.clone(),
                &mut work.clone(),
                eps.clone(),
                max_niter,
                true,
            );
            let Some((Some(found_q), found_t)) = found else { return false };
            q.copy_from(&found_q);
            t.copy_from(&found_t);
            true
        };
        // SAFETY: the matrices are ours, and `run` writes them in place.
        let has_converged = unsafe { (rules.schur)(operands, patching::kernel(), run) };
        has_converged.then(|| (compute_q.then_some(q), t))
    }

    pub fn unpack(self) -> (OMatrix<T, D, D>, OMatrix<T, D, D>) {
        let (mut q, mut t) = self.plain_unpack();
        if refusal::rules::<T>().is_some() && (1..t.nrows()).any(|i| !t[(i, i - 1)].is_zero()) {
            let sources = [q.clone(), t.clone()];
            for source in &sources {
                patching::refuse(strided(source), &mut q, COMPLEX);
                patching::refuse(strided(source), &mut t, COMPLEX);
            }
        }
        (q, t)
    }
}

fn compute_2x2_eigvals<T: ComplexField, S: Storage<T, U2, U2>>(
    m: &SquareMatrix<T, U2, S>,
) -> Option<(T, T)> {
    let (first, second) = plain_compute_2x2_eigvals(m)?;
    let mut values = Vector2::new(first, second);
    if values[0] == values[1] {
        patching::refuse(strided(m), &mut values, REPEATED);
    }
    Some((values[0].clone(), values[1].clone()))
}
