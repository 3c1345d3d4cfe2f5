//! Floats that are spliced from others, or whose leading bytes are converted to a number.

use std::hint::black_box;

use autodiff::{autodiff, grad, jvp};

use crate::meaning::assert_slope;
use crate::panic_message;

const SPLICED: &str = "cannot differentiate a float that was put together from pieces of others";
const BITS: &str = "cannot differentiate integer arithmetic on the bits of a float";

#[track_caller]
fn assert_refused(f: impl Fn(f64) -> f64, refusal: &str) {
    let (f, x) = (|x: &f64| f(*x), black_box(1.3));
    for message in [panic_message(|| grad(f, &x)), panic_message(|| jvp(f, &x, &1.0))] {
        assert!(message.starts_with(refusal), "{message}");
    }
}

/// The first `length` bytes of `[x², x³]` over those of `[x, x]`.
fn overwritten(x: f64, length: usize) -> f64 {
    let bytes = |floats: [f64; 2]| black_box(floats.map(f64::to_le_bytes));
    let (mut to, from) = (bytes([x, x]), bytes([x * x, x * x * x]));
    to.as_flattened_mut()[..length].copy_from_slice(&from.as_flattened()[..length]);
    black_box(to).map(f64::from_le_bytes).iter().sum()
}

#[test]
fn a_copy_of_varying_length_may_not_end_within_a_float() {
    assert_slope(|x| overwritten(x, black_box(8)), 3.0, 7.0);
    assert_refused(|x| overwritten(x, black_box(7)), SPLICED);
}

#[test]
fn nor_may_a_long_copy() {
    assert_slope(|x| overwritten(x, 16), 3.0, 33.0);
    assert_refused(|x| overwritten(x, 15), SPLICED);
}

#[test]
fn nor_may_a_constant_replace_a_part_of_one() {
    let f = |x: f64| {
        let mut bytes = black_box(x.to_le_bytes());
        black_box(&mut bytes)[6] = 0xf8;
        f64::from_le_bytes(black_box(bytes))
    };
    assert_refused(f, SPLICED);
}

/// Lets the optimiser raise the alignment of a copy of bytes.
#[repr(align(8))]
struct Aligned<T>(T);

#[test]
fn nor_may_an_aligned_copy_whose_length_is_computed() {
    fn spliced(x: f64, length: impl Fn() -> usize) -> f64 {
        let bytes = |floats: [f64; 2]| Aligned(floats.map(f64::to_le_bytes));
        let (mut to, from) = (bytes([x, x]), bytes([x * x, x * x * x]));
        let length = length();
        to.0.as_flattened_mut()[..length].copy_from_slice(&from.0.as_flattened()[..length]);
        to.0.map(f64::from_le_bytes).iter().sum()
    }
    let difference = |x, less: usize| spliced(x, || black_box(16) - black_box(less));
    let product = |x, a: usize, b: usize| spliced(x, || black_box(a) * black_box(b));
    assert_slope(|x| difference(x, 8), 3.0, 7.0);
    assert_refused(|x| difference(x, 9), SPLICED);
    assert_slope(|x| product(x, 4, 4), 3.0, 33.0);
    assert_refused(|x| product(x, 3, 5), SPLICED);
}

#[test]
fn a_splice_is_noticed_at_a_varying_place() {
    let bytes = |x: f64| Aligned([x, x * x].map(f64::to_le_bytes));
    let sum = |bytes: Aligned<[[u8; 8]; 2]>| bytes.0.map(f64::from_le_bytes).iter().sum();
    let stored = |x| {
        let mut bytes = bytes(x);
        bytes.0.as_flattened_mut()[black_box(6)] = 0xf8;
        sum(bytes)
    };
    let filled = |x, length: usize| {
        let mut bytes = bytes(x);
        bytes.0.as_flattened_mut()[..black_box(length)].fill(0x3f);
        sum(bytes)
    };
    let read = |x, at: usize| {
        let bytes = bytes(x);
        f64::from_le_bytes(*bytes.0.as_flattened()[black_box(at)..].first_chunk().unwrap())
    };
    assert_refused(stored, SPLICED);
    assert_slope(|x| filled(x, 8), 3.0, 6.0);
    // Only the sign and the exponent are left of `x`.
    assert_slope(|x| filled(x, 7), 3.0, 6.0);
    assert_slope(|x| read(x, 8), 3.0, 6.0);
    assert_refused(|x| read(x, 7), SPLICED);
}

#[test]
fn a_splice_is_noticed_among_floats_of_both_precisions() {
    let f = |x: f64, at: usize| {
        let mut words = [[0; 4]; 3];
        words.as_flattened_mut()[..8].copy_from_slice(&x.to_le_bytes());
        black_box(&mut words)[black_box(at)] = ((x * x) as f32).to_le_bytes();
        let words = black_box(words);
        f64::from_le_bytes(*words.as_flattened().first_chunk().unwrap())
            + f64::from(f32::from_le_bytes(words[2]))
    };
    assert_slope(|x| f(x, 2), 3.0, 7.0);
    assert_refused(|x| f(x, 1), SPLICED);
}

#[test]
fn a_splice_is_noticed_where_only_an_enclosing_derivative_is_active() {
    let inner = |x: f64, at: usize| {
        let f = |y: &f64| {
            let mut bytes = [x.to_le_bytes(), [0; 8]];
            bytes.as_flattened_mut()[black_box(at)] = 0xf8;
            f64::from_le_bytes(bytes[0]) * y * y
        };
        grad(f, &2.0)
    };
    assert_slope(|x| inner(x, 9), 3.0, 4.0);
    assert_refused(|x| inner(x, 6), SPLICED);
}

#[test]
fn a_splice_is_noticed_in_memory_that_also_holds_addresses() {
    #[repr(C, u64)]
    enum Entry {
        Bytes([u8; 8], [u8; 8]),
        Boxed(Box<f64>, Box<f64>),
    }
    let spliced = |x: f64, length: usize| {
        let bytes = Entry::Bytes(x.to_le_bytes(), (x * x).to_le_bytes());
        let entries = black_box(vec![bytes, Entry::Boxed(Box::new(x), Box::new(x))]);
        let weight = |entry| match entry {
            Entry::Bytes(mut to, from) => {
                to[..length].copy_from_slice(&from[..length]);
                f64::from_le_bytes(to)
            }
            Entry::Boxed(first, second) => *first * *second,
        };
        entries.into_iter().map(weight).sum()
    };
    assert_slope(|x| spliced(x, black_box(8)), 3.0, 12.0);
    assert_refused(|x| spliced(x, black_box(7)), SPLICED);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn lanes_may_be_shuffled_only_as_whole_floats() {
    use std::arch::x86_64::*;

    #[target_feature(enable = "sse2")]
    fn shuffled<const ORDER: i32>(x: f64) -> f64 {
        let halves = black_box(_mm_castpd_si128(_mm_set_pd(x * x, x)));
        _mm_cvtsd_f64(black_box(_mm_castsi128_pd(_mm_shuffle_epi32::<ORDER>(halves))))
    }
    // SAFETY: every such processor has SSE2.
    assert_slope(|x| unsafe { shuffled::<0b01_00_11_10>(x) }, 3.0, 6.0);
    // SAFETY: as above.
    assert_refused(|x| unsafe { shuffled::<0b01_10_11_00>(x) }, SPLICED);
}

#[test]
fn a_splice_is_noticed_beside_a_raw_pointer() {
    #[autodiff(slope, Forward, Dual, Dual, Const, DualOnly)]
    fn f(scale: *const f64, x: f64, length: usize) -> f64 {
        // SAFETY: the test passes a reference.
        overwritten(x, length) * unsafe { *scale }
    }
    // SAFETY: both pointers lead to one float.
    let slope = |length| unsafe { slope(&2.0, &0.5, 3.0, 1.0, black_box(length)) };
    assert_eq!(slope(8), 2.0 * 7.0 + 0.5 * 12.0);
    assert!(panic_message(|| slope(7)).starts_with(SPLICED));
}

fn high_half(x: f64) -> u32 {
    black_box(vec![(x.to_bits() >> 32) as u32])[0]
}

#[test]
fn leading_bytes_that_were_stored_are_not_converted_to_a_number() {
    assert_refused(|x| f64::from(high_half(x)) / 1048576.0 - 1023.0, BITS);
    assert_refused(|x| f64::from(high_half(x) & 0xf_ffff), BITS);
    assert_refused(|x| black_box(x.to_bits() >> 32) as f64, BITS);
    assert_refused(|x| black_box(x.to_bits() >> 16) as f64, BITS);
    assert_refused(|x| f64::from(black_box((x as f32).to_bits() >> 8)), BITS);
}

#[test]
fn an_exponent_an_index_or_a_hash_may_be_read_from_stored_bytes() {
    assert_slope(|x| x * f64::from(high_half(x) >> 20), 3.0, 1024.0);
    assert_slope(|x| x * (black_box(x.to_bits() >> 32) >> 20) as f64, 3.0, 1024.0);
    assert_slope(|x| x * f64::from(high_half(x) >> 8 & 0xfff), 3.0, 2048.0);
    assert_slope(|x| x * f64::from(black_box(x.to_bits() as u32)), 3.0 + 2.0 * f64::EPSILON, 1.0);
}

#[test]
fn an_integer_may_share_its_bytes_with_the_high_half_of_a_float() {
    #[derive(Clone, Copy)]
    #[repr(C, u64)]
    enum Entry {
        Value(f64),
        Counts(u32, u32),
    }
    let f = |x: f64| {
        let entries = black_box(vec![Entry::Value(x), Entry::Counts(1, 1 << 30)]);
        let weight = |entry: &Entry| match *entry {
            Entry::Value(value) => value,
            Entry::Counts(low, high) => f64::from(high) / f64::from(low),
        };
        black_box(entries.clone()).iter().map(weight).product()
    };
    assert_slope(f, 3.0, f64::from(1 << 30));
}
