use autodiff::autodiff;

struct Point(f64);

#[autodiff(d_shared, Reverse, Duplicated, Active)]
fn shared(point: &Point) -> f64 {
    point.0
}

#[autodiff(d_owned, Reverse, Active, Active)]
fn owned(point: Point) -> f64 {
    point.0
}

#[autodiff(d_nested, Forward, Dual)]
fn nested(points: &mut Vec<Point>) {
    points.clear();
}

#[autodiff(d_result, Forward, Dual, Dual)]
fn result(x: f64) -> Point {
    Point(x)
}

#[autodiff(d_raw, Reverse, Duplicated)]
fn raw(_: *mut u8) {

}

impl Point {
    #[autodiff(d_method, Reverse, Duplicated, Active)]
    fn method(&self) -> f64 {
        self.0
    }
}

fn main() {
    d_shared(&Point(1.0), &mut Point(0.0), 1.0);
}
