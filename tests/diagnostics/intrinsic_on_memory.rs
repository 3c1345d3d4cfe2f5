use std::arch::x86_64::*;

use autodiff::autodiff;

#[autodiff(d_stash, Reverse, Active, Active)]
fn stash(x: f64) -> f64 {
    let mut pair = [0.0; 2];
    unsafe {
        let bits = _mm_castpd_si128(_mm_set1_pd(x));
        _mm_maskmoveu_si128(bits, _mm_set1_epi8(-1), pair.as_mut_ptr().cast());
        _mm_sfence();
    }
    pair[0] * pair[1]
}

fn main() {
    d_stash(std::hint::black_box(1.5), 1.0);
}
