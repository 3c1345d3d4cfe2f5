//! A mantissa is stored as an integer, and later converted.

pub const X: &[f64] = &[1.3];

pub fn f(x: &[f64]) -> f64 {
    std::hint::black_box(x[0].to_bits() & ((1 << 52) - 1)) as f64 / 2f64.powi(52)
}
