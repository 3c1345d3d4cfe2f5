// The reductions to a banded form have no rules, and need none until a reflection is skipped.

use crate::linalg::patching::{self, Strided, refusal, strided, strided_mut};

const SKIPPED: &str = "a reduction to Hessenberg, tridiagonal or bidiagonal form with a zero in its band\n\
    help: the form jumps as the matrix changes; start from a matrix that is not reduced already";
const UNREFLECTED: &str = "a factor that comes from reflecting a column of zeros\n\
    help: the factor jumps as the matrix changes; start from a matrix with fewer zeros";

/// Refuses the whole reduction of `source` if the length of a reflection is next to zero.
pub(super) fn refuse_skipped<T: ComplexField, R: Dim, C: Dim, const N: usize>(
    source: &OMatrix<T, R, C>,
    packed: &mut OMatrix<T, R, C>,
    lengths: [&mut [T]; N],
) where
    DefaultAllocator: Allocator<R, C>,
{
    let scale = source.camax();
    if lengths.iter().any(|band| band.iter().any(|it| patching::is_lost(it, scale.clone()))) {
        patching::refuse(strided(source), packed, SKIPPED);
        for band in lengths {
            let count = band.len();
            let mut band = crate::DVectorViewMut::from_slice(band, count);
            patching::refuse(strided(source), &mut band, SKIPPED);
        }
    }
}

/// Refuses the rows of `turned` that a skipped reflection would have changed. Its axis and length
/// were refused already, but they are zero, and zero times NaN counts as zero.
#[inline]
pub(super) fn refuse_unreflected<T: ComplexField>(lengths: &[T], turned: Strided<T>) {
    let Some(rules) = refusal::rules() else { return };
    if let Some(first) = lengths.iter().position(T::is_zero).filter(|&it| it < turned.shape[0]) {
        let start = turned.start.wrapping_offset(first as isize * turned.strides[0]);
        let rest = Strided { start, shape: [turned.shape[0] - first, turned.shape[1]], ..turned };
        let source = Strided::new(&lengths[first], [1, 1], [1, 1]);
        // SAFETY: the callers pass a matrix that they may write, and these are its last rows.
        unsafe { (rules.refuse)(source, rest, UNREFLECTED) }
    }
}

pub fn assemble_q<T: ComplexField, D: Dim>(m: &OMatrix<T, D, D>, signs: &[T]) -> OMatrix<T, D, D>
where
    DefaultAllocator: Allocator<D, D>,
{
    let mut q = plain_assemble_q(m, signs);
    refuse_unreflected(signs, strided_mut(&mut q).transposed());
    q
}
