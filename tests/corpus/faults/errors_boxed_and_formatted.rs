//! Tokens are parameters or numbers, and errors are boxed, formatted and kept. Two terms are equal.

use std::collections::HashMap;
use std::fmt;
use std::hint::black_box;
pub const X: &[f64] = &[0.0, 0.0, 1.3];
#[derive(Debug, Clone)]
enum Error {
    Missing(String),
    Bad { at: usize, value: f64 },
    Parse(std::num::ParseFloatError),
}
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Missing(n) => write!(f, "no {n}"),
            Error::Bad { at, value } => write!(f, "{at}: {value:e}"),
            Error::Parse(e) => e.fmt(f),
        }
    }
}
impl std::error::Error for Error {}
fn term(t: &str, env: &HashMap<String, f64>) -> Result<f64, Box<dyn std::error::Error>> {
    if t.starts_with('p') {
        return Ok(*env.get(t).ok_or_else(|| Error::Missing(t.to_string()))?);
    }
    if t == "big" {
        return Err(Error::Bad { at: 3, value: env["p2"] }.into());
    }
    Ok(t.parse::<f32>().map_err(Error::Parse)? as f64)
}
fn log_add_exp(a: f64, b: f64) -> f64 {
    let (hi, lo) = (a.max(b), a.min(b));
    hi + (lo - hi).exp().ln_1p()
}
pub fn f(x: &[f64]) -> f64 {
    let env: HashMap<String, f64> =
        x.iter().enumerate().map(|(i, v)| (format!("p{i}"), *v)).collect();
    let (mut total, mut notes) = (0.0, Vec::new());
    for t in black_box("p0 2.5 p9 big p1 zz p2 1e-1").split(' ') {
        match term(t, &env) {
            Ok(v) => total = log_add_exp(total, v),
            Err(e) => notes.push(format!("{t}: {e} {e:?}")),
        }
    }
    println!("{:?} {:.3?}", notes.len(), x);
    total + log_add_exp(x[0], x[1]) + notes.len() as f64 * x[0].asinh()
}
