//! Matrix products and row sums.

use super::Blas;
use crate::accumulator::scalar::Scalar;
use crate::binned::accumulators::Binned;
use crate::binned::kernel::matrix::{Output, Product};
use crate::view::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut};
use crate::view::{Matrix, MatrixMut, States, Vector, VectorMut};

/// y ← A·(α·x) + β·y, with the same bits in any layout.
///
/// Each element is the [`value`](Binned::value) of the terms of a [`dot`](crate::dot) of a row of
/// A with α·x, and of the one term β·y. If β is 0 the old y is ignored, and if α is 0 so are A and
/// x, even where they hold NaN.
///
/// # Panics
///
/// If the shapes don't match.
///
/// ```
/// let mut y = [100.0, 200.0];
/// reproblas::gemv(2.0, &[[1.0, 2.0], [3.0, 4.0]], &[1.0, 1.0], 1.0, &mut y);
/// assert_eq!(y, [106.0, 214.0]);
/// ```
#[track_caller]
pub fn gemv<T: Scalar>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    x: &(impl AsVector<Elem = T> + ?Sized),
    beta: T,
    y: &mut (impl AsVectorMut<Elem = T> + ?Sized),
) {
    Blas::new().gemv(alpha, a, x, beta, y);
}

/// C ← (α·A)·B + β·C, with the same bits in any layout.
///
/// Each element is the [`value`](Binned::value) of the terms of a [`dot`](crate::dot) of a row of
/// α·A with a column of B, and of the one term β·c. If β is 0 the old C is ignored, and if α is 0
/// so are A and B, even where they hold NaN.
///
/// # Panics
///
/// If the shapes don't match.
///
/// ```
/// use reproblas::{Matrix, gemm};
///
/// let a = Matrix::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3, 2);
/// let mut gram = [[0.0; 2]; 2];
/// gemm(1.0, &a.t(), &a, 0.0, &mut gram);
/// assert_eq!(gram, [[35.0, 44.0], [44.0, 56.0]]);
/// ```
#[track_caller]
pub fn gemm<T: Scalar>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    b: &(impl AsMatrix<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl AsMatrixMut<Elem = T> + ?Sized),
) {
    Blas::new().gemm(alpha, a, b, beta, c);
}

/// Sets each element of `sums` to the [`sum`](crate::sum) of its row of A. For the sums of the
/// columns, pass the transpose.
///
/// # Panics
///
/// If the shapes don't match.
///
/// ```
/// use reproblas::{Matrix, row_sums};
///
/// let a = Matrix::row_major(&[1e16, 1.0, 1.0, 2.0, -1e16, 3.0], 3, 2);
/// let mut column_sums = [0.0; 2];
/// row_sums(&a.t(), &mut column_sums);
/// assert_eq!(column_sums, [1.0, 6.0]);
/// ```
#[track_caller]
pub fn row_sums<T: Scalar>(
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    sums: &mut (impl AsVectorMut<Elem = T> + ?Sized),
) {
    Blas::new().row_sums(a, sums);
}

/// Adds the terms of A·(α·x) to accumulators, so that the columns of A can come in parts.
///
/// # Panics
///
/// If the shapes don't match.
///
/// ```
/// use reproblas::{Binned, add_gemv};
///
/// let mut y = [Binned::<f64>::ZERO];
/// add_gemv(1.0, &[[1e16, 1.0]], &[1.0, 1.0], &mut y);
/// add_gemv(1.0, &[[-1e16]], &[1.0], &mut y);
/// assert_eq!(y[0].value(), 1.0);
/// ```
#[track_caller]
pub fn add_gemv<T: Scalar, const K: usize>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &mut (impl AsVectorMut<Elem = Binned<T, K>> + ?Sized),
) {
    accumulate_gemv(
        alpha,
        a.as_matrix(),
        x.as_vector(),
        y.as_vector_mut(),
        false,
    );
}

/// Adds the terms of (α·A)·B to accumulators, so that the inner dimension can come in parts.
///
/// However it is split, and the parts merged, the values are those of one [`gemm`].
///
/// # Panics
///
/// If the shapes don't match.
///
/// ```
/// use reproblas::{Binned, Matrix, add_gemm};
///
/// let mut gram = [[Binned::<f64>::ZERO; 2]; 2];
/// for rows in [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].chunks(4) {
///     let a = Matrix::row_major(rows, rows.len() / 2, 2);
///     add_gemm(1.0, &a.t(), &a, &mut gram);
/// }
/// assert_eq!(gram[0][1].value(), 44.0);
/// ```
#[track_caller]
pub fn add_gemm<T: Scalar, const K: usize>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    b: &(impl AsMatrix<Elem = T> + ?Sized),
    c: &mut (impl AsMatrixMut<Elem = Binned<T, K>> + ?Sized),
) {
    accumulate_gemm(
        alpha,
        a.as_matrix(),
        b.as_matrix(),
        c.as_matrix_mut(),
        false,
    );
}

impl<T: Scalar> Blas<T> {
    /// See [`gemv`].
    ///
    /// # Panics
    ///
    /// If the shapes don't match.
    #[track_caller]
    pub fn gemv(
        &self,
        alpha: T,
        a: &(impl AsMatrix<Elem = T> + ?Sized),
        x: &(impl AsVector<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsVectorMut<Elem = T> + ?Sized),
    ) {
        let c = MatrixMut::from_column(y.as_vector_mut());
        let product = Product::gemv(self.fold, alpha, a.as_matrix(), x.as_vector(), c.rows());
        product.run(Output::Values { beta, c }, self.parallel);
    }

    /// See [`gemm`].
    ///
    /// # Panics
    ///
    /// If the shapes don't match.
    #[track_caller]
    pub fn gemm(
        &self,
        alpha: T,
        a: &(impl AsMatrix<Elem = T> + ?Sized),
        b: &(impl AsMatrix<Elem = T> + ?Sized),
        beta: T,
        c: &mut (impl AsMatrixMut<Elem = T> + ?Sized),
    ) {
        let c = c.as_matrix_mut();
        let shape = [c.rows(), c.cols()];
        let product = Product::gemm(self.fold, alpha, a.as_matrix(), b.as_matrix(), shape);
        product.run(Output::Values { beta, c }, self.parallel);
    }

    /// See [`row_sums`].
    ///
    /// # Panics
    ///
    /// If the shapes don't match.
    #[track_caller]
    pub fn row_sums(
        &self,
        a: &(impl AsMatrix<Elem = T> + ?Sized),
        sums: &mut (impl AsVectorMut<Elem = T> + ?Sized),
    ) {
        let (beta, c) = (T::ORIGIN, MatrixMut::from_column(sums.as_vector_mut()));
        let product = Product::row_sums(self.fold, a.as_matrix(), c.rows());
        product.run(Output::Values { beta, c }, self.parallel);
    }
}

#[track_caller]
pub(super) fn accumulate_gemv<T: Scalar, const K: usize>(
    alpha: T,
    a: Matrix<'_, T>,
    x: Vector<'_, T>,
    y: VectorMut<'_, Binned<T, K>>,
    parallel: bool,
) {
    Product::gemv(K, alpha, a, x, y.len()).run(states(MatrixMut::from_column(y)), parallel);
}

#[track_caller]
pub(super) fn accumulate_gemm<T: Scalar, const K: usize>(
    alpha: T,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    c: MatrixMut<'_, Binned<T, K>>,
    parallel: bool,
) {
    Product::gemm(K, alpha, a, b, [c.rows(), c.cols()]).run(states(c), parallel);
}

#[expect(unsafe_code)]
fn states<T: Scalar, const K: usize>(c: MatrixMut<'_, Binned<T, K>>) -> Output<'_, T> {
    // Makes an illegal fold fail to build.
    let _ = Binned::<T, K>::ZERO;
    // SAFETY: a `Binned` is `repr(C)` arrays of its words, and no words are unsafe in it.
    Output::States(unsafe { States::cast(c) })
}
