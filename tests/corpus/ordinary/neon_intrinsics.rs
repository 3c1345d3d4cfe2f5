//! The NEON instructions that LLVM does not spell in generic IR, in both precisions.
//! cpu: asimd
//! tolerance: 2e-3

use std::arch::aarch64::*;

pub const X: &[f64] = &[0.9, 1.7, -0.6, 2.3, 1.2, -1.4, 0.4, 2.9];

/// Weighs the lanes, so that a swap of two shows.
#[target_feature(enable = "neon")]
fn weigh(vectors: &[float64x2_t]) -> f64 {
    let weighed = |(at, &it)| (at + 1) as f64 * (vgetq_lane_f64::<0>(it) + 0.3 * vgetq_lane_f64::<1>(it));
    vectors.iter().enumerate().map(weighed).sum()
}

#[target_feature(enable = "neon")]
fn arithmetic(a: float64x2_t, b: float64x2_t) -> f64 {
    let single = vcvt_high_f32_f64(vcvtx_f32_f64(a), b);
    let size = vabsq_f32(single);
    let (mut inverse, mut root) = (vrecpeq_f32(size), vrsqrteq_f32(size));
    for _ in 0..3 {
        inverse = vmulq_f32(inverse, vrecpsq_f32(size, inverse));
        root = vmulq_f32(root, vrsqrtsq_f32(vmulq_f32(size, root), root));
    }
    let swap = [8, 9, 10, 11, 12, 13, 14, 15, 99, 99, 99, 99, 99, 99, 99, 99];
    // SAFETY: the table has 16 bytes.
    let swap = unsafe { vld1q_u8(std::hint::black_box(swap).as_ptr()) };
    let singles = vaddvq_f32(vpaddq_f32(inverse, vmulq_f32(root, root))) + vmaxvq_f32(single) - vminnmvq_f32(root);
    let lanes = weigh(&[
        vabdq_f64(a, b),
        vpaddq_f64(a, vmulq_f64(b, b)),
        vmaxq_f64(a, b),
        vminq_f64(a, b),
        vmaxnmq_f64(a, b),
        vpmaxq_f64(a, b),
        vpminnmq_f64(a, b),
        vmulxq_f64(a, b),
        vfmaq_f64(a, b, a),
        vbslq_f64(vcagtq_f64(a, b), a, vnegq_f64(b)),
        vmulq_f64(a, vcvtq_f64_s64(vcvtnq_s64_f64(b))),
        vreinterpretq_f64_u8(vqtbl1q_u8(vreinterpretq_u8_f64(a), swap)),
    ]);
    lanes + vaddvq_f64(a) * vmaxvq_f64(b) + f64::from(singles)
}

#[target_feature(enable = "neon")]
fn transfers(x: &[f64]) -> f64 {
    let mut out = [0.0; 20];
    // SAFETY: `x` has eight floats, and each store ends within `out`.
    unsafe {
        let (two, three, four) = (vld2q_f64(x.as_ptr()), vld3q_f64(x.as_ptr()), vld4q_f64(x.as_ptr()));
        let (repeated, lane) = (vld2q_dup_f64(&x[3]), vld2q_lane_f64::<1>(x[5..].as_ptr(), two));
        let to = out.as_mut_ptr();
        vst2q_f64(to, float64x2x2_t(four.3, repeated.1));
        vst3q_f64(to.add(4), float64x2x3_t(lane.0, three.2, four.1));
        vst1q_f64_x2(to.add(10), float64x2x2_t(two.1, lane.1));
        vst2q_lane_f64::<1>(to.add(14), float64x2x2_t(three.0, repeated.0));
        vst1q_f64_x2(to.add(16), vld1q_f64_x2(x[2..].as_ptr()));
    }
    out.iter().enumerate().map(|(at, it)| (0.1 * at as f64 + it).sin()).sum()
}

pub fn f(x: &[f64]) -> f64 {
    // SAFETY: every aarch64 has NEON, and `x` has eight floats.
    unsafe { arithmetic(vld1q_f64(x.as_ptr()), vld1q_f64(x[2..].as_ptr())) + transfers(x) }
}
