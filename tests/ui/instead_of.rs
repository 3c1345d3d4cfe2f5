use autodiff::instead_of;

mod other {
    pub fn norm<T>(x: T) -> T {
        x
    }

    pub fn scale(x: f64, _: &[f64]) -> f64 {
        x
    }
}

#[instead_of(unsafe other::scale)]
fn another_signature(x: f64, _: &Vec<f64>) -> f64 {
    x
}

#[instead_of(unsafe other::norm)]
fn no_instances<T>(x: T) -> T {
    x
}

#[instead_of(unsafe other::norm, U = [f64])]
fn unknown_parameter<T>(x: T) -> T {
    x
}

#[instead_of(unsafe other::norm)]
fn unnamed_type(_: impl Copy) {}

#[instead_of(unsafe other::norm)]
#[instead_of(unsafe f64::abs)]
fn two_targets(x: f64) -> f64 {
    x
}

#[instead_of(unsafe "norm")]
extern "C" fn generic_for_c<T>(_: *const T) {}

#[instead_of(other::norm::<f64>)]
fn no_promise(x: f64) -> f64 {
    x
}

#[instead_of]
fn no_target() {}

struct Grid;

impl Grid {
    #[instead_of(unsafe other::norm)]
    fn method(self) -> Self {
        self
    }
}

fn main() {}
