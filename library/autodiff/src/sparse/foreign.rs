//! Converts to the sparse matrices of other crates.

use alloc::vec::Vec;

use super::matrix::SparseMatrix;
use crate::runtime::{listed, table};

/// Where each row or column starts, the other index of each entry, and its value.
type Compressed = (Vec<usize>, Vec<usize>, Vec<f64>);

impl SparseMatrix {
    fn by_rows(&self) -> Compressed {
        let ends = (0..self.rows()).map(|row| self.layout.slots(row).end);
        let mut columns = table(self.nonzeros(), 0);
        columns.iter_mut().zip(self.layout.pairs()).for_each(|(to, pair)| *to = pair[1] as usize);
        (listed([0].into_iter().chain(ends)), columns, listed(self.values.iter().copied()))
    }

    #[cfg(any(feature = "faer", feature = "nalgebra-sparse"))]
    fn by_columns(&self) -> Compressed {
        let layout = self.layout.transposed();
        let mut values = table(self.nonzeros(), 0.0);
        for (value, [column, row]) in values.iter_mut().zip(layout.pairs()) {
            *value = self.get(row as usize, column as usize);
        }
        SparseMatrix { layout: layout.into(), values, home: Default::default() }.by_rows()
    }
}

#[cfg(feature = "faer")]
mod faer {
    use faer::sparse::{SparseColMat, SparseRowMat, SymbolicSparseColMat, SymbolicSparseRowMat};

    use super::SparseMatrix;

    impl From<&SparseMatrix> for SparseColMat<usize, f64> {
        fn from(m: &SparseMatrix) -> Self {
            let (starts, rows, values) = m.by_columns();
            Self::new(
                SymbolicSparseColMat::new_checked(m.rows(), m.columns(), starts, None, rows),
                values,
            )
        }
    }

    impl From<&SparseMatrix> for SparseRowMat<usize, f64> {
        fn from(m: &SparseMatrix) -> Self {
            let (starts, columns, values) = m.by_rows();
            Self::new(
                SymbolicSparseRowMat::new_checked(m.rows(), m.columns(), starts, None, columns),
                values,
            )
        }
    }
}

#[cfg(feature = "sprs")]
impl From<&SparseMatrix> for sprs::CsMat<f64> {
    fn from(m: &SparseMatrix) -> Self {
        let (starts, columns, values) = m.by_rows();
        Self::new((m.rows(), m.columns()), starts, columns, values)
    }
}

#[cfg(feature = "nalgebra-sparse")]
mod nalgebra {
    use nalgebra_sparse::{CscMatrix, CsrMatrix};

    use super::SparseMatrix;

    const VALID: &str = "the indices rise, and are in range";

    impl From<&SparseMatrix> for CscMatrix<f64> {
        fn from(m: &SparseMatrix) -> Self {
            let (starts, rows, values) = m.by_columns();
            Self::try_from_csc_data(m.rows(), m.columns(), starts, rows, values).expect(VALID)
        }
    }

    impl From<&SparseMatrix> for CsrMatrix<f64> {
        fn from(m: &SparseMatrix) -> Self {
            let (starts, columns, values) = m.by_rows();
            Self::try_from_csr_data(m.rows(), m.columns(), starts, columns, values).expect(VALID)
        }
    }
}
