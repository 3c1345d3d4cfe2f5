use std::sync::Mutex;

use autodiff::{autodiff, inactive};

#[inactive]
fn reset(slot: &Mutex<f64>) {
    std::thread::scope(|scope| _ = scope.spawn(|| *slot.lock().unwrap() = 0.0));
}

#[autodiff(df, Reverse, Active, Active)]
fn f(x: f64) -> f64 {
    let slot = Mutex::new(x);
    reset(&slot);
    *slot.lock().unwrap()
}

fn main() {
    df(1.5, 1.0);
}
