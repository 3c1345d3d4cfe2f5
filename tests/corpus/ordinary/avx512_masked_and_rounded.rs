//! AVX-512's masks, roundings, exponent instructions, ternary logic and packed memory accesses.
//! cpu: avx512f
//! cpu: avx512dq
//! cpu: avx512vl

use std::arch::x86_64::*;
use std::hint::black_box;

pub const X: &[f64] = &[0.7, 1.1, -0.4, 0.9, 1.3, -2.6, 3.2, 0.15];

const UP: i32 = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;

#[target_feature(enable = "avx512f,avx512dq,avx512vl")]
fn kernel(x: &[f64; 8]) -> f64 {
    let (mask, mut packed) = (black_box(0b1011_0101), [0.5; 8]);
    // SAFETY: both arrays have eight floats, and the indices are below that.
    let (a, b, gathered) = unsafe {
        let a = _mm512_loadu_pd(x.as_ptr());
        _mm512_mask_compressstoreu_pd(packed.as_mut_ptr(), mask, _mm512_mul_pd(a, a));
        let indices = black_box(_mm_set_epi64x(6, 2));
        let gathered = _mm_mmask_i64gather_pd::<8>(_mm_set1_pd(2.0), 3, indices, x.as_ptr());
        (a, _mm512_mask_expandloadu_pd(_mm512_set1_pd(0.8), !mask, packed.as_ptr()), gathered)
    };
    let (low, bits) = (_mm512_castpd512_pd128(a), |it| _mm512_castpd_si512(it));
    let signed = _mm512_ternarylogic_epi64::<0xca>(_mm512_set1_epi64(i64::MIN), bits(a), bits(b));
    let terms = [
        _mm512_mask_expand_pd(b, mask, a),
        _mm512_div_round_pd::<UP>(a, b),
        _mm512_mask_scalef_pd(b, mask, b, a),
        _mm512_mul_pd(_mm512_getmant_pd::<0, 0>(a), _mm512_getexp_pd(a)),
        _mm512_range_pd::<0b0110>(a, b),
        _mm512_reduce_pd::<0x11>(a),
        _mm512_fixupimm_pd::<0>(b, a, _mm512_set1_epi64(0x1000_0000)),
        _mm512_castsi512_pd(signed),
        _mm512_zextpd128_pd512(_mm_mask_mul_round_sd::<UP>(low, mask, gathered, low)),
        _mm512_zextpd128_pd512(_mm_maskz_sqrt_sd(mask, gathered, low)),
    ];
    terms.into_iter().map(|term| _mm512_reduce_add_pd(_mm512_mul_pd(term, a)).sin()).sum()
}

pub fn f(x: &[f64]) -> f64 {
    // SAFETY: the case runs only on such a processor.
    unsafe { kernel(x.try_into().unwrap()) }
}
