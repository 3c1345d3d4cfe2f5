use autodiff::rule;

#[rule(leak_forward, Forward, Dual)]
fn leak(x: &'static mut [f64]) {
    std::thread::spawn(move || x.fill(0.0));
}

fn leak_forward(_: &mut [f64], _: &mut [f64]) {}

fn main() {}
