use autodiff::inactive;

#[inactive(Forward)]
fn with_mode(x: f64) -> f64 {
    x
}

#[inactive]
const fn constant(x: f64) -> f64 {
    x
}

#[inactive]
unsafe extern "C" {
    static signgam: i32;
}

fn main() {}
