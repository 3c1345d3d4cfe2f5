//! Chooses lanes with masks from comparisons, in both widths. The lanes that are dropped hold NaN.
//! cpu: sse2
//! tolerance: 1e-3

use std::arch::x86_64::*;

pub const X: &[f64] = &[0.7, -1.1, -0.4, 0.9];

pub fn f(x: &[f64]) -> f64 {
    unsafe {
        let (a, b) = (_mm_loadu_pd(x.as_ptr()), _mm_loadu_pd(x[2..].as_ptr()));
        let is_positive = _mm_cmpgt_pd(a, _mm_setzero_pd());
        let root = _mm_and_pd(is_positive, _mm_sqrt_pd(a));
        let both = _mm_and_pd(is_positive, _mm_cmplt_pd(b, a));
        let chosen = _mm_or_pd(_mm_and_pd(both, _mm_mul_pd(a, b)), _mm_andnot_pd(both, b));
        // One mask is not the inverse of the other.
        let again = _mm_or_pd(_mm_and_pd(both, a), _mm_andnot_pd(is_positive, b));
        let negated = _mm_mul_pd(_mm_xor_pd(b, _mm_set1_pd(-0.0)), again);
        let wide: [f64; 2] = std::mem::transmute(_mm_add_pd(_mm_add_pd(root, chosen), negated));

        let c = _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b));
        let mask = _mm_castps_pd(_mm_cmpgt_ps(c, _mm_setzero_ps()));
        let (roots, squares) = (_mm_castps_pd(_mm_sqrt_ps(c)), _mm_castps_pd(_mm_mul_ps(c, c)));
        let mixed = _mm_xor_pd(_mm_and_pd(_mm_xor_pd(roots, squares), mask), squares);
        let narrow: [f32; 4] = std::mem::transmute(mixed);
        wide[0] * wide[1]
            + narrow.iter().zip(1..).map(|(&y, k)| f64::from(y) * f64::from(k)).sum::<f64>()
    }
}
