//! `#[derive(Differentiable)]`.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use autodiff::{Differentiable, autodiff, grad, jvp};

#[derive(Clone, Debug, PartialEq, Differentiable)]
struct Model {
    weights: Vec<f64>,
    bias: f32,
    name: String,
    #[differentiable(skip)]
    samples: Arc<[f64]>,
    #[differentiable(skip)]
    rate: f64,
    #[differentiable(skip)]
    calls: Cell<u32>,
}

impl Model {
    fn example() -> Self {
        let (name, samples) = ("linear".to_owned(), Arc::from([3.0, 4.0]));
        Self { weights: vec![1.0, 2.0], bias: 5.0, name, samples, rate: 2.0, calls: Cell::new(0) }
    }

    #[autodiff(d_predict, Reverse, Duplicated, Active)]
    fn predict(&self) -> f64 {
        self.calls.set(self.calls.get() + 1);
        let dot: f64 = self.weights.iter().zip(self.samples.iter()).map(|(w, x)| w * x).sum();
        self.rate * dot + f64::from(self.bias) * self.name.len() as f64
    }

    #[autodiff(d_decay, Reverse, Duplicated)]
    fn decay(&mut self) {
        self.name.push_str(", decayed");
        self.weights.iter_mut().for_each(|w| *w *= self.rate * f64::from(self.bias));
    }
}

#[test]
fn zeroed_clears_floats_and_clones_the_rest() {
    let model = Model::example();
    let zeroed = model.zeroed();
    assert!(Arc::ptr_eq(&zeroed.samples, &model.samples));
    assert_eq!(zeroed, Model { weights: vec![0.0; 2], bias: 0.0, ..model });
}

#[test]
fn skipped_fields_of_a_shadow_are_never_written() {
    let model = Model::example();
    let mut gradient = model.zeroed();
    assert_eq!(model.d_predict(&mut gradient, 1.0), 52.0);
    assert_eq!(gradient, Model { weights: vec![6.0, 8.0], bias: 6.0, ..Model::example() });
    assert_eq!(model.calls.get(), 1);
}

#[test]
fn mutable_struct() {
    let mut model = Model::example();
    let mut shadow = Model { weights: vec![1.0, 10.0], bias: 100.0, ..model.clone() };
    model.d_decay(&mut shadow);
    assert_eq!((model.weights, model.name.as_str()), (vec![10.0, 20.0], "linear, decayed"));
    assert_eq!(shadow, Model { weights: vec![10.0, 100.0], bias: 142.0, ..Model::example() });
}

struct Metres;

#[derive(Differentiable)]
struct Tagged<T, Unit, const N: usize>([T; N], PhantomData<Unit>);

#[derive(Debug, PartialEq, Differentiable)]
#[repr(align(32))]
struct Padded {
    x: f64,
    y: f64,
}

#[derive(Debug, PartialEq, Differentiable)]
struct Nothing;

#[test]
fn generic_struct() {
    let lengths = Tagged::<f32, Metres, 2>([2.0, 3.0], PhantomData);
    assert_eq!(grad(|t: &Tagged<f32, Metres, 2>| t.0[0] * t.0[1], &lengths).0, [3.0, 2.0]);
}

#[test]
fn padding_and_empty_structs() {
    let points = [(Padded { x: 2.0, y: 3.0 }, Nothing), (Padded { x: 4.0, y: 5.0 }, Nothing)];
    let gradient = grad(|p: &[(Padded, Nothing)]| p[0].0.y * p[1].0.x, &points[..]);
    assert_eq!(gradient[0].0, Padded { x: 0.0, y: 4.0 });
    assert_eq!(gradient[1].0, Padded { x: 3.0, y: 0.0 });
}

#[derive(Debug, PartialEq, Differentiable)]
enum Figure {
    Point,
    Count(i64),
    Square(f64),
    Rectangle { width: f32, height: f32 },
    Labelled(#[differentiable(skip)] &'static str, Vec<f64>),
}

fn area(figures: &[Figure]) -> f64 {
    let area = |figure: &Figure| match figure {
        Figure::Point => 0.0,
        Figure::Count(count) => *count as f64,
        Figure::Square(side) => side * side,
        Figure::Rectangle { width, height } => f64::from(width * height),
        Figure::Labelled(label, sides) => sides.iter().product::<f64>() * label.len() as f64,
    };
    figures.iter().map(area).sum()
}

#[test]
fn enums() {
    use Figure::{Count, Labelled, Point, Rectangle, Square};
    let rectangle = |width, height| Rectangle { width, height };
    let figures = [Point, Count(7), Square(3.0), rectangle(2.0, 5.0), Labelled("ab", vec![4.0])];
    let gradient = grad(area, &figures[..]);
    assert_eq!(
        gradient,
        [Point, Count(7), Square(6.0), rectangle(5.0, 2.0), Labelled("ab", vec![2.0])]
    );
    assert_eq!(jvp(area, &figures[..], &gradient), (34.0, 69.0));
}

#[derive(Debug, PartialEq, Differentiable)]
enum Tree<T> {
    Leaf(T),
    Product(Vec<Tree<T>>),
    Negated(Box<Self>),
}

fn evaluate(tree: &Tree<f64>) -> f64 {
    match tree {
        Tree::Leaf(value) => *value,
        Tree::Product(factors) => factors.iter().map(evaluate).product(),
        Tree::Negated(inner) => -evaluate(inner),
    }
}

#[test]
fn recursive_type() {
    let tree = |a, b| Tree::Product(vec![Tree::Leaf(a), Tree::Negated(Box::new(Tree::Leaf(b)))]);
    assert_eq!(grad(evaluate, &tree(2.0, 3.0)), tree(-3.0, -2.0));
    assert_eq!(jvp(evaluate, &tree(2.0, 3.0), &tree(1.0, 10.0)), (-6.0, -23.0));
}

#[derive(Differentiable)]
struct Fit<'a> {
    slope: f64,
    #[differentiable(skip)]
    samples: &'a [f64],
}

#[autodiff(d_total, Reverse, Duplicated, Active)]
fn total(fit: &Fit<'_>) -> f64 {
    fit.samples.iter().map(|x| fit.slope * x).sum()
}

#[test]
fn struct_that_borrows() {
    let fit = Fit { slope: 2.0, samples: &[3.0, 4.0] };
    let mut gradient = fit.zeroed();
    assert_eq!((d_total(&fit, &mut gradient, 1.0), gradient.slope), (14.0, 7.0));
}

#[derive(Differentiable)]
struct Cached {
    x: f64,
    #[differentiable(skip)]
    cache: Vec<f64>,
}

#[autodiff(reverse_refresh, Reverse, Duplicated, ActiveOnly)]
#[autodiff(forward_refresh, Forward, Dual, DualOnly)]
fn refresh(state: &mut Cached) -> f64 {
    state.cache.push(state.x * state.x);
    state.cache.iter().product()
}

#[test]
fn active_values_pass_through_a_skipped_field() {
    let new = |x| Cached { x, cache: vec![5.0] };
    let mut shadow = new(0.0);
    reverse_refresh(&mut new(3.0), &mut shadow, 1.0);
    assert_eq!((shadow.x, shadow.cache), (30.0, vec![5.0]));
    assert_eq!(forward_refresh(&mut new(3.0), &mut new(1.0)), 30.0);
}
