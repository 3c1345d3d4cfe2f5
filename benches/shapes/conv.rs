//! One convolutional layer in single precision: 3 × 3 filters over several channels without
//! padding, a bias and a rectifier, then the squared misfit of the output.
//! tolerance: 1e-4

use crate::harness::Lcg;

const WINDOW: usize = 3;
const TAPS: usize = WINDOW * WINDOW;

pub struct Data {
    inputs: usize,
    outputs: usize,
    /// Pixels along each side of an input plane.
    side: usize,
    target: Vec<f32>,
}

impl Data {
    fn output_side(&self) -> usize {
        self.side + 1 - WINDOW
    }
}

/// `x` holds the filters, the biases and the image, channel by channel.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let (inputs, outputs, side) = if large { (16, 32, 226) } else { (6, 12, 66) };
    let mut rng = Lcg(22);
    let mut x = rng.vector(outputs * inputs * TAPS, -0.3, 0.3);
    x.extend(rng.vector(outputs, -0.1, 0.1));
    x.extend(rng.vector(inputs * side * side, -1.0, 1.0));
    let target = single(&rng.vector(outputs * (side + 1 - WINDOW).pow(2), 0.0, 1.0));
    (x, Data { inputs, outputs, side, target })
}

fn single(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// Adds to `out` the correlation of one input plane with one filter.
fn correlate(plane: &[f32], filter: &[f32], out: &mut [f32], side: usize) {
    let width = side + 1 - WINDOW;
    for (y, out_row) in out.chunks_exact_mut(width).enumerate() {
        for (dy, taps) in filter.chunks_exact(WINDOW).enumerate() {
            let row = &plane[(y + dy) * side..][..side];
            for (out, pixels) in out_row.iter_mut().zip(row.windows(WINDOW)) {
                *out += pixels.iter().zip(taps).map(|(pixel, tap)| pixel * tap).sum::<f32>();
            }
        }
    }
}

/// One output channel, before the rectifier.
fn respond(image: &[f32], filters: &[f32], bias: f32, out: &mut [f32], side: usize) {
    out.fill(bias);
    for (plane, filter) in image.chunks_exact(side * side).zip(filters.chunks_exact(TAPS)) {
        correlate(plane, filter, out, side);
    }
}

fn misfit(response: &[f32], target: &[f32]) -> f32 {
    0.5 * response.iter().zip(target).map(|(r, t)| (r.max(0.0) - t).powi(2)).sum::<f32>()
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let x = single(x);
    let (filters, rest) = x.split_at(data.outputs * data.inputs * TAPS);
    let (biases, image) = rest.split_at(data.outputs);
    let mut response = vec![0.0; data.output_side().pow(2)];
    let mut total = 0.0;
    let channels = filters.chunks_exact(data.inputs * TAPS).zip(biases);
    for ((filters, &bias), target) in channels.zip(data.target.chunks_exact(response.len())) {
        respond(image, filters, bias, &mut response, data.side);
        total += misfit(&response, target);
    }
    f64::from(total)
}

const LANES: usize = 16;

/// Keeps several partial sums, so that the additions need not wait for one another.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub fn by_hand(x: &[f64], dx: &mut [f64], data: &Data) -> f64 {
    let (side, width) = (data.side, data.output_side());
    let x = single(x);
    let (filters, rest) = x.split_at(data.outputs * data.inputs * TAPS);
    let (biases, image) = rest.split_at(data.outputs);
    let (d_filters, rest) = dx.split_at_mut(filters.len());
    let (d_biases, d_pixels) = rest.split_at_mut(data.outputs);
    let mut d_image = vec![0.0; image.len()];
    let mut response = vec![0.0; width * width];
    // The response's adjoint has the image's row length, and zeros around it. Each tap is then
    // one offset, and a whole plane one loop.
    let offsets: [usize; TAPS] = std::array::from_fn(|tap| tap / WINDOW * side + tap % WINDOW);
    let (area, margin) = (side * side, offsets[TAPS - 1]);
    let mut d_response = vec![0.0f32; margin + area];
    let mut total = 0.0;
    for (channel, target) in data.target.chunks_exact(width * width).enumerate() {
        let own = channel * data.inputs * TAPS..(channel + 1) * data.inputs * TAPS;
        respond(image, &filters[own.clone()], biases[channel], &mut response, side);
        total += misfit(&response, target);
        let rows = response.chunks_exact(width).zip(target.chunks_exact(width));
        for ((row, target), d_row) in rows.zip(d_response[margin..].chunks_exact_mut(side)) {
            for ((d, &r), &t) in d_row.iter_mut().zip(row).zip(target) {
                *d = if r > 0.0 { r - t } else { 0.0 };
            }
            d_biases[channel] += f64::from(d_row.iter().sum::<f32>());
        }

        let shifted = offsets.map(|offset| &d_response[margin - offset..][..area]);
        let planes = image.chunks_exact(area).zip(d_image.chunks_exact_mut(area));
        let taps = filters[own.clone()].as_chunks::<TAPS>().0.iter();
        for ((plane, d_plane), (&filter, d_filter)) in
            planes.zip(taps.zip(d_filters[own].chunks_exact_mut(TAPS)))
        {
            for (taps, d) in filter.chunks_exact(WINDOW).zip(shifted.chunks_exact(WINDOW)) {
                for (((out, a), b), c) in d_plane.iter_mut().zip(d[0]).zip(d[1]).zip(d[2]) {
                    *out += taps[0] * a + taps[1] * b + taps[2] * c;
                }
            }
            for (d_tap, d) in d_filter.iter_mut().zip(shifted) {
                *d_tap += f64::from(dot(plane, d));
            }
        }
    }
    for (d_pixel, d) in d_pixels.iter_mut().zip(d_image) {
        *d_pixel += f64::from(d);
    }
    f64::from(total)
}
