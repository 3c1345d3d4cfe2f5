//! `sparse_jacobian` and `sparse_hessian`: colours, values, and entries outside the pattern.

use std::collections::BTreeSet;

use autodiff::{
    Matrix, Pattern, SparseMatrix, grad, hessian, hessian_sparsity, jacobian, sparse_hessian,
    sparse_jacobian, sparsity,
};

use crate::{assert_close, panic_message};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn point(&mut self, size: usize) -> Vec<f64> {
        (0..size).map(|_| self.below(2001) as f64 / 1000.0 - 1.0).collect()
    }
}

/// Each step appends to the inputs an operation on two earlier values.
struct Program {
    steps: Vec<[usize; 3]>,
    outputs: Vec<usize>,
}

impl Program {
    fn new(random: &mut Random, inputs: usize) -> Program {
        // A few values are used everywhere, which makes long rows and columns.
        let hubs = random.below(3);
        let mut steps = Vec::new();
        for known in inputs..inputs + 1 + random.below(2 * inputs) {
            let among = if random.below(4) < hubs { hubs.min(known) } else { known };
            steps.push([random.below(9), random.below(among), random.below(known)]);
        }
        let mut count = inputs + steps.len();
        for _ in 0..random.below(3) {
            for input in (0..inputs).step_by(1 + random.below(2)) {
                steps.push([0, count - 1, input]);
                count += 1;
            }
        }
        let outputs = (0..random.below(2 * inputs)).map(|_| random.below(count));
        Program { outputs: outputs.chain([count - 1]).collect(), steps }
    }

    fn run(&self, x: &[f64]) -> Vec<f64> {
        let mut values = x.to_vec();
        for &[operation, a, b] in &self.steps {
            let (a, b) = (values[a], values[b]);
            values.push(match operation {
                0 => a + b,
                1 => a - 0.5 * b,
                2 | 3 => a * b,
                4 => a / (2.0 + b.sin()),
                5 => a.max(b),
                6 => a.abs() - b.clamp(-0.3, 0.3),
                7 => a.tanh() + b,
                _ => a.hypot(1.0) * b,
            });
        }
        self.outputs.iter().map(|&at| values[at]).collect()
    }

    fn pattern(&self, inputs: usize) -> Pattern {
        let mut sets = Vec::from_iter((0..inputs).map(|input| BTreeSet::from([input])));
        self.steps.iter().for_each(|&[_, a, b]| sets.push(&sets[a] | &sets[b]));
        let rows = self.outputs.iter().enumerate();
        let pairs = rows.flat_map(|(row, &at)| sets[at].iter().map(move |&column| (row, column)));
        Pattern::from_pairs(self.outputs.len(), inputs, pairs)
    }
}

#[track_caller]
fn assert_same(sparse: &SparseMatrix, dense: &Matrix) {
    let columns = dense.columns();
    assert_eq!((sparse.rows(), sparse.columns()), (dense.rows(), columns));
    let entries = (0..dense.rows() * columns).map(|at| sparse.get(at / columns, at % columns));
    assert_close(&Vec::from_iter(entries), dense.as_slice());
}

/// The pattern without one of the entries that are clearly not zero, and that entry.
fn without_one(
    random: &mut Random,
    matrix: &SparseMatrix,
    is_symmetric: bool,
) -> Option<(Pattern, [usize; 2])> {
    let large = Vec::from_iter(matrix.triplets().filter(|entry| entry.2.abs() > 1e-6));
    let &(i, j, _) = large.get(random.below(large.len().max(1)))?;
    let pairs = matrix.triplets().map(|entry| (entry.0, entry.1));
    let kept = pairs.filter(|&pair| pair != (i, j) && !(is_symmetric && pair == (j, i)));
    Some((Pattern::from_pairs(matrix.rows(), matrix.columns(), kept), [i, j]))
}

fn names(message: &str, [row, column]: [usize; 2]) -> bool {
    message.contains(&format!("at row {row} and column {column} is not zero"))
}

#[test]
fn random_jacobians_agree_with_dense_ones() {
    for seed in 0..150 {
        let random = &mut Random(seed);
        let size = if seed % 30 == 0 { 150 } else { 1 + random.below(30) };
        let program = Program::new(random, size);
        let (f, x) = (|x: &[f64]| program.run(x), random.point(size));
        let pattern = sparsity(f, &vec![0.0; size]);
        assert_eq!(pattern, program.pattern(size));
        let sparse = |pattern: &Pattern| sparse_jacobian(f, &x, pattern);
        let matrix = sparse(&pattern);
        assert_same(&matrix, &jacobian(f, &x));
        if let Some((lacking, entry)) = without_one(random, &matrix, false) {
            assert!(names(&panic_message(|| sparse(&lacking)), entry), "seed {seed}");
        }
    }
}

#[test]
fn random_hessians_agree_with_dense_ones() {
    for seed in 0..150 {
        let random = &mut Random(seed);
        let size = if seed % 50 == 0 { 100 } else { 1 + random.below(30) };
        let program = Program::new(random, size);
        let f = |x: &[f64]| {
            let y = program.run(x);
            y.iter().sum::<f64>() + if seed % 2 == 0 { y[y.len() - 1] * y[0] } else { 0.0 }
        };
        let (pattern, x) = (hessian_sparsity(f, &vec![0.0; size]), random.point(size));
        let sparse = |pattern: &Pattern| sparse_hessian(f, &x, pattern);
        let matrix = sparse(&pattern);
        assert_same(&matrix, &hessian(f, &x));
        let lower = pattern.pairs().filter(|(row, column)| row >= column);
        assert_eq!(sparse(&Pattern::from_pairs(size, size, lower)), matrix);
        if let Some((lacking, [i, j])) = without_one(random, &matrix, true) {
            let message = panic_message(|| sparse(&lacking));
            assert!(names(&message, [i, j]) || names(&message, [j, i]), "seed {seed}");
        }
    }
}

#[test]
fn grids_and_arrowheads_need_few_colours() {
    const SIDE: usize = 30;
    const SIZE: usize = SIDE * SIDE;
    let neighbours = |at: usize| {
        let near = move |&it: &usize| {
            (it / SIDE).abs_diff(at / SIDE) + (it % SIDE).abs_diff(at % SIDE) <= 1
        };
        (0..SIZE).filter(near).map(move |other| (at, other))
    };
    for stride in [1, 7, 401] {
        let pairs =
            (0..SIZE).flat_map(neighbours).map(|(i, j)| (i * stride % SIZE, j * stride % SIZE));
        let colours = Pattern::from_pairs(SIZE, SIZE, pairs).colours();
        assert!(colours <= 7, "{colours} colours for a stride of {stride}");
    }
    let diagonal = || (0..SIZE).map(|i| (i, i));
    let (row, column) = ((0..SIZE).map(|j| (5, j)), (0..SIZE).map(|i| (i, 5)));
    assert_eq!(Pattern::from_pairs(SIZE, SIZE, diagonal().chain(row.clone())).colours(), 2);
    assert_eq!(Pattern::from_pairs(SIZE, SIZE, diagonal().chain(row).chain(column)).colours(), 3);
    let arrowhead = |x: &[f64]| x.iter().map(|v| (v * x[5]).sin()).sum();
    assert_eq!(hessian_sparsity(arrowhead, &[0.0; SIZE]).colours(), 2);
}

#[test]
fn only_a_real_entry_outside_the_pattern_panics() {
    const SIZE: usize = 500;
    let x = Random(1).point(SIZE);
    let band =
        Pattern::from_pairs(SIZE - 1, SIZE, (0..SIZE - 1).flat_map(|i| [(i, i), (i, i + 1)]));
    // The rounding of `f32` makes each row a suspect.
    let run = |is_coarse: bool, stray: f64, x: &[f64]| {
        let mut calls = 0;
        let f = |x: &[f64]| {
            calls += 1;
            let products = x.windows(2).map(|pair| pair[0].sqrt() * pair[1]);
            let coarse = x.windows(2).map(|pair| f64::from(pair[0] as f32 * pair[1] as f32));
            let mut y: Vec<f64> = if is_coarse { coarse.collect() } else { products.collect() };
            y[400] += stray * x[16];
            y
        };
        (sparse_jacobian(f, x, &band).get(400, 401), calls)
    };
    assert_eq!(run(false, 0.0, &[4.0; SIZE]), (2.0, 1));
    assert_eq!(run(true, 0.0, &x), (f64::from(x[400] as f32), 4));
    assert!(run(false, 0.0, &[-1.0; SIZE]).0.is_nan());
    assert!(names(&panic_message(|| run(true, 1e-9, &x)), [400, 16]));
    assert_eq!(
        panic_message(|| run(false, 1e-12, &[4.0; SIZE])),
        "`sparse_jacobian`: the entry at row 400 and column 16 is not zero, but is outside the pattern\n\
         help: a pattern holds for one path through `f`; call `sparsity` at this point too, and `merge` \
         the two patterns"
    );
}

#[test]
fn shapes_must_fit() {
    let run = |x: &[f64], rows, columns| {
        let diagonal = (0..usize::min(rows, columns)).map(|i| (i, i));
        sparse_jacobian(|x| x.to_vec(), x, &Pattern::from_pairs(rows, columns, diagonal))
    };
    assert_eq!(run(&[], 0, 0).nonzeros(), 0);
    assert_eq!(format!("{:?}", run(&[5.0], 1, 1)), "1 x 1 {(0, 0): 1.0}");
    let messages = [
        panic_message(|| run(&[1.0; 2], 2, 3)),
        panic_message(|| run(&[1.0; 2], 3, 2)),
        panic_message(|| run(&[1.0; 2], 2, 2).get(0, 2)),
        panic_message(|| Pattern::from_pairs(2, 2, [(2, 0)])),
        panic_message(|| Pattern::from_pairs(2, 2, []).merge(&Pattern::from_pairs(2, 3, []))),
    ];
    let expected = [
        "`sparse_jacobian`: `x` has 2 entries, but the pattern has 3 columns",
        "`sparse_jacobian`: `f` gave 2 outputs, but the pattern has 3 rows",
        "(0, 2) is out of range for a matrix of 2 rows and 2 columns",
        "(2, 0) is out of range for a pattern of 2 rows and 2 columns",
        "a pattern of 2 rows and 2 columns cannot merge with one of 2 and 3",
    ];
    assert_eq!(messages, expected);
}

#[test]
fn an_enclosing_derivative_passes_through_whole_matrices() {
    let f = |x: &[f64]| vec![x[0] * x[0] * x[1], x[1].powi(3)];
    let total = |x: &[f64]| {
        let sparse = sparse_jacobian(f, x, &sparsity(f, x));
        sparse.values().iter().sum::<f64>() + jacobian(f, x)[0][1]
    };
    assert_eq!(grad(total, &[2.0, 3.0][..]), [14.0, 22.0]);
}

/// The twin of so large a result serves the next call, and is cleared as it is read.
#[test]
fn a_large_jacobian_owes_nothing_to_the_last() {
    const SIZE: usize = (1 << 18) + 1;
    let (x, mut kept) = (vec![3.0; SIZE], Vec::new());
    let pattern = sparsity(|x: &[f64]| x.iter().map(|it| it * it).collect(), &x);
    // Only some entries are written, and the result may be short of its room or have a larger neighbour.
    for (step, room, is_kept) in
        [(1, 0, false), (2, 0, false), (1, 9, false), (3, 9, false), (1, 0, true), (5, 0, false)]
    {
        let squares = |x: &[f64]| {
            let mut result = vec![0.0; SIZE + room];
            (0..SIZE + room).step_by(step).for_each(|at| result[at] += x[at % SIZE] * x[at % SIZE]);
            result.truncate(SIZE);
            if is_kept {
                kept = result.clone();
            }
            result
        };
        let matrix = sparse_jacobian(squares, &x, &pattern);
        let expected = |at: usize| if at.is_multiple_of(step) { 6.0 } else { 0.0 };
        assert!(matrix.triplets().all(|(at, _, value)| value == expected(at)), "{step}, {room}");
    }
    assert_eq!(kept.len(), SIZE);
}
