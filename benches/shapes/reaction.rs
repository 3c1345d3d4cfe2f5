//! Explicit time stepping of the Gray-Scott reaction of two diffusing species on a periodic
//! square, then the squared misfit of the second one's final pattern.

use crate::harness::Lcg;

pub struct Data {
    side: usize,
    steps: usize,
    dt: f64,
    observed: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Rates {
    diffusion_u: f64,
    diffusion_v: f64,
    feed: f64,
    kill: f64,
}

/// `x` holds the four rates, then the initial state: all of u, then all of v.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let (side, steps) = if large { (192, 300) } else { (48, 60) };
    let mut rng = Lcg(24);
    let mut x = vec![0.16, 0.08, 0.035, 0.06];
    x.extend(rng.vector(side * side, 0.4, 0.9));
    x.extend(rng.vector(side * side, 0.1, 0.4));
    (x, Data { side, steps, dt: 0.5, observed: rng.vector(side * side, 0.0, 0.4) })
}

fn unpack(x: &[f64]) -> (Rates, &[f64]) {
    let (&[diffusion_u, diffusion_v, feed, kill], state) = x.split_first_chunk().unwrap();
    (Rates { diffusion_u, diffusion_v, feed, kill }, state)
}

/// The indices before, at and after `i` on a ring.
fn around(i: usize, side: usize) -> [usize; 3] {
    [if i == 0 { side - 1 } else { i - 1 }, i, if i + 1 == side { 0 } else { i + 1 }]
}

fn rows(field: &[f64], i: usize, side: usize) -> [&[f64]; 3] {
    around(i, side).map(|i| &field[i * side..][..side])
}

fn laplacian([above, row, below]: [&[f64]; 3], [left, j, right]: [usize; 3]) -> f64 {
    above[j] + below[j] + row[left] + row[right] - 4.0 * row[j]
}

fn step(state: &[f64], next: &mut [f64], rates: Rates, data: &Data) {
    let Data { side, dt, .. } = *data;
    let (all_u, all_v) = state.split_at(side * side);
    let (next_u, next_v) = next.split_at_mut(side * side);
    let next_rows = next_u.chunks_exact_mut(side).zip(next_v.chunks_exact_mut(side));
    for (i, (next_u, next_v)) in next_rows.enumerate() {
        let (u_rows, v_rows) = (rows(all_u, i, side), rows(all_v, i, side));
        for j in 0..side {
            let (u, v, columns) = (u_rows[1][j], v_rows[1][j], around(j, side));
            let reaction = u * v * v;
            let spread_u = rates.diffusion_u * laplacian(u_rows, columns);
            let spread_v = rates.diffusion_v * laplacian(v_rows, columns);
            next_u[j] = u + dt * (spread_u - reaction + rates.feed * (1.0 - u));
            next_v[j] = v + dt * (spread_v + reaction - (rates.feed + rates.kill) * v);
        }
    }
}

fn misfit(state: &[f64], observed: &[f64]) -> f64 {
    let v = &state[observed.len()..];
    0.5 * v.iter().zip(observed).map(|(v, o)| (v - o).powi(2)).sum::<f64>()
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let (rates, initial) = unpack(x);
    let mut state = initial.to_vec();
    let mut next = vec![0.0; state.len()];
    for _ in 0..data.steps {
        step(&state, &mut next, rates, data);
        std::mem::swap(&mut state, &mut next);
    }
    misfit(&state, &data.observed)
}

/// The transposed step, as a gather. Returns the gradient of the rates. The Laplacian is its own
/// transpose, so that of the adjoint serves for the diffusion rates too.
fn step_back(
    state: &[f64],
    d_next: &[f64],
    d_state: &mut [f64],
    rates: Rates,
    data: &Data,
) -> [f64; 4] {
    let Data { side, dt, .. } = *data;
    let (all_u, all_v) = state.split_at(side * side);
    let (all_a, all_b) = d_next.split_at(side * side);
    let (d_u, d_v) = d_state.split_at_mut(side * side);
    let mut sums = [0.0; 4];
    for (i, (d_u, d_v)) in d_u.chunks_exact_mut(side).zip(d_v.chunks_exact_mut(side)).enumerate() {
        let (u_row, v_row) = (&all_u[i * side..][..side], &all_v[i * side..][..side]);
        let (a_rows, b_rows) = (rows(all_a, i, side), rows(all_b, i, side));
        for j in 0..side {
            let (u, v, a, b) = (u_row[j], v_row[j], a_rows[1][j], b_rows[1][j]);
            let columns = around(j, side);
            let (curve_a, curve_b) = (laplacian(a_rows, columns), laplacian(b_rows, columns));
            let exchange = (b - a) * v;
            let loss = (rates.feed + rates.kill) * b;
            d_u[j] = a + dt * (rates.diffusion_u * curve_a + exchange * v - rates.feed * a);
            d_v[j] = b + dt * (rates.diffusion_v * curve_b + 2.0 * exchange * u - loss);
            sums[0] += u * curve_a;
            sums[1] += v * curve_b;
            sums[2] += a * (1.0 - u);
            sums[3] += b * v;
        }
    }
    [sums[0], sums[1], sums[2] - sums[3], -sums[3]].map(|sum| dt * sum)
}

/// The most values of history to hold at once.
const WINDOW: usize = 1 << 21;

pub fn by_hand(x: &[f64], dx: &mut [f64], data: &Data) -> f64 {
    let (rates, initial) = unpack(x);
    let size = initial.len();
    let span = (WINDOW / size).clamp(1, data.steps);
    let mut history = vec![0.0; (span + 1) * size];
    let replay = |history: &mut [f64], start: &[f64], steps: usize| {
        history[..size].copy_from_slice(start);
        for t in 0..steps {
            let (state, next) = history[t * size..].split_at_mut(size);
            step(state, &mut next[..size], rates, data);
        }
    };

    // Only the first state of each window is kept, and the whole of the last window.
    let lengths: Vec<usize> =
        (0..data.steps).step_by(span).map(|t| span.min(data.steps - t)).collect();
    let mut starts = vec![initial.to_vec()];
    for (window, &length) in lengths.iter().enumerate() {
        replay(&mut history, &starts[window], length);
        starts.push(history[length * size..][..size].to_vec());
    }
    let last = &starts[lengths.len()];
    let mut d_state = vec![0.0; size];
    let mut d_earlier = vec![0.0; size];
    for (at, observed) in (size / 2..).zip(&data.observed) {
        d_state[at] = last[at] - observed;
    }

    let (d_rates, d_initial) = dx.split_at_mut(x.len() - size);
    for (window, &length) in lengths.iter().enumerate().rev() {
        if window + 1 < lengths.len() {
            replay(&mut history, &starts[window], length - 1);
        }
        for state in history.chunks_exact(size).take(length).rev() {
            let terms = step_back(state, &d_state, &mut d_earlier, rates, data);
            d_rates.iter_mut().zip(terms).for_each(|(d_rate, term)| *d_rate += term);
            std::mem::swap(&mut d_state, &mut d_earlier);
        }
    }
    d_initial.iter_mut().zip(d_state).for_each(|(d_initial, d)| *d_initial += d);
    misfit(last, &data.observed)
}
