//! The x86 intrinsics that are spelled out.

use std::arch::x86_64::*;
use std::mem::transmute;

const INPUTS: [[f32; 16]; 2] = [
    [0.3, -1.7, 2.5, 9.1, -0.4, 1e7, 3.3, -8.5, 1.1, 0.7, -2.5, 1e-3, 6.2, -7.9, 0.5, 4.4],
    [0.0, f32::NAN, -0.0, 1.0, -0.0, 2.0, 0.0, f32::NAN, 1.5, -3.0, 7.0, 0.1, -1.0, 2.0, 8.0, 3.0],
];

unsafe fn load<T>(numbers: &[impl Copy], first: usize) -> T {
    numbers[first..].as_ptr().cast::<T>().read_unaligned()
}

#[target_feature(enable = "sse4.1")]
unsafe fn sse_singles(x: [f32; 16]) -> Vec<__m128> {
    let (a, b, c) = (load(&x, 0), load(&x, 4), load(&x, 8));
    vec![
        _mm_min_ps(a, b), _mm_max_ps(a, b), _mm_min_ss(a, c), _mm_max_ss(b, c),
        _mm_rcp_ps(a), _mm_rsqrt_ps(c), _mm_rcp_ss(b), _mm_rsqrt_ss(c), _mm_sqrt_ss(c),
        _mm_hadd_ps(a, b), _mm_hsub_ps(a, c), _mm_addsub_ps(a, c),
        _mm_blendv_ps(a, b, c), _mm_insert_ps::<0b10_01_1000>(a, c),
        _mm_dp_ps::<0x7f>(a, c), _mm_dp_ps::<0xf5>(b, c),
        _mm_floor_ps(a), _mm_ceil_ss(a, c), _mm_cmplt_ss(a, b), _mm_cmpge_ps(a, b),
        _mm_cvtepi32_ps(_mm_cvtps_epi32(c)), _mm_cvtsi32_ss(a, _mm_movemask_ps(b)),
        _mm_cvtsi32_ss(a, _mm_comilt_ss(a, b) + _mm_cvttss_si32(c)),
    ]
}

#[target_feature(enable = "sse4.1")]
unsafe fn sse_doubles(x: [f32; 16]) -> Vec<__m128d> {
    let wide = x.map(|x| f64::from(x) * 1.1);
    let (a, b, c) = (load(&wide, 0), load(&wide, 4), load(&wide, 10));
    vec![
        _mm_min_pd(a, b), _mm_max_sd(a, c), _mm_hadd_pd(a, c), _mm_hsub_pd(b, c),
        _mm_addsub_pd(b, c), _mm_dp_pd::<0x31>(b, c), _mm_blendv_pd(a, b, c), _mm_floor_sd(a, c),
        _mm_castps_pd(_mm_cvtpd_ps(c)), _mm_castps_pd(_mm_cvtsd_ss(load(&x, 8), c)),
        _mm_cvtss_sd(a, load(&x, 8)), _mm_castsi128_pd(_mm_lddqu_si128(wide[8..].as_ptr().cast())),
    ]
}

#[target_feature(enable = "avx2,fma")]
unsafe fn avx_singles(x: [f32; 16]) -> Vec<__m256> {
    let (a, b, c) = (load(&x, 0), load(&x, 8), load(&x, 3));
    let (indices, mask) = (_mm256_cvttps_epi32(b), _mm256_castps_si256(b));
    let in_range = _mm256_and_si256(indices, _mm256_set1_epi32(15));
    let mut stored = x;
    _mm256_maskstore_ps(stored[2..].as_mut_ptr(), mask, a);
    vec![
        _mm256_min_ps(a, b), _mm256_hadd_ps(a, b), _mm256_hsub_ps(b, c), _mm256_addsub_ps(a, b),
        _mm256_fmaddsub_ps(a, b, c), _mm256_fmsubadd_ps(a, b, c), _mm256_fnmadd_ps(a, b, c),
        _mm256_dp_ps::<0xe3>(b, c), _mm256_rsqrt_ps(b), _mm256_blendv_ps(a, c, b),
        _mm256_permutevar_ps(a, indices), _mm256_permutevar8x32_ps(a, indices),
        _mm256_maskload_ps(x[5..].as_ptr(), mask), load(&stored, 2),
        _mm256_i32gather_ps::<4>(x.as_ptr(), in_range),
        _mm256_mask_i32gather_ps::<4>(c, x.as_ptr(), in_range, b),
    ]
}

#[target_feature(enable = "avx2,fma")]
unsafe fn avx_doubles(x: [f32; 16]) -> Vec<__m256d> {
    let wide = x.map(|x| f64::from(x) * 1.1);
    let (a, b, c) = (load(&wide, 0), load(&wide, 8), load(&wide, 12));
    let indices: __m256i = transmute([0, 1, 2, 3].map(|lane| wide[8 + lane].abs() as i64));
    vec![
        _mm256_max_pd(a, b), _mm256_hadd_pd(b, c), _mm256_fmaddsub_pd(a, b, c),
        _mm256_permutevar_pd(c, indices), _mm256_cvtps_pd(_mm256_cvtpd_ps(b)),
        _mm256_round_pd::<0>(b), _mm256_cmp_pd::<_CMP_LE_OQ>(a, b),
        _mm256_i64gather_pd::<8>(wide.as_ptr(), indices),
        _mm256_cvtps_pd(_mm256_i64gather_ps::<4>(x.as_ptr(), indices)),
    ]
}

#[target_feature(enable = "avx512f")]
unsafe fn avx512(x: [f32; 16]) -> Vec<__m512> {
    let (a, b): (__m512, __m512) = (load(&x, 0), load(&x.map(|x| 3.0 - x), 0));
    let (indices, mask) = (_mm512_cvttps_epi32(b), _mm512_cmplt_ps_mask(a, b));
    let in_range = _mm512_and_si512(indices, _mm512_set1_epi32(15));
    let mut stored = x;
    _mm512_mask_storeu_ps(stored.as_mut_ptr(), mask, b);
    _mm512_i32scatter_ps::<4>(stored.as_mut_ptr(), in_range, a);
    vec![
        _mm512_min_ps(a, b), _mm512_fmaddsub_ps(a, b, a), _mm512_mask_add_ps(a, mask, a, b),
        _mm512_permutexvar_ps(indices, a), _mm512_permutex2var_ps(a, indices, b),
        _mm512_rcp14_ps(a), _mm512_sqrt_ps(b), _mm512_roundscale_ps::<1>(a),
        _mm512_maskz_loadu_ps(mask, x.as_ptr()), load(&stored, 0),
        _mm512_mask_i32gather_ps::<4>(a, mask, in_range, x.as_ptr()),
        _mm512_set1_ps(_mm512_reduce_add_ps(b) + _mm512_reduce_max_ps(a)),
    ]
}

#[target_feature(enable = "avx512f,avx512dq,avx512vl")]
unsafe fn avx512_masked(x: [f32; 16]) -> Vec<__m512> {
    const UP: i32 = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
    let (a, b): (__m512, __m512) = (load(&x, 0), load(&x.map(|x| 3.1 - x), 0));
    let (low, high, mask) = (load(&x, 0), load(&x, 4), _mm512_cmplt_ps_mask(a, b));
    let (wide, bits) = (_mm512_cvtps_pd(load(&x, 2)), _mm512_castps_si512);
    let mut stored = x;
    _mm512_mask_compressstoreu_ps(stored.as_mut_ptr(), mask, b);
    let short = [
        _mm_mask_div_round_ss::<UP>(low, mask as u8, low, high), _mm_maskz_sqrt_ss(1, low, high),
        _mm_mask_rcp14_ps(high, mask as u8, low), _mm_rsqrt14_ss(low, high),
        _mm_mask_cvtpd_ps(low, mask as u8, _mm512_castpd512_pd128(wide)),
        _mm_cvt_roundi32_ss::<UP>(low, mask.into()), _mm_getmant_ss::<1, 0>(low, high),
    ];
    let long = [
        _mm512_mask_compress_ps(b, mask, a), _mm512_maskz_expand_ps(mask, a), load(&stored, 0),
        _mm512_mask_expandloadu_ps(b, mask, x.as_ptr()), _mm512_mul_round_ps::<UP>(a, b),
        _mm512_scalef_ps(b, a), _mm512_mask_getexp_ps(b, mask, a), _mm512_getmant_ps::<2, 1>(a),
        _mm512_range_ps::<6>(a, b), _mm512_reduce_ps::<0x11>(a),
        _mm512_maskz_fixupimm_ps::<0>(mask, b, a, _mm512_set1_epi32(0x1018_0a91)),
        _mm512_castsi512_ps(_mm512_ternarylogic_epi32::<0xe8>(bits(a), bits(b), _mm512_set1_epi32(-9))),
        _mm512_castsi512_ps(_mm512_ternarylogic_epi32::<0x1e>(bits(a), bits(b), load(&stored, 0))),
    ];
    short.map(|it| _mm512_zextps128_ps512(it)).into_iter().chain(long).collect()
}

pub fn main() {
    for x in INPUTS {
        if is_x86_feature_detected!("sse4.1") {
            same!(sse_singles, |x| unsafe { sse_singles(x) }, x, [f32; 16] => Vec<__m128>);
            same!(sse_doubles, |x| unsafe { sse_doubles(x) }, x, [f32; 16] => Vec<__m128d>);
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            same!(avx_singles, |x| unsafe { avx_singles(x) }, x, [f32; 16] => Vec<__m256>);
            same!(avx_doubles, |x| unsafe { avx_doubles(x) }, x, [f32; 16] => Vec<__m256d>);
        }
        if is_x86_feature_detected!("avx512f") {
            same!(avx512, |x| unsafe { avx512(x) }, x, [f32; 16] => Vec<__m512>);
        }
        if is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512vl") {
            same!(avx512_masked, |x| unsafe { avx512_masked(x) }, x, [f32; 16] => Vec<__m512>);
        }
    }
}
