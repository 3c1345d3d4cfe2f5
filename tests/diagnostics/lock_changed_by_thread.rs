use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use autodiff::autodiff;

#[autodiff(d_doubled, Reverse, Active, Const, Const, Active)]
fn doubled(x: f64, slot: &Mutex<f64>, turn: &AtomicU8) -> f64 {
    *slot.lock().unwrap() = x;
    turn.store(1, SeqCst);
    while turn.load(SeqCst) != 2 {}
    *slot.lock().unwrap()
}

fn main() {
    let (slot, turn) = (Mutex::new(0.0), AtomicU8::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while turn.load(SeqCst) != 1 {}
            *slot.lock().unwrap() *= 2.0;
            turn.store(2, SeqCst);
        });
        d_doubled(1.5, &slot, &turn, 1.0);
    });
}
