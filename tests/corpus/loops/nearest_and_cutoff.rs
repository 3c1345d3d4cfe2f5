//! Distances that count only if least or within a cutoff, and a log-sum-exp with a shift of its own.

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9, 1.15, -0.6, 0.25, 0.8];

pub fn f(x: &[f64]) -> f64 {
    let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
    let size = std::hint::black_box(2);
    let mut total = 0.0;
    for probe in [[0.0, 0.1], [1.0, 1.0], [-0.5, 1.2]] {
        total += x.chunks(size).map(|it| distance(it, &probe)).fold(f64::INFINITY, f64::min);
    }
    let points: &[[f64; 2]] = x.as_chunks().0;
    for (i, a) in points.iter().enumerate() {
        for b in &points[..i] {
            let r2 = (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2);
            if r2 < 2.0 {
                total += (-r2).exp() / r2;
            }
        }
    }
    let shift = x[0] * x[1];
    total + x.iter().map(|v| (v - shift).exp()).sum::<f64>().ln()
}
