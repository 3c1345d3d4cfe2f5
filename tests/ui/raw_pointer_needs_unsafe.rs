use autodiff::autodiff;

#[autodiff(df, Reverse, Duplicated, Const)]
fn f(x: *const f64) -> bool {
    x.is_null()
}

fn main() {
    df(&1.0, &mut 0.0);
}
