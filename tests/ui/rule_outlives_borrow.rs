use autodiff::rule;

#[rule(scaled_reverse, Reverse, Const, Active, Active)]
fn scaled(by: Option<&f64>, x: f64) -> f64 {
    by.unwrap_or(&1.0) * x
}

fn scaled_reverse(by: Option<&f64>, _: f64, _: &f64, seed: f64) -> f64 {
    by.unwrap_or(&1.0) * seed
}

fn main() {}
