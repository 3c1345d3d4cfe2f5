//! Jacobians and Hessians that are mostly zero.
//!
//! A structural derivative notes what each float of a run depends on, and `reach` makes a pattern of
//! that. A `plan` colours the pattern, so that a few batches of directions show all its entries.

mod colouring;
mod crossing;
mod direct;
#[cfg(any(feature = "faer", feature = "nalgebra-sparse", feature = "sprs"))]
mod foreign;
mod layout;
mod matrix;
mod pattern;
mod plan;
mod reach;
mod spare;
mod strays;
mod sweep;

use alloc::vec::Vec;

use autodiff_macros::library_site;

use self::crossing::{Lanes, Stream};
use self::layout::{Layout, Shared};
use self::plan::{FORWARD_WIDTH, Filled, HESSIAN_WIDTH, REVERSE_WIDTH};
use self::spare::Home;
use crate::boundary::outcome::with_tangent;
use crate::boundary::role::dual_shared;
use crate::boundary::{Site, differentiate};
use crate::functions::pull_back;
use crate::runtime::{Graph, listed, zeros};
use crate::{Differentiable, markers};
pub use matrix::SparseMatrix;
pub use pattern::Pattern;

/// The entries of the Jacobian of `f` that the path taken at `x` can make other than zero.
///
/// The values at `x` matter only through the branches that they take. So an entry that happens to be zero
/// is in the pattern, and so are both sides of `min`, `max` and `clamp`.
///
/// ```
/// let pattern = autodiff::sparsity(|x| vec![x[0] * x[1], x[2].max(1.0)], &[0.0; 3]);
/// assert!(pattern.pairs().eq([(0, 0), (0, 1), (1, 2)]));
/// ```
pub fn sparsity(f: impl FnOnce(&[f64]) -> Vec<f64>, x: &[f64]) -> Pattern {
    library_site!(local structural transposing Structure, sparsity, Forward, Dual, DualOnly);
    let mut graph = Graph::new(x.len(), false);
    let tangents = trace(Structure, f, x, &mut graph);
    let outputs = listed(tangents.into_iter().map(|tangent| node(&graph, tangent)));
    Pattern::new(reach::jacobian(&graph, &outputs), false)
}

/// As [`sparsity`], for the Hessian of `f`. The pattern has both triangles.
///
/// ```
/// let pattern = autodiff::hessian_sparsity(|x| x[0] * x[1] + x[1].exp() + x[2], &[0.0; 3]);
/// assert!(pattern.pairs().eq([(0, 1), (1, 0), (1, 1)]));
/// ```
pub fn hessian_sparsity(f: impl FnOnce(&[f64]) -> f64, x: &[f64]) -> Pattern {
    library_site!(local structural transposing Structure, hessian_sparsity, Forward, Dual, DualOnly);
    let mut graph = Graph::new(x.len(), true);
    let tangent = trace(Structure, f, x, &mut graph);
    Pattern::new(reach::hessian(&graph, node(&graph, tangent)), true)
}

/// Fills the graph, and returns the tangents that name the nodes of the result.
#[inline]
fn trace<Y: Differentiable>(
    site: impl Site,
    f: impl FnOnce(&[f64]) -> Y,
    x: &[f64],
    graph: &mut Graph,
) -> Y {
    let inputs = listed((1..graph.last() + 1).map(Graph::tangent));
    let graph = core::ptr::from_mut(graph).expose_provenance();
    let traced = move |x: &[f64]| {
        // SAFETY: the graph is borrowed until the derivative returns.
        unsafe { markers::graph(graph) };
        f(x)
    };
    differentiate(site, x, dual_shared("x", &inputs[..]), with_tangent(), traced).0.1
}

fn node(graph: &Graph, tangent: f64) -> u32 {
    graph.named(tangent).expect(
        "cannot differentiate this call: the pattern of an output was lost\n\
         help: an `Operation`'s `structure` must leave only marks in its outputs",
    )
}

/// The Jacobian of `f` at `x`, which must have no entries but those of `pattern`.
///
/// One call of `f` serves up to seven [colours](Pattern::colours). A function's rule for either mode
/// serves both.
///
/// # Panics
///
/// If the pattern has another shape than the Jacobian, or lacks an entry that is not zero at `x`. Only an
/// entry that is lost in the rounding of its row or column can pass unnoticed.
///
/// ```
/// use autodiff::{sparse_jacobian, sparsity};
///
/// let f = |x: &[f64]| x.windows(2).map(|pair| pair[0] * pair[1]).collect();
/// let pattern = sparsity(f, &[0.0; 1000]);
/// assert_eq!((pattern.nonzeros(), pattern.colours()), (1998, 2));
/// assert_eq!(sparse_jacobian(f, &[3.0; 1000], &pattern).get(500, 501), 3.0);
/// ```
#[track_caller]
pub fn sparse_jacobian(
    mut f: impl FnMut(&[f64]) -> Vec<f64>,
    x: &[f64],
    pattern: &Pattern,
) -> SparseMatrix {
    library_site!(local transposing ByColumns, sparse_jacobian, Forward, 8, Dual, DualOnly);
    library_site!(local transposing ByRows, sparse_jacobian, Reverse, 4, Duplicated, ActiveOnly);
    const { assert!(FORWARD_WIDTH == 8 && REVERSE_WIDTH == 4) };
    let (rows, columns) = (pattern.rows(), pattern.columns());
    assert!(
        columns == x.len(),
        "`sparse_jacobian`: `x` has {} entries, but the pattern has {columns} columns",
        x.len()
    );
    let (room, home) = pattern.spare.take();
    let filled = pattern.jacobian_plan().fill(room, &mut |is_reverse, seeds, sink| {
        if is_reverse {
            // Reverse mode uses its seeds up.
            let (mut used, mut gradients) = (zeros(seeds.len()), zeros(columns * REVERSE_WIDTH));
            used.copy_from_slice(seeds);
            // SAFETY: the site has this width.
            let [role, outcome] =
                [&mut gradients, &mut used].map(|it| unsafe { Lanes::adjoints(it, REVERSE_WIDTH) });
            differentiate(ByRows, x, role, outcome, &mut f);
            sink(0, &gradients);
        } else {
            // SAFETY: the site has this mode and this width.
            let (role, outcome) = unsafe {
                (Lanes::tangents(seeds, FORWARD_WIDTH), Stream::new(rows, FORWARD_WIDTH, sink))
            };
            differentiate(ByColumns, x, role, outcome, &mut f);
        }
    });
    finish(&pattern.layout, filled, home, ["sparse_jacobian", "sparsity"])
}

/// The Hessian of `f` at `x`, which must have no entries but those of `pattern` and their mirror images.
///
/// The result has both triangles. One call of `f` serves up to three [colours](Pattern::colours).
///
/// # Panics
///
/// As [`sparse_jacobian`].
///
/// ```
/// use autodiff::{hessian_sparsity, sparse_hessian};
///
/// let f = |x: &[f64]| x[1..].iter().map(|v| (x[0] * v).powi(2)).sum();
/// let pattern = hessian_sparsity(f, &[0.0; 1000]);
/// assert_eq!((pattern.nonzeros(), pattern.colours()), (2998, 2));
/// assert_eq!(sparse_hessian(f, &[3.0; 1000], &pattern).get(0, 999), 36.0);
/// ```
#[track_caller]
pub fn sparse_hessian(
    mut f: impl FnMut(&[f64]) -> f64,
    x: &[f64],
    pattern: &Pattern,
) -> SparseMatrix {
    library_site!(local transposing ByColumns, sparse_hessian, Forward, 4, Dual, DualOnly);
    library_site!(local transposing Gradient, sparse_hessian, Reverse, Duplicated, ActiveOnly);
    const { assert!(HESSIAN_WIDTH == 4) };
    let (size, rows, columns) = (x.len(), pattern.rows(), pattern.columns());
    assert!(
        (rows, columns) == (size, size),
        "`sparse_hessian`: `x` has {size} entries, but the pattern has {rows} rows and {columns} columns"
    );
    let plan = pattern.hessian_plan();
    let (room, home) = pattern.spare.take();
    let filled = plan.fill(room, &mut |seeds, sink| {
        // SAFETY: the site has this mode and this width.
        let (role, outcome) = unsafe {
            (Lanes::tangents(seeds, HESSIAN_WIDTH), Stream::new(size, HESSIAN_WIDTH, sink))
        };
        differentiate(ByColumns, x, role, outcome, |x| pull_back(Gradient, &mut f, x).1);
    });
    finish(&plan.layout, filled, home, ["sparse_hessian", "hessian_sparsity"])
}

#[track_caller]
fn finish(
    layout: &Shared<Layout>,
    filled: Filled,
    home: Home,
    [name, finder]: [&str; 2],
) -> SparseMatrix {
    match filled {
        Ok(values) => SparseMatrix { layout: layout.clone(), values, home },
        Err([row, column]) => panic!(
            "`{name}`: the entry at row {row} and column {column} is not zero, but is outside the \
             pattern\nhelp: a pattern holds for one path through `f`; call `{finder}` at this point \
             too, and `merge` the two patterns"
        ),
    }
}
