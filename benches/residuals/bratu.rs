//! Bratu's equation of combustion on a square: a five-point stencil, and an exponential at each point.

pub fn reaction(u: f64) -> f64 {
    6.0 * u.exp()
}

pub fn slope(u: f64) -> f64 {
    6.0 * u.exp()
}
