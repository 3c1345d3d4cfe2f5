//! Methods of types and of traits as targets.

use std::hint::black_box;

use autodiff::{inactive, instead_of};
use other::{Curve, Grid, Line, Stairs, Window};

use crate::{imitate, slope};

#[instead_of(unsafe Grid::nearest)]
fn nearest(grid: &Grid, x: f64) -> f64 {
    imitate(original(grid, x), x + grid.step)
}

#[instead_of(unsafe Grid::new)]
fn new(step: f64) -> Grid {
    Grid::new(imitate(step, 10.0 * step))
}

#[instead_of(unsafe Window::peak)]
#[inactive]
fn peak(window: &Window) -> f64 {
    window.peak()
}

#[test]
fn an_inherent_method_is_met() {
    assert_eq!(slope!(|x| Grid { step: 0.5 }.nearest(x), 2.2), 1.0);
    assert_eq!(slope!(|x| Grid::new(x).nearest(2.2), 0.5), 10.0);
    assert_eq!(slope!(|x| x * Window(&[1.0, x]).peak(), 3.0), 3.0);
}

#[instead_of(unsafe <Stairs as Curve>::at)]
fn stairs(curve: &Stairs, x: f64) -> f64 {
    imitate(curve.at(x), x)
}

#[instead_of(unsafe Line::doubled)]
fn doubled(curve: &Line, x: f64) -> f64 {
    imitate(original(curve, x), 100.0 * x)
}

#[test]
fn a_traits_method_is_met_for_its_type_alone() {
    assert_eq!(slope!(|x| Stairs.at(x), 2.5), 1.0);
    assert_eq!(slope!(|x| Line.at(x), 2.5), 3.0);
    assert_eq!(slope!(|x| Stairs.doubled(x), 2.5), 2.0);
    assert_eq!(slope!(|x| Line.doubled(x), 2.5), 100.0);
}

#[test]
fn a_vtable_leads_to_the_stand_in() {
    let sum = |curves: &[Box<dyn Curve>], x| curves.iter().map(|it| it.at(x)).sum::<f64>();
    assert_eq!(slope!(|x| sum(&black_box(other::curves()), x), 2.5), 4.0);
    let curves = black_box(other::curves());
    assert_eq!(slope!(|x| sum(&curves, x), 2.5), 4.0);
}
