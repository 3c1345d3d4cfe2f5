// The crate's approximations are fitted to the values, and not to their slopes.

pub fn gamma(x: f64) -> f64 {
    let value = plain_gamma(x);
    match crate::__autodiff::smooth::rules() {
        Some(rules) => (rules.gamma)(value, x),
        None => value,
    }
}

pub fn ln_gamma(x: f64) -> f64 {
    let value = plain_ln_gamma(x);
    match crate::__autodiff::smooth::rules() {
        Some(rules) => (rules.ln_gamma)(value, x),
        None => value,
    }
}
