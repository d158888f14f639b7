//! Matrix products and row sums, on rayon's threads.

use super::Blas;
use super::matrix::{accumulate_gemm, accumulate_gemv};
use crate::accumulator::scalar::Scalar;
use crate::binned::accumulators::Binned;
use crate::view::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut};

/// [`gemv`](crate::gemv) on rayon's threads.
///
/// # Panics
///
/// If the shapes don't match.
#[track_caller]
pub fn gemv<T: Scalar>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    x: &(impl AsVector<Elem = T> + ?Sized),
    beta: T,
    y: &mut (impl AsVectorMut<Elem = T> + ?Sized),
) {
    Blas::new().parallel(true).gemv(alpha, a, x, beta, y);
}

/// [`gemm`](crate::gemm) on rayon's threads.
///
/// # Panics
///
/// If the shapes don't match.
#[track_caller]
pub fn gemm<T: Scalar>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    b: &(impl AsMatrix<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl AsMatrixMut<Elem = T> + ?Sized),
) {
    Blas::new().parallel(true).gemm(alpha, a, b, beta, c);
}

/// [`row_sums`](crate::row_sums) on rayon's threads.
///
/// # Panics
///
/// If the shapes don't match.
#[track_caller]
pub fn row_sums<T: Scalar>(
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    sums: &mut (impl AsVectorMut<Elem = T> + ?Sized),
) {
    Blas::new().parallel(true).row_sums(a, sums);
}

/// [`add_gemv`](crate::add_gemv) on rayon's threads.
///
/// # Panics
///
/// If the shapes don't match.
#[track_caller]
pub fn add_gemv<T: Scalar, const K: usize>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &mut (impl AsVectorMut<Elem = Binned<T, K>> + ?Sized),
) {
    accumulate_gemv(alpha, a.as_matrix(), x.as_vector(), y.as_vector_mut(), true);
}

/// [`add_gemm`](crate::add_gemm) on rayon's threads.
///
/// # Panics
///
/// If the shapes don't match.
#[track_caller]
pub fn add_gemm<T: Scalar, const K: usize>(
    alpha: T,
    a: &(impl AsMatrix<Elem = T> + ?Sized),
    b: &(impl AsMatrix<Elem = T> + ?Sized),
    c: &mut (impl AsMatrixMut<Elem = Binned<T, K>> + ?Sized),
) {
    accumulate_gemm(alpha, a.as_matrix(), b.as_matrix(), c.as_matrix_mut(), true);
}
