//! The entries that a derivative can have, with the plans for filling them.

#[cfg(not(feature = "std"))]
use core::cell::OnceCell as Once;
use core::fmt;
#[cfg(feature = "std")]
use std::sync::OnceLock as Once;

use super::layout::{Layout, Shared};
use super::plan::{HessianPlan, JacobianPlan};
use super::spare::Spare;
use crate::runtime::listed;

/// The entries of a Jacobian or a Hessian that can be other than zero.
///
/// [`sparsity`](crate::sparsity) and [`hessian_sparsity`](crate::hessian_sparsity) find one. Its first use
/// colours it, and later ones reuse that, so keep it for as long as the function takes the same path.
///
/// ```
/// use autodiff::Pattern;
///
/// let diagonal = Pattern::from_pairs(3, 3, (0..3).map(|i| (i, i)));
/// let both = diagonal.merge(&Pattern::from_pairs(3, 3, [(0, 2), (0, 0)]));
/// assert_eq!((both.nonzeros(), both.colours()), (4, 2));
/// assert!(both.contains(0, 2) && !both.contains(2, 0));
/// ```
#[derive(Clone)]
pub struct Pattern {
    pub(super) layout: Shared<Layout>,
    is_hessian: bool,
    plans: Shared<(Once<JacobianPlan>, Once<HessianPlan>)>,
    pub(super) spare: Spare,
}

impl Pattern {
    // Without `std`, a pattern stays on its thread.
    #[cfg_attr(not(feature = "std"), allow(clippy::arc_with_non_send_sync))]
    pub(super) fn new(layout: Layout, is_hessian: bool) -> Pattern {
        let (plans, spare) = (Shared::new(Default::default()), Spare::default());
        Pattern { layout: Shared::new(layout), is_hessian, plans, spare }
    }

    /// A pattern of this shape, with an entry at each `(row, column)`.
    ///
    /// The pairs may come in any order, and more than once. For a Hessian, one triangle is enough.
    ///
    /// # Panics
    ///
    /// If a pair lies outside the shape.
    #[must_use]
    #[track_caller]
    pub fn from_pairs(
        rows: usize,
        columns: usize,
        pairs: impl IntoIterator<Item = (usize, usize)>,
    ) -> Pattern {
        let pairs = listed(pairs);
        if let Some(pair) = pairs.iter().find(|pair| pair.0 >= rows || pair.1 >= columns) {
            panic!("{pair:?} is out of range for a pattern of {rows} rows and {columns} columns");
        }
        let narrowed = || pairs.iter().map(|&(row, column)| [row as u32, column as u32]);
        Pattern::new(Layout::from_pairs(rows, columns, narrowed), false)
    }

    /// The entries of both patterns, as for a function that takes either of two paths.
    ///
    /// # Panics
    ///
    /// If their shapes differ.
    #[must_use]
    #[track_caller]
    pub fn merge(&self, other: &Pattern) -> Pattern {
        let [(rows, columns), (m, n)] = [self, other].map(|it| (it.rows(), it.columns()));
        assert!(
            (rows, columns) == (m, n),
            "a pattern of {rows} rows and {columns} columns cannot merge with one of {m} and {n}"
        );
        Pattern::new(self.layout.merged(&other.layout), self.is_hessian || other.is_hessian)
    }

    /// The number of rows, one for each output.
    #[must_use]
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The number of columns, one for each input.
    #[must_use]
    pub fn columns(&self) -> usize {
        self.layout.columns()
    }

    /// The number of entries.
    #[must_use]
    pub fn nonzeros(&self) -> usize {
        self.layout.count()
    }

    /// How many directions it takes to fill the pattern.
    ///
    /// That is as a Hessian if it stems from [`hessian_sparsity`](crate::hessian_sparsity), and otherwise
    /// as a Jacobian.
    #[must_use]
    pub fn colours(&self) -> usize {
        if self.is_hessian { self.hessian_plan().colours() } else { self.jacobian_plan().colours() }
    }

    /// Whether it has this entry.
    #[must_use]
    pub fn contains(&self, row: usize, column: usize) -> bool {
        row < self.rows() && self.layout.find(row, column).is_some()
    }

    /// The `(row, column)` of each entry, row by row.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + Clone + '_ {
        self.layout.pairs().map(|[row, column]| (row as usize, column as usize))
    }

    pub(super) fn jacobian_plan(&self) -> &JacobianPlan {
        self.plans.0.get_or_init(|| JacobianPlan::new(&self.layout))
    }

    /// The pattern must be square.
    pub(super) fn hessian_plan(&self) -> &HessianPlan {
        self.plans.1.get_or_init(|| HessianPlan::new(&self.layout))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.layout == other.layout
    }
}

impl Eq for Pattern {}

impl fmt::Debug for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} x {} ", self.rows(), self.columns())?;
        formatter.debug_set().entries(self.pairs()).finish()
    }
}
