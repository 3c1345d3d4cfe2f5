use autodiff::autodiff;

struct Point(f64);
struct FitResult(f64);
struct ArrayView1<'a, T>(&'a [T]);

#[autodiff(d_fallible, Reverse, Active, Active)]
fn fallible(x: f64) -> Result<Point, ()> {
    Ok(Point(x))
}

#[autodiff(d_named, Reverse, Active, Active)]
fn named(x: f64) -> FitResult {
    FitResult(x)
}

#[autodiff(d_view, Reverse, Duplicated)]
fn view(_: ArrayView1<f64>) {}

#[autodiff(d_rows, Forward, Dual)]
fn rows(_: &[&Point]) {}

fn gradient(point: &Point) {
    autodiff::grad(|it: &Point| it.0, point);
}

fn tangent(point: &Point) {
    autodiff::jvp(|it: &Point| it.0, point, point);
}

fn check(point: &Point) {
    autodiff::check_gradient(|it: &Point| it.0, point).unwrap();
}

fn main() {}
