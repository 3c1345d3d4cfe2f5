use autodiff::autodiff;

#[autodiff(d_cursor, Reverse, Duplicated)]
fn cursor(_: &mut &[f64]) {}

#[autodiff(d_mixed, Reverse, Duplicated)]
fn mixed(_: (&f64, f64)) {}

#[autodiff(d_list, Forward, Dual)]
fn list(_: Vec<&f64>) {}

fn main() {}
