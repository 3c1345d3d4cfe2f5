use std::thread;

use autodiff::autodiff;

#[autodiff(d_square, Reverse, Active, Active)]
fn square(x: f64) -> f64 {
    thread::spawn(move || {
        thread::park();
        x * x
    });
    x * x
}

fn main() {
    println!("{:?}", d_square(1.5, 1.0));
}
