use autodiff::autodiff;

static mut LAST: f64 = 0.0;

#[autodiff(d_remember, Reverse, Active, Active)]
fn remember(x: f64) -> f64 {
    unsafe { LAST = x * x };
    x.sin()
}

fn main() {
    d_remember(1.5, 1.0);
    assert_eq!(unsafe { LAST }, 2.25);
}
