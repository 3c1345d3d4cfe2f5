//! A function of one float, so small that any cost of calling its derivative shows.

pub fn f(x: f64) -> f64 {
    x * x * x + 2.0 * x
}

pub fn formula(x: f64) -> f64 {
    3.0 * x * x + 2.0
}
