//! A `Const` argument of any type may own scratch. Its buffers are told apart only where that is safe.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use autodiff::autodiff;

const X: [f64; 2] = [2.0, 5.0];

/// The value and the gradient.
fn at_x(derivative: impl FnOnce(&[f64], &mut [f64]) -> f64) -> (f64, [f64; 2]) {
    let mut gradient = [0.0; 2];
    (derivative(&X, &mut gradient), gradient)
}

struct Layer {
    name: String,
    values: Vec<f64>,
}

struct Model {
    rows: Vec<Vec<f64>>,
    layers: RefCell<Vec<Layer>>,
    boxed: Box<RefCell<Vec<f64>>>,
    last: Cell<f64>,
}

#[autodiff(model_back, Reverse, Duplicated, Const, Active)]
#[autodiff(model_ahead, Forward, 2, Dual, Const, Dual)]
fn model(x: &[f64], model: &Model) -> f64 {
    let (mut layers, mut log) = (model.layers.borrow_mut(), model.boxed.borrow_mut());
    let mut total = 0.0;
    for row in &model.rows {
        for ((value, x), input) in layers[1].values.iter_mut().zip(x).zip(row) {
            *value = x * input;
        }
        log.push(layers[1].values.iter().product());
        total += model.last.replace(log[log.len() - 1]) * layers[0].name.len() as f64;
    }
    total
}

#[test]
fn scratch_lies_in_cells_boxes_and_nested_vectors() {
    let layer = |name: &str| Layer { name: name.to_owned(), values: vec![0.0, 0.0, 3.0] };
    let model = Model {
        rows: vec![vec![1.0, 2.0], vec![4.0], vec![1.0, 1.0]],
        layers: vec![layer("in"), layer("out")].into(),
        boxed: Box::default(),
        last: 1.0.into(),
    };
    // The short row leaves a value of the row before it, and no row writes the last.
    assert_eq!(at_x(|x, dx| model_back(x, dx, &model, 1.0)), (602.0, [300.0, 120.0]));
    assert_eq!(model_ahead(&X, &[1.0, 0.0], &[0.0, 1.0], &model), [660.0, 300.0, 120.0]);
    assert_eq!(model.boxed.borrow()[..4], [60.0, 240.0, 30.0, 60.0]);
}

#[autodiff(pair_back, Reverse, Duplicated, Const, Const, Active)]
fn pair(x: &[f64], to: &RefCell<Vec<f64>>, from: &RefCell<Vec<f64>>) -> f64 {
    to.borrow_mut()[0] = x[0];
    from.borrow()[0] * x[1]
}

#[test]
fn two_references_may_be_the_same() {
    let [one, other] = [(); 2].map(|()| RefCell::new(vec![7.0]));
    assert_eq!(at_x(|x, dx| pair_back(x, dx, &one, &other, 1.0)), (35.0, [0.0, 7.0]));
    assert_eq!(at_x(|x, dx| pair_back(x, dx, &one, &one, 1.0)), (10.0, [5.0, 2.0]));
}

#[autodiff(counted_back, Reverse, Duplicated, Const, Active)]
fn counted(x: &[f64], ends: &[Rc<RefCell<Vec<f64>>>; 2]) -> f64 {
    pair(x, &ends[0], &ends[1])
}

#[test]
fn a_counted_pointer_is_no_owner() {
    let cell = Rc::new(RefCell::new(vec![7.0]));
    assert_eq!(at_x(|x, dx| counted_back(x, dx, &[cell.clone(), cell], 1.0)), (10.0, [5.0, 2.0]));
}

#[autodiff(lent_back, Reverse, Duplicated, Const, Const, Active)]
fn lent(x: &[f64], owner: &(Vec<Cell<f64>>,), view: &[Cell<f64>]) -> f64 {
    owner.0[1].set(x[0]);
    view[0].get() * x[1]
}

#[autodiff(either_back, Reverse, Duplicated, Const, Active)]
fn either(x: &[f64], views: &[Cow<[Cell<f64>]>; 2]) -> f64 {
    views[0][1].set(x[0]);
    views[1][0].get() * x[1]
}

#[test]
fn a_borrow_may_lead_into_a_buffer() {
    let owner = (vec![Cell::new(7.0); 2],);
    assert_eq!(at_x(|x, dx| lent_back(x, dx, &owner, &owner.0[1..], 1.0)), (10.0, [5.0, 2.0]));
    let views = [&owner.0[..], &owner.0[1..]].map(Cow::Borrowed);
    assert_eq!(at_x(|x, dx| either_back(x, dx, &views, 1.0)), (10.0, [5.0, 2.0]));
}

struct Aimed {
    buffer: Vec<f64>,
    second: *mut f64,
}

#[autodiff(aimed_back, Reverse, Duplicated, Const, Active)]
fn aimed(x: &[f64], aimed: &mut Aimed) -> f64 {
    // SAFETY: both pointers lead to the vector's one float, and no reference to that is made.
    unsafe {
        aimed.buffer.as_mut_ptr().write(x[0]);
        aimed.second.read() * x[1]
    }
}

/// A capacity of zero says that it has only borrowed its float.
struct Loose(*mut f64, usize);

impl Drop for Loose {
    fn drop(&mut self) {
        if self.1 != 0 {
            // SAFETY: these would be the parts of a vector.
            drop(unsafe { Vec::from_raw_parts(self.0, 0, self.1) });
        }
    }
}

#[autodiff(loose_back, Reverse, Duplicated, Const, Active)]
fn loose(x: &[f64], ends: &mut (Loose, Loose)) -> f64 {
    // SAFETY: each leads to a float.
    unsafe {
        ends.0.0.write(x[0]);
        ends.1.0.read() * x[1]
    }
}

#[test]
fn a_raw_pointer_may_lead_into_a_buffer() {
    let mut buffer = vec![7.0];
    let second = buffer.as_mut_ptr();
    let mut owner = Aimed { buffer, second };
    assert_eq!(at_x(|x, dx| aimed_back(x, dx, &mut owner, 1.0)), (10.0, [5.0, 2.0]));
    let mut ends = (Loose(second, 0), Loose(second, 0));
    assert_eq!(at_x(|x, dx| loose_back(x, dx, &mut ends, 1.0)), (10.0, [5.0, 2.0]));
}

#[autodiff(beside_back, Reverse, Duplicated, Const, Active)]
fn beside(x: &[f64], parts: &(RefCell<Vec<f64>>, Mutex<Vec<Vec<f64>>>)) -> f64 {
    pair(x, &parts.0, &parts.0)
}

#[test]
fn a_buffer_behind_a_lock_is_left_alone() {
    let is_done = AtomicBool::new(false);
    let parts = (RefCell::new(vec![7.0]), Mutex::default());
    let log = &parts.1;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                *log.lock().unwrap() = vec![vec![1.0; 3]; 20_000];
            }
        });
        let found =
            Vec::from_iter((0..20_000).map(|_| at_x(|x, dx| beside_back(x, dx, &parts, 1.0))));
        is_done.store(true, Relaxed);
        assert!(found.iter().all(|&it| it == (10.0, [5.0, 2.0])));
    });
}
