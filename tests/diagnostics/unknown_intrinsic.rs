use std::arch::x86_64::*;

use autodiff::autodiff;

#[autodiff(d_scramble, Reverse, Active, Active)]
fn scramble(x: f64) -> f64 {
    unsafe {
        let bits = _mm_castpd_si128(_mm_set1_pd(x));
        let sums = _mm_sad_epu8(bits, _mm_castpd_si128(_mm_set1_pd(0.1)));
        _mm_cvtsd_f64(_mm_castsi128_pd(sums))
    }
}

fn main() {
    d_scramble(std::hint::black_box(1.5), 1.0);
}
