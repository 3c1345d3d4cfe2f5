//! Layers that each return a new vector. The last one may be read again in the reverse sweep only
//! if nothing has written to it since.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, -0.7, 0.4, 0.9, -0.15];

fn respond(signal: &[f64], x: &[f64], weight: f64) -> f64 {
    signal.iter().zip(x).map(|(s, w)| s * s * (w + weight)).sum::<f64>().atan() * 0.5
}

fn layer(signal: &[f64], x: &[f64]) -> Vec<f64> {
    x.iter().map(|&weight| respond(signal, x, weight)).collect()
}

#[inline(never)]
fn untouched(x: &[f64], rounds: usize) -> f64 {
    (0..rounds).fold(x.to_vec(), |signal, _| layer(&signal, x)).iter().sum()
}

/// The write comes after the next allocation, through the pointer to the one before.
#[inline(never)]
fn last_one_edited(x: &[f64], rounds: usize) -> f64 {
    let (mut signal, mut total) = (x.to_vec(), 0.0);
    for round in 0..rounds {
        let next = layer(&signal, x);
        signal[round % x.len()] *= next[0];
        total += signal.iter().sum::<f64>();
        signal = next;
    }
    total
}

/// Each vector is read between two stages of its filling.
#[inline(never)]
fn read_half_made(x: &[f64], rounds: usize) -> f64 {
    let mut total = 0.0;
    for _ in 0..rounds {
        let mut signal: Vec<f64> = x.iter().map(|v| v + total).collect();
        let next = black_box(layer as fn(&[f64], &[f64]) -> Vec<f64>)(&signal, x);
        signal.iter_mut().zip(&next).for_each(|(s, n)| *s *= n);
        total = respond(&signal, x, 0.5);
    }
    total
}

/// Each element is made from those before it, while the vector moves as it grows.
#[inline(never)]
fn grown(x: &[f64], rounds: usize) -> f64 {
    let mut total = 0.0;
    for round in 0..rounds {
        let mut signal = vec![x[round % x.len()]];
        for &weight in x.iter().chain(x) {
            signal.push(respond(&signal, x, weight));
        }
        total += layer(&signal[3..], x)[1];
    }
    total
}

/// Old vectors are reached again through memory.
#[inline(never)]
fn kept_and_edited(x: &[f64], rounds: usize) -> f64 {
    let mut history = vec![x.to_vec()];
    for round in 0..rounds {
        history.push(layer(&history[round], x));
        history[round / 2][1] += history[round + 1][0];
    }
    history.iter().flatten().sum()
}

pub fn f(x: &[f64]) -> f64 {
    let n = black_box(4);
    untouched(x, n)
        + last_one_edited(x, n)
        + read_half_made(x, n)
        + grown(x, n)
        + kept_and_edited(x, n)
}
