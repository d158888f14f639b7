//! Matrix products into arrays of states.

use super::Fold;
use crate::accumulator::scalar::Scalar;
use crate::binned::kernel::matrix::{Output, Product};
use crate::view::{AsMatrix, AsVector, States};

/// See [`add_gemv`](crate::add_gemv). `y` has a state for each row of A, `stride` whole states
/// apart. As in BLAS, a negative stride puts the last row's state at the start of `y`.
///
/// # Panics
///
/// If the shapes don't match, or the states overrun `y` or overlap.
///
/// ```
/// use reproblas::raw::{self, Fold};
///
/// let fold = Fold::<f64>::new(4)?;
/// let mut y = vec![0.0; 2 * fold.words()];
/// raw::add_gemv(fold, 1.0, &[[1.0, 2.0], [3.0, 4.0]], &[1.0, 1.0], &mut y, -1);
/// assert_eq!(raw::convert(fold, &y[..fold.words()]), 7.0);
/// # Ok::<(), reproblas::Error>(())
/// ```
#[track_caller]
pub fn add_gemv<T: Scalar>(
    fold: Fold<T>,
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &mut [T::Real],
    stride: isize,
) {
    let a = a.as_matrix();
    let product = Product::gemv(fold.get(), alpha, a, x.as_vector(), a.rows());
    let y = States::strided(y, fold.words(), [a.rows(), 1], [stride, 0]);
    product.run(Output::States(y), false);
}

/// See [`add_gemm`](crate::add_gemm). `c` has the state of element (i, j) after
/// `i * row_stride + j * col_stride` whole states. Negative strides are as in [`add_gemv`].
///
/// # Panics
///
/// If the shapes don't match, or the states overrun `c` or overlap.
#[track_caller]
pub fn add_gemm<T: Scalar>(
    fold: Fold<T>,
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    b: &(impl AsMatrix<Elem = T> + ?Sized),
    c: &mut [T::Real],
    row_stride: isize,
    col_stride: isize,
) {
    let (a, b) = (a.as_matrix(), b.as_matrix());
    let shape = [a.rows(), b.cols()];
    let product = Product::gemm(fold.get(), alpha, a, b, shape);
    let c = States::strided(c, fold.words(), shape, [row_stride, col_stride]);
    product.run(Output::States(c), false);
}
