//! A rule for another crate that keeps values and works in place.

use autodiff::{
    Call, Operation, Outcome, Saved, View, ViewMut, apply, check_operation, grad, hessian,
    instead_of, jvp,
};

#[instead_of(unsafe other::divide)]
fn divide(diagonal: &[f64], x: &mut [f64]) {
    apply(&mut Divide, [View::vector(diagonal)], [ViewMut::vector(x)]);
}

struct Divide;

// SAFETY: the methods touch only their operands.
unsafe impl Operation<f64, 1, 1> for Divide {
    /// The diagonal and the solution.
    type Kept = [Saved<f64>; 2];

    fn run(&mut self, [diagonal]: [View<f64>; 1], [x]: [ViewMut<f64>; 1]) {
        let entries = |view: View<f64>| Vec::from_iter((0..view.rows()).map(|i| view.get(i, 0)));
        let mut solution = entries(*x);
        other::divide(&entries(diagonal), &mut solution);
        x.copy_from(View::vector(&solution));
    }

    fn record(call: Call<Self, f64, 1, 1>) -> Self::Kept {
        [call.inputs[0].save(), call.run().1[0].save()]
    }

    fn forward(
        kept: &Self::Kept,
        [dd]: [Option<View<f64>>; 1],
        [dx]: [ViewMut<f64>; 1],
    ) -> Outcome {
        let [d, x] = kept.each_ref().map(Saved::view);
        let change = |i| dd.map_or(0.0, |dd| dd.get(i, 0)) * x.get(i, 0);
        dx.fill_with(|i, _| (dx.get(i, 0) - change(i)) / d.get(i, 0));
        Ok(())
    }

    fn reverse(
        kept: &Self::Kept,
        [dd]: [Option<ViewMut<f64>>; 1],
        [dx]: [ViewMut<f64>; 1],
    ) -> Outcome {
        let [d, x] = kept.each_ref().map(Saved::view);
        dx.fill_with(|i, _| dx.get(i, 0) / d.get(i, 0));
        if let Some(dd) = dd {
            (0..d.rows()).for_each(|i| dd.add(i, 0, -dx.get(i, 0) * x.get(i, 0)));
        }
        Ok(())
    }
}

#[test]
fn the_checker_accepts_the_rules() {
    let (mut diagonal, mut x) = ([2.0, 4.0], [1.0, 3.0]);
    check_operation(&mut Divide, [ViewMut::vector(&mut diagonal)], [ViewMut::vector(&mut x)])
        .unwrap();
}

#[test]
fn an_operation_serves_a_call_inside_the_other_crate() {
    let f = |x: &[f64]| other::solved_sum(&x[..1], &x[1..]);
    let at = &[2.0, 3.0][..];
    assert_eq!(grad(f, at), [-0.75, 0.5]);
    assert_eq!(jvp(f, at, &[1.0, 1.0][..]), (1.5, -0.25));
    let second = hessian(f, at);
    assert_eq!([second[0][0], second[0][1], second[1][1]], [0.75, -0.25, 0.0]);
}
