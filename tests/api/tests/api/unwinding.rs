//! Panics unwind through a derivative, and every value is dropped once.

use std::rc::Rc;

use autodiff::{Differentiable, autodiff, grad, rule};

use crate::panic_message;

/// Counts its live copies through an `Rc`.
#[derive(Differentiable)]
struct Counted {
    values: Vec<f64>,
    #[differentiable(skip)]
    token: Rc<()>,
}

fn counted(values: &[f64], token: &Rc<()>) -> Counted {
    Counted { values: values.to_vec(), token: Rc::clone(token) }
}

#[autodiff(reverse_root, Reverse, Active, Const, Active)]
#[autodiff(reverse_root_only, Reverse, Active, Const, ActiveOnly)]
#[autodiff(forward_root, Forward, Dual, Const, Dual)]
fn root(x: Counted, constant: Counted) -> Counted {
    let value = x.values[0] * constant.values[0];
    assert!(value >= 0.0, "no root of {value}");
    Counted { values: vec![value.sqrt()], token: x.token }
}

#[test]
fn refusing_a_bit_trick_leaves_no_lock_held() {
    static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let f = |x: &f64| {
        let _guard = LOCK.lock().unwrap();
        f64::from_bits((x.to_bits() >> 1) + (1023 << 51)) * x
    };
    let message = panic_message(|| autodiff::jvp(f, &std::hint::black_box(1.5), &1.0));
    assert!(message.starts_with("cannot differentiate integer arithmetic"), "{message}");
    assert!(LOCK.try_lock().is_ok());
}

#[test]
fn a_function_that_catches_a_panic_drops_its_values_before_it_is_refused() {
    use std::panic::{catch_unwind, resume_unwind};
    let token = std::sync::Arc::new(());
    let root = |v: f64| if v < 0.0 { resume_unwind(Box::new(token.clone())) } else { v.sqrt() };
    let f = |x: &Vec<f64>| {
        let mut roots = Vec::new();
        for &v in x {
            roots.push((catch_unwind(|| root(v)).unwrap_or(v * v), token.clone()));
        }
        roots.iter().map(|(root, _)| root).sum::<f64>()
    };
    assert_eq!(autodiff::grad(f, &vec![4.0, 0.25]), [0.25, 1.0]);
    let x = std::hint::black_box(vec![4.0, -1.0, 9.0, -2.0, 1.0]);
    for message in
        [panic_message(|| autodiff::grad(f, &x)), panic_message(|| autodiff::jvp(f, &x, &x))]
    {
        assert!(message.starts_with("cannot differentiate past a caught panic"), "{message}");
    }
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
}

#[test]
fn values_are_dropped_once_on_return() {
    let token = Rc::new(());
    let new = |values: &[f64]| counted(values, &token);
    assert_eq!(reverse_root(new(&[1.0]), new(&[4.0]), new(&[1.0])).1.values, [1.0]);
    assert_eq!(reverse_root_only(new(&[1.0]), new(&[4.0]), new(&[2.0])).values, [2.0]);
    assert_eq!(forward_root(new(&[1.0]), new(&[3.0]), new(&[4.0])).1.values, [3.0]);
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn values_are_dropped_once_when_the_function_panics() {
    let token = Rc::new(());
    let new = |values: &[f64]| counted(values, &token);
    let reverse = panic_message(|| reverse_root(new(&[-1.0]), new(&[4.0]), new(&[1.0])));
    let forward = panic_message(|| forward_root(new(&[-1.0]), new(&[1.0]), new(&[4.0])));
    assert_eq!([reverse, forward], ["no root of -4"; 2]);
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn values_are_dropped_once_when_a_shape_is_wrong() {
    let token = Rc::new(());
    let new = |values: &[f64]| counted(values, &token);
    assert!(panic_message(|| reverse_root(new(&[1.0]), new(&[4.0]), new(&[]))).contains("seed"));
    assert!(panic_message(|| forward_root(new(&[1.0]), new(&[]), new(&[4.0]))).contains("tangent"));
    assert_eq!(Rc::strong_count(&token), 1);
}

#[autodiff(d_pick, Reverse, Duplicated, Const, Active)]
fn pick(x: &mut Vec<f64>, index: usize) -> f64 {
    *x = x.iter().map(|v| v * v).collect();
    x[index]
}

#[test]
fn next_call_works_after_a_panic() {
    let (mut x, mut dx) = (vec![2.0, 3.0], vec![0.0; 2]);
    assert_eq!(
        panic_message(|| d_pick(&mut x, &mut dx, 2, 1.0)),
        "index out of bounds: the len is 2 but the index is 2"
    );
    assert_eq!((&x[..], dx.len()), (&[4.0, 9.0][..], 2));

    dx.fill(0.0);
    assert_eq!(d_pick(&mut x, &mut dx, 1, 1.0), 81.0);
    assert_eq!(dx, [0.0, 18.0]);
}

#[test]
fn panic_keeps_its_location() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let (thread, usual) = (std::thread::current().id(), std::panic::take_hook());
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == thread {
            let _ = sender.send(panic.location().map(|at| (at.file().to_owned(), at.line())));
        }
        usual(panic);
    }));
    let (line, f) = (line!(), |x: &f64| if *x > 0.0 { panic!("positive") } else { *x });
    assert_eq!(panic_message(|| autodiff::grad(f, &1.0)), "positive");
    assert_eq!(receiver.try_recv(), Ok(Some((file!().to_owned(), line))));
}

#[rule(positive_reverse, Reverse, Active, Active)]
fn positive(x: f64) -> f64 {
    x
}

fn positive_reverse(x: f64, _: &f64, seed: f64) -> f64 {
    assert!(x > 0.0, "not positive");
    seed
}

/// A large twin that one reverse sweep has cleared is not cleared again by the next call.
#[test]
fn a_reverse_sweep_that_panics_leaves_no_adjoints_behind() {
    const SIZE: usize = 1 << 14;
    let f = |x: &f64| {
        let mut field = vec![*x; std::hint::black_box(SIZE)];
        for _ in 0..std::hint::black_box(3) {
            let mut next = vec![0.0; field.len()];
            let first = positive(field[0]);
            next.iter_mut().zip(&field).for_each(|(next, it)| *next = first + it);
            field = next;
        }
        field.iter().sum::<f64>()
    };
    for _ in 0..2 {
        assert_eq!([grad(f, &1.0), grad(f, &1.0)], [8.0 * SIZE as f64; 2]);
        assert_eq!(panic_message(|| grad(f, &-1.0)), "not positive");
    }
}
