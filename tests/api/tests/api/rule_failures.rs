//! Functions and rules that panic or give the wrong shape, and what they leave behind.

use std::rc::Rc;

use autodiff::{Differentiable, grad, jvp, rule};

use crate::panic_message;

/// Counts its live copies through an `Rc`.
#[derive(Differentiable)]
struct Counted {
    values: Vec<f64>,
    #[differentiable(skip)]
    token: Rc<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Function,
    Rule,
    Returned,
    Shadow,
    Grows,
}

#[rule(absorb_forward, Forward, Dual, Dual, Const, Dual)]
#[rule(absorb_reverse, Reverse, Duplicated, Active, Const, Active)]
fn absorb(total: &mut Counted, x: Counted, fault: (Fault, Rc<()>)) -> Counted {
    assert!(fault.0 != Fault::Function, "the function fails");
    total.values[0] += x.values[0];
    if fault.0 == Fault::Grows {
        total.values.push(0.0);
    }
    x
}

fn inject(fault: Fault, shadow: &mut Counted, returned: &mut Counted) {
    match fault {
        Fault::Rule => panic!("the rule fails"),
        Fault::Returned => returned.values.clear(),
        Fault::Shadow => shadow.values.clear(),
        _ => {}
    }
}

fn absorb_forward(
    _: &mut Counted,
    dtotal: &mut Counted,
    _: Counted,
    mut dx: Counted,
    fault: (Fault, Rc<()>),
    _: &Counted,
) -> Counted {
    dtotal.values[0] += dx.values[0];
    inject(fault.0, dtotal, &mut dx);
    dx
}

fn absorb_reverse(
    _: &mut Counted,
    dtotal: &mut Counted,
    _: Counted,
    fault: (Fault, Rc<()>),
    _: &Counted,
    mut seed: Counted,
) -> Counted {
    seed.values[0] += dtotal.values[0];
    inject(fault.0, dtotal, &mut seed);
    seed
}

/// `2x²`, by a call that goes well and then one with the fault.
fn faulty(fault: Fault, token: &Rc<()>) -> impl Fn(&f64) -> f64 {
    move |x| {
        let counted = |value| Counted { values: vec![value], token: Rc::clone(token) };
        let mut total = counted(0.0);
        let first = absorb(&mut total, counted(*x), (Fault::None, Rc::clone(token)));
        let second = absorb(&mut total, first, (fault, Rc::clone(token)));
        total.values[0] * second.values[0]
    }
}

/// The panic of each mode, which must drop every copy.
#[track_caller]
fn messages(fault: Fault) -> [String; 2] {
    let token = Rc::new(());
    let forward = panic_message(|| jvp(faulty(fault, &token), &3.0, &1.0));
    assert_eq!(Rc::strong_count(&token), 1, "forward mode");
    let reverse = panic_message(|| grad(faulty(fault, &token), &3.0));
    assert_eq!(Rc::strong_count(&token), 1, "reverse mode");
    [forward, reverse]
}

#[test]
fn copies_are_dropped_once_on_return() {
    let token = Rc::new(());
    assert_eq!(jvp(faulty(Fault::None, &token), &3.0, &1.0), (18.0, 12.0));
    assert_eq!(grad(faulty(Fault::None, &token), &3.0), 12.0);
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn panics_unwind_out_of_the_derivative() {
    assert_eq!(messages(Fault::Function), ["the function fails"; 2]);
    assert_eq!(messages(Fault::Rule), ["the rule fails"; 2]);
}

#[test]
fn wrong_shape_names_the_rule() {
    assert_eq!(
        messages(Fault::Returned),
        [
            "`absorb_forward`: the tangent of `result` has the wrong shape: \
             `result.values` has length 1, but its tangent has length 0",
            "`absorb_reverse`: the gradient of `x` has the wrong shape: \
             `x.values` has length 1, but its gradient has length 0"
        ]
    );
    let [forward, reverse] = messages(Fault::Shadow);
    assert!(forward.starts_with("`absorb_forward`: the tangent of `total` has the wrong shape"));
    assert!(reverse.starts_with("`absorb_reverse`: the gradient of `total` has the wrong shape"));
}

#[test]
fn reverse_mode_refuses_a_changed_shape() {
    let [_, reverse] = messages(Fault::Grows);
    assert!(reverse.starts_with("`absorb_reverse`: the function changed the shape of `total`"));
}
