// The real Schur form, and so the eigenvalues of any square matrix.

use crate::linalg::patching::{self, Strided, dense, spectral, strided, strided_mut};

const REPEATED: &str = "the eigenvalues of a matrix that is not symmetric, where two are equal\n\
    help: they can move infinitely fast there; start where they differ";
const REDUCED: &str = "the Schur factors of a block-triangular matrix with complex eigenvalues\n\
    help: the basis of a complex pair jumps as the matrix changes; use `complex_eigenvalues`";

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

    pub fn try_new(m: OMatrix<T, D, D>, eps: T::RealField, max_niter: usize) -> Option<Self> {
        let Some(rules) = dense::rules::<T>() else {
            return Self::plain_try_new(m, eps, max_niter);
        };
        let mut found = Self::plain_try_new(m.clone(), eps.clone(), max_niter)?;
        if !found.has_free_pair() || found.is_reduced(rules) {
            return Some(found);
        }
        // The rule leaves open how the two vectors of a pair turn. That is up to nalgebra's iteration.
        let mut work = OVector::zeros_generic(m.shape_generic().0, crate::Const::<1>);
        let own = Self::plain_do_decompose(m, &mut work, eps, max_niter, true)?.0?;
        for at in 0..found.t.nrows() - 1 {
            if !found.t[(at + 1, at)].is_zero() {
                let sine = own.column(at).dot(&found.q.column(at + 1));
                let place = Self::spare(found.t.nrows(), at);
                found.t[place] = (rules.with_slopes)(found.t[place].clone(), sine);
            }
        }
        Some(found)
    }

    /// The entry below the blocks whose slopes are those of a pair's turn, until `unpack` applies it.
    /// Near a block-triangular matrix they are huge, and would drown those of the eigenvalues in rounding.
    fn spare(side: usize, pair: usize) -> (usize, usize) {
        if pair + 2 < side { (side - 1, pair) } else { (pair, 0) }
    }

    fn turn_pairs(&mut self, rules: &dense::Rules<T>) {
        let slopes = self.t.clone();
        let pairs = || (0..slopes.nrows() - 1).filter(|&at| !slopes[(at + 1, at)].is_zero());
        for place in pairs().map(|at| Self::spare(slopes.nrows(), at)) {
            self.t[place] = (rules.with_slopes)(slopes[place].clone(), T::zero());
        }
        for at in pairs() {
            let place = Self::spare(slopes.nrows(), at);
            let sine = (rules.with_slopes)(T::zero(), slopes[place].clone());
            let cosine = (T::one() - sine.clone() * sine.clone()).sqrt().real();
            let turn = GivensRotation::new_unchecked(cosine, sine);
            turn.rotate_rows(&mut self.q.fixed_columns_mut::<2>(at));
            turn.rotate_rows(&mut self.t.fixed_columns_mut::<2>(at));
            turn.inverse().rotate(&mut self.t.fixed_rows_mut::<2>(at));
        }
    }

    /// A matrix of two rows that has complex eigenvalues is its own form.
    fn has_free_pair(&self) -> bool {
        self.t.nrows() > 2 && (1..self.t.nrows()).any(|i| !self.t[(i, i - 1)].is_zero())
    }

    /// Whether the iteration had less to do than at the neighbours of the matrix.
    fn is_reduced(&self, rules: &dense::Rules<T>) -> bool {
        let (mut answer, none) = ([false], Strided::new(self.t.as_ptr(), [0, 0], [1, 0]));
        patching::overwrites(rules, &mut answer);
        let run = &mut || {
            let form = Hessenberg::new(&self.q * &self.t * self.q.transpose()).unpack_h();
            let scale = form.camax();
            answer[0] =
                (1..form.nrows()).any(|i| patching::is_lost(&form[(i, i - 1)], scale.clone()));
        };
        // SAFETY: the matrices have no entries, and `run` writes only the answer.
        unsafe { (rules.imitate)(none, none, run) };
        answer[0]
    }

    pub fn unpack(mut self) -> (OMatrix<T, D, D>, OMatrix<T, D, D>) {
        let Some(rules) = dense::rules().filter(|_| self.has_free_pair()) else {
            return self.plain_unpack();
        };
        let jumps = self.is_reduced(rules);
        self.turn_pairs(rules);
        let (mut q, mut t) = self.plain_unpack();
        if jumps {
            let sources = [q.clone(), t.clone()];
            for source in &sources {
                patching::refuse(strided(source), &mut q, REDUCED);
                patching::refuse(strided(source), &mut t, REDUCED);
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
