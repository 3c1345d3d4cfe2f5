//! A fixed number of conjugate-gradient steps on a symmetric matrix in compressed sparse rows,
//! then the squared misfit of the solution.

use std::ops::Range;

use crate::harness::Lcg;

pub struct Data {
    row_starts: Vec<usize>,
    columns: Vec<usize>,
    iterations: usize,
    observed: Vec<f64>,
}

impl Data {
    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.row_starts.windows(2).map(|ends| ends[0]..ends[1])
    }
}

/// `x` holds the matrix's entries, then the right-hand side. The matrix is the shifted Laplacian
/// of a grid with some random links added, so its rows differ in length.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let (side, iterations) = if large { (320, 50) } else { (50, 25) };
    let size = side * side;
    let mut rng = Lcg(21);
    let mut rows: Vec<Vec<(usize, f64)>> = (0..size).map(|i| vec![(i, 0.05)]).collect();
    for i in 0..size {
        let right = (i % side + 1 < side).then_some(i + 1);
        let far = (i % 3 == 0).then(|| i + side + 1 + rng.uniform(0.0, 4.0 * side as f64) as usize);
        for j in [right, Some(i + side), far].into_iter().flatten().filter(|&j| j < size) {
            let weight = rng.uniform(0.5, 1.5);
            for (from, to) in [(i, j), (j, i)] {
                rows[from][0].1 += weight;
                rows[from].push((to, -weight));
            }
        }
    }
    let (mut x, mut columns, mut row_starts) = (Vec::new(), Vec::new(), vec![0]);
    for mut row in rows {
        row.sort_by_key(|&(column, _)| column);
        columns.extend(row.iter().map(|&(column, _)| column));
        x.extend(row.iter().map(|&(_, entry)| entry));
        row_starts.push(columns.len());
    }
    x.extend(rng.vector(size, -1.0, 1.0));
    (x, Data { row_starts, columns, iterations, observed: rng.vector(size, -1.0, 1.0) })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(out: &mut [f64], scale: f64, v: &[f64]) {
    for (out, v) in out.iter_mut().zip(v) {
        *out += scale * v;
    }
}

fn multiply(entries: &[f64], v: &[f64], product: &mut [f64], data: &Data) {
    for (out, row) in product.iter_mut().zip(data.rows()) {
        let terms = entries[row.clone()].iter().zip(&data.columns[row]);
        *out = terms.map(|(entry, &column)| entry * v[column]).sum();
    }
}

fn misfit(u: &[f64], observed: &[f64]) -> f64 {
    0.5 * u.iter().zip(observed).map(|(u, o)| (u - o).powi(2)).sum::<f64>()
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let (entries, rhs) = x.split_at(data.columns.len());
    let mut solution = vec![0.0; rhs.len()];
    let mut product = vec![0.0; rhs.len()];
    let mut residual = rhs.to_vec();
    let mut direction = rhs.to_vec();
    let mut norm2 = dot(&residual, &residual);
    for _ in 0..data.iterations {
        multiply(entries, &direction, &mut product, data);
        let alpha = norm2 / dot(&direction, &product);
        add_scaled(&mut solution, alpha, &direction);
        add_scaled(&mut residual, -alpha, &product);
        let next_norm2 = dot(&residual, &residual);
        let beta = next_norm2 / norm2;
        for (p, r) in direction.iter_mut().zip(&residual) {
            *p = r + beta * *p;
        }
        norm2 = next_norm2;
    }
    misfit(&solution, &data.observed)
}

/// The scalars of one step.
struct Step {
    norm2: f64,
    curvature: f64,
    alpha: f64,
    beta: f64,
}

/// The solver stops before it converges, so a second solve would not give this function's
/// gradient. The steps are reversed instead.
pub fn by_hand(x: &[f64], dx: &mut [f64], data: &Data) -> f64 {
    let (entries, rhs) = x.split_at(data.columns.len());
    let (d_entries, d_rhs) = dx.split_at_mut(entries.len());
    let size = rhs.len();
    let mut solution = vec![0.0; size];
    let mut product = vec![0.0; size];
    let mut residual = rhs.to_vec();
    let mut norm2 = dot(&residual, &residual);
    let mut steps = Vec::with_capacity(data.iterations);
    // Only the directions are kept: two of them give a residual, and two residuals a product.
    let mut directions = Vec::with_capacity((data.iterations + 1) * size);
    directions.extend_from_slice(rhs);
    for k in 0..data.iterations {
        let direction = &directions[k * size..];
        multiply(entries, direction, &mut product, data);
        let curvature = dot(direction, &product);
        let alpha = norm2 / curvature;
        let mut next_norm2 = 0.0;
        for i in 0..size {
            solution[i] += alpha * direction[i];
            residual[i] -= alpha * product[i];
            next_norm2 += residual[i] * residual[i];
        }
        let beta = next_norm2 / norm2;
        directions.extend_from_within(k * size..);
        for (p, r) in directions[(k + 1) * size..].iter_mut().zip(&residual) {
            *p = r + beta * *p;
        }
        steps.push(Step { norm2, curvature, alpha, beta });
        norm2 = next_norm2;
    }
    let total = misfit(&solution, &data.observed);

    let mut d_solution = solution;
    add_scaled(&mut d_solution, -1.0, &data.observed);
    let mut d_residual = vec![0.0; size];
    let mut d_direction = vec![0.0; size];
    let mut d_product = vec![0.0; size];
    let (mut d_norm2, mut d_beta) = (0.0, 0.0);
    for (k, &Step { norm2, curvature, alpha, beta }) in steps.iter().enumerate().rev() {
        let direction = &directions[k * size..][..size];
        let earlier = &directions[k.saturating_sub(1) * size..][..size];
        let earlier_beta = if k == 0 { 0.0 } else { steps[k - 1].beta };
        let pull = 2.0 * (d_norm2 + d_beta / norm2);
        let inverse_alpha = 1.0 / alpha;
        let mut d_alpha = 0.0;
        for i in 0..size {
            d_residual[i] += d_direction[i] + pull * residual[i];
            let before = direction[i] - earlier_beta * earlier[i];
            product[i] = (before - residual[i]) * inverse_alpha;
            residual[i] = before;
            d_alpha += d_solution[i] * direction[i] - d_residual[i] * product[i];
        }
        d_norm2 = d_alpha / curvature - d_beta * beta / norm2;
        let d_curvature = -d_alpha * alpha / curvature;
        for i in 0..size {
            d_product[i] = d_curvature * direction[i] - alpha * d_residual[i];
        }
        // The matrix is symmetric, so its transpose is a gather too.
        d_beta = 0.0;
        for (i, row) in data.rows().enumerate() {
            let mut sum = beta * d_direction[i] + alpha * d_solution[i] + d_curvature * product[i];
            let d_here = d_product[i];
            let terms = entries[row.clone()].iter().zip(&mut d_entries[row.clone()]);
            for ((entry, d_entry), &column) in terms.zip(&data.columns[row]) {
                sum += entry * d_product[column];
                *d_entry += d_here * direction[column];
            }
            d_direction[i] = sum;
            d_beta += sum * earlier[i];
        }
    }
    for i in 0..size {
        d_rhs[i] += d_residual[i] + d_direction[i] + 2.0 * d_norm2 * rhs[i];
    }
    total
}
