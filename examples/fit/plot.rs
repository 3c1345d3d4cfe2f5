//! Draws the samples and the fitted curve as SVG.

use std::error::Error;
use std::fs;
use std::ops::Range;
use std::path::Path;

use plotters::prelude::*;

use crate::Sample;

const CURVE_POINTS: u32 = 400;

pub fn write(
    path: &Path,
    samples: &[Sample],
    curve: impl Fn(f64) -> f64,
) -> Result<(), Box<dyn Error>> {
    let across = padded_range(samples.iter().map(|it| it.wavelength));
    let fitted = (0..=CURVE_POINTS)
        .map(|k| across.start + (across.end - across.start) * k as f64 / CURVE_POINTS as f64)
        .map(|wavelength| (wavelength, curve(wavelength)));
    let up = padded_range(samples.iter().map(|it| it.intensity).chain(fitted.clone().map(|p| p.1)));

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (720, 480)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(20)
            .x_label_area_size(40)
            .y_label_area_size(60)
            .build_cartesian_2d(across.clone(), up)?;
        chart.configure_mesh().disable_mesh().x_desc("wavelength").y_desc("intensity").draw()?;
        let dot = |it: &Sample| Circle::new((it.wavelength, it.intensity), 3, BLACK.filled());
        chart.draw_series(samples.iter().map(dot))?;
        chart.draw_series(LineSeries::new(fitted, RED.stroke_width(2)))?;
        area.present()?;
    }
    Ok(fs::write(path, svg)?)
}

fn padded_range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) =
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let padding = 0.03 * (high - low);
    low - padding..high + padding
}
