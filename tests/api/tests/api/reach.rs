//! Derivatives that reach code and memory which only the caller can name.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hint::black_box;
use std::rc::Rc;

use autodiff::autodiff;

trait Layer {
    fn apply(&self, input: &[f64], output: &mut Vec<f64>);
}

struct Scale(Vec<f64>);
struct Square(Cell<u32>);

impl Layer for Scale {
    fn apply(&self, input: &[f64], output: &mut Vec<f64>) {
        output.extend(input.iter().zip(&self.0).map(|(x, weight)| x * weight));
    }
}

impl Layer for Square {
    fn apply(&self, input: &[f64], output: &mut Vec<f64>) {
        self.0.set(self.0.get() + 1);
        output.extend(input.iter().map(|x| x * x * f64::from(self.0.get())));
    }
}

#[test]
fn trait_objects_and_closures_in_constant_arguments() {
    type Finish<'a> = &'a dyn Fn(f64) -> f64;

    #[autodiff(reverse, Reverse, Duplicated, Const, Const, Active)]
    #[autodiff(forward, Forward, Dual, Const, Const, Dual)]
    fn network(x: &[f64], layers: &[Box<dyn Layer>], finish: Finish<'_>) -> f64 {
        let mut values = x.to_vec();
        for layer in layers {
            let mut next = Vec::new();
            layer.apply(&values, &mut next);
            values = next;
        }
        finish(values.iter().sum())
    }

    let layers: Vec<Box<dyn Layer>> =
        black_box(vec![Box::new(Scale(vec![2.0, 3.0])), Box::new(Square(Cell::new(0)))]);
    let factor = black_box(0.5);
    let mut gradient = [0.0; 2];
    assert_eq!(reverse(&[1.0, 2.0], &mut gradient, &layers, &|y| factor * y, 1.0), 20.0);
    assert_eq!(gradient, [4.0, 18.0]);
    // The layer has counted one call, and now doubles.
    assert_eq!(forward(&[1.0, 2.0], &[0.0, 1.0], &layers, &|y| y), (80.0, 72.0));
}

#[test]
fn workspace_that_grows_and_is_shared() {
    #[derive(Default)]
    struct Workspace {
        stack: Vec<f64>,
        cache: Rc<RefCell<HashMap<usize, f64>>>,
    }

    #[autodiff(reverse, Reverse, Duplicated, Const, Const, Active)]
    #[autodiff(forward, Forward, Dual, Const, Const, Dual)]
    fn f(x: &[f64], work: &mut Workspace, alias: &RefCell<HashMap<usize, f64>>) -> f64 {
        for step in 0..40 {
            work.stack.push(x[step % 2] * x[0]);
            work.cache.borrow_mut().insert(step, x[1]);
        }
        work.stack.iter().sum::<f64>() + alias.borrow().values().sum::<f64>()
    }

    let mut work = Workspace::default();
    let (alias, mut gradient) = (Rc::clone(&work.cache), [0.0; 2]);
    assert_eq!(reverse(&[2.0, 3.0], &mut gradient, &mut work, &alias, 1.0), 320.0);
    assert_eq!(gradient, [140.0, 80.0]);
    // What the first call left on the stack is now constant.
    assert_eq!(forward(&[2.0, 3.0], &[1.0, 0.0], &mut work, &alias), (520.0, 140.0));
}

#[test]
fn slice_that_is_its_own_tangent_beside_constants() {
    #[autodiff(forward, Forward, Dual, Const, Dual)]
    #[autodiff(reverse, Reverse, Duplicated, Const, Active)]
    fn f(x: &[f64], other: &[f64]) -> f64 {
        let pick = |step: usize| if black_box(step) == 0 { x } else { other };
        (0..2).map(|step| pick(step).iter().map(|v| v * v).sum::<f64>()).sum()
    }

    let (x, mut gradient) = (black_box([1.0, 2.0]), [0.0; 2]);
    assert_eq!(forward(&x, &x, &x), (10.0, 10.0));
    assert_eq!(reverse(&x, &mut gradient, &x, 1.0), 10.0);
    assert_eq!(gradient, [2.0, 4.0]);
}

#[test]
fn constant_data_that_the_function_overwrites_after_use() {
    #[autodiff(reverse, Reverse, Duplicated, Const, Const, Active)]
    fn f(x: &[f64], read: &[Cell<f64>], written: &[Cell<f64>]) -> f64 {
        let mut product = 1.0;
        for ((x, read), written) in x.iter().zip(read).zip(written) {
            product *= x * read.get();
            written.set(100.0);
        }
        product
    }

    let (cells, mut gradient) = (black_box(vec![Cell::new(2.0), Cell::new(3.0)]), [0.0; 2]);
    assert_eq!(reverse(&[5.0, 7.0], &mut gradient, &cells, &cells, 1.0), 210.0);
    assert_eq!((gradient, cells[0].get()), ([42.0, 30.0], 100.0));
}

#[test]
fn special_functions_of_the_c_library() {
    unsafe extern "C" {
        safe fn lgamma(x: f64) -> f64;
        safe fn tgamma(x: f64) -> f64;
        safe fn erfc(x: f64) -> f64;
        safe fn j0(x: f64) -> f64;
        safe fn j1(x: f64) -> f64;
        safe fn y0(x: f64) -> f64;
        safe fn y1(x: f64) -> f64;
        safe fn fdim(x: f64, y: f64) -> f64;
        safe fn remainder(x: f64, y: f64) -> f64;
    }

    let f = |x: &[f64]| {
        let gammas = lgamma(x[0]) + lgamma(x[1]) + tgamma(x[2]) + erfc(x[3]);
        let bessels = j0(x[4]) + j1(x[5]) + y0(x[6]) + y1(x[7]);
        gammas + bessels + fdim(x[8], x[9]) + remainder(x[10], x[11])
    };
    let x = [0.3, -2.4, 3.7, 0.6, 1.1, 2.2, 0.9, 1.7, 2.0, 0.5, 7.3, 2.1];
    autodiff::check_gradient(f, &x[..]).unwrap();
    // The slope of ln Γ at one is minus Euler's constant.
    let slope = autodiff::grad(|x: &f64| lgamma(*x), &1.0);
    assert!((slope + 0.577_215_664_901_532_9).abs() < 1e-14, "{slope}");
}
