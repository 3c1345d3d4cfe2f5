// At a whole shape the crate's continued fraction ends early. What it leaves out is zero, but has a slope.

pub fn checked_gamma_ur(a: f64, x: f64) -> Result<f64, GammaFuncError> {
    Ok(with_upper_slopes(plain_checked_gamma_ur(a, x)?, 1.0, a, x))
}

pub fn checked_gamma_lr(a: f64, x: f64) -> Result<f64, GammaFuncError> {
    Ok(with_upper_slopes(plain_checked_gamma_lr(a, x)?, -1.0, a, x))
}

#[inline]
fn with_upper_slopes(value: f64, sign: f64, a: f64, x: f64) -> f64 {
    // From `x = 1` on, this many levels give every digit.
    const DEPTH: u32 = 120;

    let Some(rules) = crate::__autodiff::smooth::rules() else { return value };
    if !(x >= 1.0 && x > a && a < f64::from(DEPTH) && (a - a.round()).abs() < 1e-3) {
        return value;
    }
    let level = |below: f64, k: f64| k * (k - a) / (x + 2.0 * k + 1.0 - a - below);
    let rest = (1..=DEPTH).rev().map(f64::from).fold(0.0, level);
    (rules.with_slopes)(value, sign * (a * x.ln() - x - ln_gamma(a)).exp() / (x + 1.0 - a - rest))
}
