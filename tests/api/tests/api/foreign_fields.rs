//! Fields of a type that is not `Differentiable`, and that the user cannot change.

use autodiff::{Differentiable, Parameters, grad, jvp};

mod other {
    #[derive(Clone)]
    pub struct Spring<T> {
        pub stiffness: T,
        scale: Box<f64>,
        pub lengths: Vec<T>,
    }

    impl Spring<f64> {
        pub fn new(stiffness: f64, lengths: Vec<f64>) -> Self {
            Self { stiffness, scale: Box::new(10.0), lengths }
        }

        pub fn energy(&self) -> f64 {
            *self.scale * self.stiffness * self.lengths.iter().product::<f64>()
        }
    }

    #[repr(transparent)]
    pub struct Polar([f32; 2]);

    impl Polar {
        pub fn new(radius: f32, angle: f32) -> Self {
            Self([radius, angle])
        }

        pub fn arc(&self) -> f32 {
            self.0[0] * self.0[1]
        }
    }
}

#[derive(Differentiable)]
struct Machine<T: Differentiable> {
    #[differentiable(fields(stiffness, lengths))]
    spring: other::Spring<T>,
    #[differentiable(unsafe as [f32; 2])]
    arm: other::Polar,
}

#[test]
fn listed_fields_and_vouched_layouts() {
    let spring = other::Spring::new(2.0, vec![3.0, 4.0]);
    let machine = Machine { spring, arm: other::Polar::new(5.0, 6.0) };
    let f = |it: &Machine<f64>| it.spring.energy() + f64::from(it.arm.arc());
    assert_eq!(machine.to_flat(), [2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(grad(f, &machine).to_flat(), [120.0, 80.0, 60.0, 6.0, 5.0]);
    assert_eq!(jvp(f, &machine, &machine), (270.0, 780.0));
}
