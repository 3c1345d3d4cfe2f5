use autodiff::autodiff;

unsafe extern "C" {
    fn scalb(x: f64, exponent: f64) -> f64;
}

fn scaled(x: f64) -> f64 {
    unsafe { scalb(x, 3.0) }
}

#[autodiff(d_loss, Reverse, Active, Active)]
fn loss(x: f64) -> f64 {
    scaled(x * x) + x
}

#[autodiff(d_gain, Forward, Dual, Dual)]
fn gain(x: f64) -> f64 {
    -unsafe { scalb(x, 1.0) }
}

fn main() {
    println!("{:?} {:?}", d_loss(1.5, 1.0), d_gain(1.5, 1.0));
}
