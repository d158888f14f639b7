//! Reductions of vectors, at the default fold, on rayon's threads.

use super::Blas;
use crate::accumulator::scalar::Scalar;
use crate::view::AsVector;

/// [`sum`](crate::sum) on rayon's threads.
///
/// ```
/// let x: Vec<f64> = (0..1_000_000).map(|i| f64::from(i).sin()).collect();
/// assert_eq!(reproblas::par::sum(&x).to_bits(), reproblas::sum(&x).to_bits());
/// ```
#[must_use]
pub fn sum<T: Scalar>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T {
    Blas::new().parallel(true).sum(x)
}

/// [`asum`](crate::asum) on rayon's threads.
#[must_use]
pub fn asum<T: Scalar>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
    Blas::new().parallel(true).asum(x)
}

/// [`nrm2`](crate::nrm2) on rayon's threads.
#[must_use]
pub fn nrm2<T: Scalar>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
    Blas::new().parallel(true).nrm2(x)
}

/// [`dot`](crate::dot) on rayon's threads.
///
/// # Panics
///
/// If the lengths differ.
#[must_use]
#[track_caller]
pub fn dot<T: Scalar>(
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &(impl AsVector<Elem = T> + ?Sized),
) -> T {
    Blas::new().parallel(true).dot(x, y)
}

/// [`dotc`](crate::dotc) on rayon's threads.
///
/// # Panics
///
/// If the lengths differ.
#[must_use]
#[track_caller]
pub fn dotc<T: Scalar>(
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &(impl AsVector<Elem = T> + ?Sized),
) -> T {
    Blas::new().parallel(true).dotc(x, y)
}

/// [`sum_nd`](crate::sum_nd) on rayon's threads.
#[cfg(feature = "ndarray-0_17")]
#[must_use]
pub fn sum_nd<T: Scalar, D: ndarray::Dimension>(x: &ndarray::ArrayRef<T, D>) -> T {
    let mut total = crate::Binned::<T>::ZERO;
    total.par_add_sum_nd(x);
    total.value()
}
