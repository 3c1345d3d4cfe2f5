use autodiff::autodiff;

#[autodiff(df, Reverse, Active, Active)]
pub struct Point(f64);

#[autodiff(dg, Reverse, Active, Active)]
const SCALE: f64 = 2.0;

trait Curve {
    #[autodiff::rule(slope, Reverse, Const, Active, Active)]
    fn height(&self, x: f64) -> f64;
}

fn main() {}
