use autodiff::autodiff;

#[autodiff(df, Reverse, Active, Active)]
async fn f(x: f64) -> f64 {
    x
}

fn main() {}
