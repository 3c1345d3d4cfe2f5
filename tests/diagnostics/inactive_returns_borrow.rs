use autodiff::{autodiff, inactive};

#[inactive]
fn largest(values: &[f64]) -> Option<&f64> {
    values.iter().max_by(|a, b| a.total_cmp(b))
}

#[autodiff(df, Reverse, Duplicated, Active)]
fn f(x: &[f64]) -> f64 {
    x[0] * largest(x).unwrap()
}

fn main() {
    df(&[1.0, 3.0], &mut [0.0; 2], 1.0);
}
