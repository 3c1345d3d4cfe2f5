//! Buffers that a `Const` `&mut` argument owns carry derivatives within a call, and none into it.

use autodiff::{Differentiable, autodiff, grad};

#[derive(Differentiable)]
struct Solver {
    stages: Vec<Vec<f64>>,
    spare: Option<Box<[f64]>>,
    log: Vec<f64>,
    #[differentiable(skip)]
    unlisted: Vec<f64>,
}

impl Solver {
    fn new() -> Solver {
        let stages = vec![vec![1.0; 2], vec![3.0; 2]];
        Solver { stages, spare: None, log: Vec::new(), unlisted: vec![0.0] }
    }

    #[autodiff(back, Reverse, Const, Duplicated, Active)]
    #[autodiff(ahead, Forward, 2, Const, Dual, Dual)]
    fn run(&mut self, x: &[f64]) -> f64 {
        for (stage, x) in self.stages[0].iter_mut().zip(x) {
            *stage *= x;
        }
        self.stages.swap(0, 1);
        self.log.push(self.stages[1][0] * x[1]);
        self.unlisted[0] = self.log[self.log.len() - 1];
        let old = self.spare.replace(x.into()).map_or(1.0, |it| it[0]);
        old * self.unlisted[0] + self.stages[1][1] * self.spare.as_ref().unwrap()[1]
    }
}

#[test]
fn what_an_earlier_call_left_is_constant() {
    let (mut solver, mut gradient) = (Solver::new(), [0.0; 2]);
    assert_eq!(solver.back(&[2.0, 5.0], &mut gradient, 1.0), 35.0);
    assert_eq!(gradient, [5.0, 12.0]);
    assert_eq!(solver.ahead(&[2.0, 5.0], &[1.0, 0.0], &[0.0, 1.0]), [135.0, 30.0, 42.0]);
    assert_eq!(solver.log, [10.0, 30.0]);
}

#[test]
fn an_enclosing_derivative_follows_the_buffers() {
    let slope = |x: &[f64]| {
        let (mut solver, mut gradient) = (Solver::new(), [0.0; 2]);
        solver.back(x, &mut gradient, 1.0);
        gradient[1] + solver.log[0]
    };
    assert_eq!(grad(slope, &[2.0, 5.0][..]), [6.0, 4.0]);
}
