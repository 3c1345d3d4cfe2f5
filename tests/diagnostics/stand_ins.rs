use autodiff::{grad, instead_of};

unsafe extern "C" {
    safe fn scalb(x: f64, exponent: f64) -> f64;
    safe fn significand(x: f64) -> f64;
}

#[instead_of(unsafe "scalb")]
extern "C" fn scaled(x: f64, exponent: f64) -> f64 {
    x * exponent.exp2()
}

#[instead_of(unsafe "scalb")]
extern "C" fn scaled_again(x: f64, exponent: f64) -> f64 {
    x * 2f64.powf(exponent)
}

#[instead_of(unsafe "significand")]
extern "C" fn narrow(x: f32) -> f32 {
    x
}

trait Curve {
    fn at(&self, x: f64) -> f64;
}

impl Curve for f64 {
    fn at(&self, x: f64) -> f64 {
        self * x
    }
}

// Cargo does not find the targets behind a macro.
macro_rules! stand_in {
    ($target:path, $function:item) => {
        #[instead_of(unsafe $target)]
        $function
    };
}

stand_in! {
    Curve::at,
    fn line(slope: &f64, x: f64) -> f64 {
        original(slope, x)
    }
}

stand_in! {
    Curve::at,
    fn any_curve(curve: &(dyn Curve + 'static), x: f64) -> f64 {
        original(curve, x)
    }
}

fn main() {
    println!("{}", grad(|x: &f64| 2.0.at(scalb(*x, 3.0)) + significand(*x), &1.5));
}
