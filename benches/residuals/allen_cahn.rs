//! The Allen-Cahn equation on a square: a five-point stencil and a cubic, which cost next to nothing.

pub fn reaction(u: f64) -> f64 {
    u - u * u * u
}

pub fn slope(u: f64) -> f64 {
    1.0 - 3.0 * u * u
}
