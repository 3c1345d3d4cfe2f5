// The crate returns constants at zero, and fits rational functions piece by piece.

pub fn erf(x: f64) -> f64 {
    let value = plain_erf(x);
    match crate::__autodiff::smooth::rules() {
        Some(rules) => (rules.erf)(value, x),
        None => value,
    }
}

pub fn erfc(x: f64) -> f64 {
    let value = plain_erfc(x);
    match crate::__autodiff::smooth::rules() {
        Some(rules) => (rules.erfc)(value, x),
        None => value,
    }
}

pub fn erf_inv(x: f64) -> f64 {
    let value = plain_erf_inv(x);
    match crate::__autodiff::smooth::rules() {
        Some(rules) => (rules.erf_inv)(value, x),
        None => value,
    }
}

pub fn erfc_inv(x: f64) -> f64 {
    let value = plain_erfc_inv(x);
    match crate::__autodiff::smooth::rules() {
        Some(rules) => (rules.erfc_inv)(value, x),
        None => value,
    }
}
