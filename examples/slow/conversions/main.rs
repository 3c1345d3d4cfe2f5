//! Hands a sparse Jacobian to faer, nalgebra-sparse and sprs, each of which keeps every entry.

use autodiff::{sparse_jacobian, sparsity};
use faer::sparse::{SparseColMat, SparseRowMat};
use nalgebra_sparse::{CscMatrix, CsrMatrix};

fn main() {
    let (f, x) = (|x: &[f64]| vec![x[1] * x[3], 7.0, x[0] + 2.0 * x[1]], [1.0, 5.0, 1.0, 0.0, 1.0]);
    let matrix = &sparse_jacobian(f, &x, &sparsity(f, &x));
    let by_rows = [(0, 1, 0.0), (0, 3, 5.0), (2, 0, 1.0), (2, 1, 2.0)];
    let by_columns = [2, 0, 3, 1].map(|at| by_rows[at]);

    let m = SparseRowMat::from(matrix);
    assert_eq!((m.nrows(), m.ncols()), (3, 5));
    assert!(m.triplet_iter().map(|it| (it.row, it.col, *it.val)).eq(by_rows));
    let m = SparseColMat::from(matrix);
    assert_eq!((m.nrows(), m.ncols()), (3, 5));
    assert!(m.triplet_iter().map(|it| (it.row, it.col, *it.val)).eq(by_columns));
    let m = CsrMatrix::from(matrix);
    assert_eq!((m.nrows(), m.ncols()), (3, 5));
    assert!(m.triplet_iter().map(|(i, j, &value)| (i, j, value)).eq(by_rows));
    let m = CscMatrix::from(matrix);
    assert_eq!((m.nrows(), m.ncols()), (3, 5));
    assert!(m.triplet_iter().map(|(i, j, &value)| (i, j, value)).eq(by_columns));
    let m = sprs::CsMat::from(matrix);
    assert_eq!(m.shape(), (3, 5));
    assert!(m.iter().map(|(&value, (i, j))| (i, j, value)).eq(by_rows));
    println!("{matrix:?}");
}
