use autodiff::autodiff;

#[autodiff(df, Reverse, Activ, Active)]
fn f(x: f64) -> f64 {
    x
}

fn main() {
    let (_value, _gradient) = df(1.0, 1.0);
}
