use autodiff::autodiff;

fn f(x: f64) -> f64 {
    -x
}

struct Model;

impl Model {
    // Must not become the derivative of the free `f`.
    #[autodiff(df, Reverse, Active, Active)]
    fn f(x: f64) -> f64 {
        x
    }
}

fn main() {}
