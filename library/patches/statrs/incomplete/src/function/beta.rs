// At a whole shape the crate's continued fraction ends early. What it leaves out is zero, but has a slope.

pub fn checked_beta_reg(a: f64, b: f64, x: f64) -> Result<f64, BetaFuncError> {
    // As deep as the crate ever goes.
    const DEPTH: u32 = 140;

    let value = plain_checked_beta_reg(a, b, x)?;
    let Some(rules) = crate::__autodiff::smooth::rules() else { return Ok(value) };
    // The fraction converges quickly only in the lower tail.
    let is_lower = x < (a + 1.0) / (a + b + 2.0);
    let (sign, a, b, x) = if is_lower { (1.0, a, b, x) } else { (-1.0, b, a, 1.0 - x) };
    if !(x > 0.0 && b < f64::from(DEPTH) && (b - b.round()).abs() < 1e-3) {
        return Ok(value);
    }
    let level = |below: f64, m: f64| {
        let even = m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m));
        let odd =
            (a + m - 1.0) * (a + b + m - 1.0) * x / ((a + 2.0 * m - 2.0) * (a + 2.0 * m - 1.0));
        1.0 - odd / (1.0 + even / below)
    };
    let fraction = (1..=DEPTH).rev().map(f64::from).fold(1.0, level);
    let front = (a * x.ln() + b * (-x).ln_1p() - ln_beta(a, b)).exp();
    Ok((rules.with_slopes)(value, sign * front / (a * fraction)))
}
