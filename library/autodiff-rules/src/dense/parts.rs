//! Triangles, and how they split into blocks.

use core::ops::Range;

use crate::real::Real;
use crate::seam::Part;
use autodiff::{Dense, View, ViewMut};

/// The matrix that a part of some entries stands for.
pub type Factor<'a, T> = (View<'a, T>, Part);
/// Some entries, of which only a part is written.
pub type Target<'a, T> = (ViewMut<'a, T>, Part);

impl Part {
    /// Whether the entries that are used lie below the diagonal rather than above.
    #[inline]
    pub fn is_lower(self) -> bool {
        matches!(self, Part::Lower | Part::StrictLower | Part::UnitLower | Part::SymmetricLower)
    }

    #[inline]
    pub fn is_symmetric(self) -> bool {
        matches!(self, Part::SymmetricLower | Part::SymmetricUpper)
    }

    #[inline]
    pub fn is_unit(self) -> bool {
        matches!(self, Part::UnitLower | Part::UnitUpper)
    }

    /// What the matrix's tangent is, given those of its entries.
    #[inline]
    pub fn of_tangent(self) -> Part {
        match self {
            Part::UnitLower => Part::StrictLower,
            Part::UnitUpper => Part::StrictUpper,
            other => other,
        }
    }

    /// The entries that are used, standing for nothing but themselves.
    #[inline]
    pub fn stored(self) -> Part {
        match self {
            Part::SymmetricLower => Part::Lower,
            Part::SymmetricUpper => Part::Upper,
            other => other.of_tangent(),
        }
    }

    /// The rows that are used in a column.
    #[inline]
    pub fn rows(self, column: usize, rows: usize) -> Range<usize> {
        match self.stored() {
            Part::Lower => column..rows,
            Part::StrictLower => column + 1..rows,
            Part::Upper => 0..column + 1,
            Part::StrictUpper => 0..column,
            _ => 0..rows,
        }
    }

    /// Visits the row and the column of each entry that is used.
    #[inline]
    pub fn each(self, [rows, columns]: [usize; 2], mut visit: impl FnMut(usize, usize)) {
        for column in 0..columns {
            for row in self.rows(column, rows) {
                visit(row, column);
            }
        }
    }
}

#[inline]
pub fn transposed<T: Real>((view, part): Factor<T>) -> Factor<T> {
    (view.transposed(), part.transposed())
}

/// The blocks of some values and of their derivatives: above left, above right, below left, below right.
pub type Quarters<'a, T> = ([View<'a, T>; 4], [ViewMut<'a, T>; 4]);

/// Cuts after `size` rows and columns.
pub fn quarters<'a, T: Real>(
    values: View<'a, T>,
    d: ViewMut<'a, T>,
    size: usize,
) -> Quarters<'a, T> {
    let [rows, columns] = d.shape().map(|length| [0..size, size..length]);
    let ranges = |at: usize| (rows[at / 2].clone(), columns[at % 2].clone());
    let blocks = [0, 1, 2, 3].map(ranges);
    (blocks.clone().map(|(i, j)| values.block(i, j)), blocks.map(|(i, j)| d.block(i, j)))
}

/// A block that lies on the diagonal or to one side of it, unless it is zero.
pub fn block_of<T: Real>(
    (view, part): Factor<T>,
    rows: Range<usize>,
    columns: Range<usize>,
) -> Option<Factor<T>> {
    if part == Part::Whole || rows == columns {
        Some((view.block(rows, columns), part))
    } else if (rows.start > columns.start) == part.is_lower() {
        Some((view.block(rows, columns), Part::Whole))
    } else {
        part.is_symmetric().then(|| (view.transposed().block(rows, columns), Part::Whole))
    }
}

/// The whole matrix that a part stands for.
pub fn spell_out<T: Real>((view, part): Factor<T>) -> Dense<T> {
    let whole = Dense::zeros(view.rows(), view.columns());
    let entries = whole.view_mut();
    part.each(view.shape(), |i, j| entries.set(i, j, view.get(i, j)));
    if part.is_symmetric() {
        part.each(view.shape(), |i, j| entries.set(j, i, view.get(i, j)));
    } else if part.is_unit() {
        entries.diagonal().fill_with(|_, _| T::ONE);
    }
    whole
}
