//! Calls the routine of a case, as the crates that bind these libraries declare it.

use std::ffi::c_char;

use cblas_sys::{CBLAS_DIAG, CBLAS_LAYOUT, CBLAS_SIDE, CBLAS_TRANSPOSE, CBLAS_UPLO};

use crate::case::Routine::*;
use crate::case::{ALPHA, BETA, Case};

macro_rules! calls {
    ($float:ty, $fortran:ident, $c:ident,
     $dot:ident $nrm2:ident $asum:ident $axpy:ident $scal:ident $copy:ident $gemv:ident $ger:ident
     $symv:ident $trsv:ident $gemm:ident $symm:ident $syrk:ident $trmm:ident $trsm:ident
     $potrf:ident $potrs:ident $getrf:ident $getrs:ident $gesv:ident,
     $c_dot:ident $c_nrm2:ident $c_asum:ident $c_axpy:ident $c_scal:ident $c_copy:ident
     $c_gemv:ident $c_ger:ident $c_symv:ident $c_trsv:ident $c_gemm:ident $c_symm:ident
     $c_syrk:ident $c_trmm:ident $c_trsm:ident
     $c_potrf:ident $c_potrs:ident $c_getrf:ident $c_getrs:ident $c_gesv:ident,
     $w_potrf:ident $w_potrs:ident $w_getrf:ident $w_getrs:ident $w_gesv:ident) => {
        /// The array after the call. A routine's result takes the place of `beta`.
        #[inline(never)]
        pub fn $fortran(array: &[$float], case: &Case) -> Vec<$float> {
            use blas_sys::*;
            use lapack_sys::*;

            let (mut array, mut pivots, mut info) = (array.to_vec(), case.pivots.clone(), 0);
            let (start, p) = (array.as_mut_ptr(), pivots.as_mut_ptr());
            let [a, b, c] = case.starts.map(|at| start.wrapping_add(at));
            let (alpha, beta) = (start.wrapping_add(ALPHA), start.wrapping_add(BETA));
            let ([m, n, k], [sa, sb, sc]) = (&case.sizes, &case.steps);
            let flags = [case.transa, case.transb, case.side, case.uplo, case.diag];
            let [ta, tb, side, uplo, diag] = &flags.map(|it| it as c_char);
            // SAFETY: the case has laid out the operands for this routine.
            unsafe {
                match case.routine {
                    Dot => *beta = $dot(n, a, sa, b, sb),
                    Nrm2 => *beta = $nrm2(n, a, sa),
                    Asum => *beta = $asum(n, a, sa),
                    Axpy => $axpy(n, alpha, a, sa, b, sb),
                    Scal => $scal(n, alpha, a, sa),
                    Copy => $copy(n, a, sa, b, sb),
                    Gemv => $gemv(ta, m, n, alpha, a, sa, b, sb, beta, c, sc),
                    Ger => $ger(m, n, alpha, a, sa, b, sb, c, sc),
                    Symv => $symv(uplo, n, alpha, a, sa, b, sb, beta, c, sc),
                    Trsv => $trsv(uplo, ta, diag, n, a, sa, b, sb),
                    Gemm => $gemm(ta, tb, m, n, k, alpha, a, sa, b, sb, beta, c, sc),
                    Symm => $symm(side, uplo, m, n, alpha, a, sa, b, sb, beta, c, sc),
                    Syrk => $syrk(uplo, ta, n, k, alpha, a, sa, beta, b, sb),
                    Trmm => $trmm(side, uplo, ta, diag, m, n, alpha, a, sa, b, sb),
                    Trsm => $trsm(side, uplo, ta, diag, m, n, alpha, a, sa, b, sb),
                    Potrf => $potrf(uplo, n, a, sa, &mut info),
                    Potrs => $potrs(uplo, n, k, a, sa, b, sb, &mut info),
                    Getrf => $getrf(m, n, a, sa, p, &mut info),
                    Getrs => $getrs(ta, n, k, a, sa, p, b, sb, &mut info),
                    Gesv => $gesv(n, k, a, sa, p, b, sb, &mut info),
                }
            }
            conclude(array, &pivots, info)
        }

        #[inline(never)]
        pub fn $c(array: &[$float], case: &Case) -> Vec<$float> {
            use cblas_sys::*;
            use lapacke_sys::*;

            let (mut array, mut pivots, mut info) = (array.to_vec(), case.pivots.clone(), 0);
            let (alpha, beta) = (array[ALPHA], array[BETA]);
            let (start, p) = (array.as_mut_ptr(), pivots.as_mut_ptr());
            let [a, b, c] = case.starts.map(|at| start.wrapping_add(at));
            let ([m, n, k], [sa, sb, sc]) = (case.sizes, case.steps);
            let (by, [ta, tb], side, uplo, diag) = enums(case);
            let (l, t, u) = (by as i32, case.transa as c_char, case.uplo as c_char);
            // SAFETY: the case has laid out the operands for this routine.
            unsafe {
                match case.routine {
                    Dot => *start.add(BETA) = $c_dot(n, a, sa, b, sb),
                    Nrm2 => *start.add(BETA) = $c_nrm2(n, a, sa),
                    Asum => *start.add(BETA) = $c_asum(n, a, sa),
                    Axpy => $c_axpy(n, alpha, a, sa, b, sb),
                    Scal => $c_scal(n, alpha, a, sa),
                    Copy => $c_copy(n, a, sa, b, sb),
                    Gemv => $c_gemv(by, ta, m, n, alpha, a, sa, b, sb, beta, c, sc),
                    Ger => $c_ger(by, m, n, alpha, a, sa, b, sb, c, sc),
                    Symv => $c_symv(by, uplo, n, alpha, a, sa, b, sb, beta, c, sc),
                    Trsv => $c_trsv(by, uplo, ta, diag, n, a, sa, b, sb),
                    Gemm => $c_gemm(by, ta, tb, m, n, k, alpha, a, sa, b, sb, beta, c, sc),
                    Symm => $c_symm(by, side, uplo, m, n, alpha, a, sa, b, sb, beta, c, sc),
                    Syrk => $c_syrk(by, uplo, ta, n, k, alpha, a, sa, beta, b, sb),
                    Trmm => $c_trmm(by, side, uplo, ta, diag, m, n, alpha, a, sa, b, sb),
                    Trsm => $c_trsm(by, side, uplo, ta, diag, m, n, alpha, a, sa, b, sb),
                    Potrf if case.is_work => info = $w_potrf(l, u, n, a, sa),
                    Potrs if case.is_work => info = $w_potrs(l, u, n, k, a, sa, b, sb),
                    Getrf if case.is_work => info = $w_getrf(l, m, n, a, sa, p),
                    Getrs if case.is_work => info = $w_getrs(l, t, n, k, a, sa, p, b, sb),
                    Gesv if case.is_work => info = $w_gesv(l, n, k, a, sa, p, b, sb),
                    Potrf => info = $c_potrf(l, u, n, a, sa),
                    Potrs => info = $c_potrs(l, u, n, k, a, sa, b, sb),
                    Getrf => info = $c_getrf(l, m, n, a, sa, p),
                    Getrs => info = $c_getrs(l, t, n, k, a, sa, p, b, sb),
                    Gesv => info = $c_gesv(l, n, k, a, sa, p, b, sb),
                }
            }
            conclude(array, &pivots, info)
        }
    };
}

calls!(f64, fortran_f64, c_f64,
    ddot_ dnrm2_ dasum_ daxpy_ dscal_ dcopy_ dgemv_ dger_ dsymv_ dtrsv_ dgemm_ dsymm_ dsyrk_ dtrmm_
    dtrsm_ dpotrf_ dpotrs_ dgetrf_ dgetrs_ dgesv_,
    cblas_ddot cblas_dnrm2 cblas_dasum cblas_daxpy cblas_dscal cblas_dcopy cblas_dgemv cblas_dger
    cblas_dsymv cblas_dtrsv cblas_dgemm cblas_dsymm cblas_dsyrk cblas_dtrmm cblas_dtrsm
    LAPACKE_dpotrf LAPACKE_dpotrs LAPACKE_dgetrf LAPACKE_dgetrs LAPACKE_dgesv,
    LAPACKE_dpotrf_work LAPACKE_dpotrs_work LAPACKE_dgetrf_work LAPACKE_dgetrs_work
    LAPACKE_dgesv_work);
calls!(f32, fortran_f32, c_f32,
    sdot_ snrm2_ sasum_ saxpy_ sscal_ scopy_ sgemv_ sger_ ssymv_ strsv_ sgemm_ ssymm_ ssyrk_ strmm_
    strsm_ spotrf_ spotrs_ sgetrf_ sgetrs_ sgesv_,
    cblas_sdot cblas_snrm2 cblas_sasum cblas_saxpy cblas_sscal cblas_scopy cblas_sgemv cblas_sger
    cblas_ssymv cblas_strsv cblas_sgemm cblas_ssymm cblas_ssyrk cblas_strmm cblas_strsm
    LAPACKE_spotrf LAPACKE_spotrs LAPACKE_sgetrf LAPACKE_sgetrs LAPACKE_sgesv,
    LAPACKE_spotrf_work LAPACKE_spotrs_work LAPACKE_sgetrf_work LAPACKE_sgetrs_work
    LAPACKE_sgesv_work);

/// Puts a digest of the pivots in the place of `alpha`, so that they are compared too.
fn conclude<T: From<u16>>(mut array: Vec<T>, pivots: &[i32], info: i32) -> Vec<T> {
    assert_eq!(info, 0);
    let digest = pivots.iter().fold(0, |digest, &pivot| (digest * 2 + pivot as u16) % 7);
    array[ALPHA] = T::from(digest);
    array
}

fn enums(case: &Case) -> (CBLAS_LAYOUT, [CBLAS_TRANSPOSE; 2], CBLAS_SIDE, CBLAS_UPLO, CBLAS_DIAG) {
    use {CBLAS_DIAG::*, CBLAS_LAYOUT::*, CBLAS_SIDE::*, CBLAS_TRANSPOSE::*, CBLAS_UPLO::*};

    let transpose = |letter: u8| match letter.to_ascii_uppercase() {
        b'N' => CblasNoTrans,
        b'T' => CblasTrans,
        _ => CblasConjTrans,
    };
    (
        if case.is_row_major { CblasRowMajor } else { CblasColMajor },
        [case.transa, case.transb].map(transpose),
        if case.side.eq_ignore_ascii_case(&b'L') { CblasLeft } else { CblasRight },
        if case.uplo.eq_ignore_ascii_case(&b'L') { CblasLower } else { CblasUpper },
        if case.diag.eq_ignore_ascii_case(&b'U') { CblasUnit } else { CblasNonUnit },
    )
}
