use autodiff::autodiff;

#[autodiff(d_zero, Forward, 0, Dual, Dual)]
fn zero(x: f64) -> f64 {
    x
}

#[autodiff(d_wide, Forward, 65, Dual, Dual)]
fn wide(x: f64) -> f64 {
    x
}

#[autodiff(d_stacked, Forward, 2, Dualv, Dual)]
fn stacked(x: &[f64; 3]) -> f64 {
    x[0]
}

#[autodiff(d_pointer, Reverse, 2, Duplicated, Active)]
unsafe fn pointer(x: *const f64) -> f64 {
    unsafe { *x }
}

fn main() {}
