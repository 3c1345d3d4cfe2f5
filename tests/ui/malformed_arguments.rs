use autodiff::autodiff;

#[autodiff]
fn nothing(x: f64) -> f64 {
    x
}

#[autodiff(Reverse, Active, Active)]
fn no_name(x: f64) -> f64 {
    x
}

#[autodiff(df)]
fn no_mode(x: f64) -> f64 {
    x
}

#[autodiff("df", Reverse, Active, Active)]
fn quoted(x: f64) -> f64 {
    x
}

#[autodiff(df, Reverse Active, Active)]
fn no_comma(x: f64) -> f64 {
    x
}

#[autodiff(same, Reverse, Active, Active)]
fn same(x: f64) -> f64 {
    x
}

#[autodiff::autodiff_forward(df, Forward, Dual, Dual)]
fn mode_twice(x: f64) -> f64 {
    x
}

fn main() {}
