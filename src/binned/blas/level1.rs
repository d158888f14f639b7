//! Reductions of vectors, at the default fold, on the calling thread.

use crate::accumulator::scalar::Scalar;
use crate::binned::accumulators::{Binned, SumSquares};
use crate::view::AsVector;

/// The sum of the elements, with the same bits in any order.
///
/// This is [`Binned::value`] at the default fold, whose [error](Binned::error_bound) is far below
/// a plain sum's for `f64`, but not always for `f32`.
///
/// ```
/// assert_eq!(reproblas::sum(&[1e16, 1.0, -1e16]), 1.0);
/// assert_eq!(reproblas::sum(&[1e16, -1e16, 1.0]), 1.0);
/// ```
#[must_use]
pub fn sum<T: Scalar>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T {
    let mut total = Binned::<T>::ZERO;
    total.add_sum(x);
    total.value()
}

/// The sum of the magnitudes of real elements, or of |re| + |im| for complex ones, as in BLAS.
///
/// ```
/// assert_eq!(reproblas::asum(&[1.0, -2.0]), 3.0);
/// ```
#[must_use]
pub fn asum<T: Scalar>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
    let mut total = Binned::<T::Real>::ZERO;
    total.add_asum(x);
    total.value()
}

/// The Euclidean norm. Nothing overflows or vanishes on the way.
///
/// ```
/// assert_eq!(reproblas::nrm2(&[3e30f32, 4e30]), 5e30);
/// ```
#[must_use]
pub fn nrm2<T: Scalar>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
    let mut total = SumSquares::<T::Real>::ZERO;
    total.add_squares(x);
    total.norm()
}

/// The sum of the products xᵢ·yᵢ, with no conjugation. Each real product is rounded by itself.
///
/// # Panics
///
/// If the lengths differ.
///
/// ```
/// assert_eq!(reproblas::dot(&[1.0, 2.0], &vec![3.0, 4.0]), 11.0);
/// ```
#[must_use]
#[track_caller]
pub fn dot<T: Scalar>(
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &(impl AsVector<Elem = T> + ?Sized),
) -> T {
    let mut total = Binned::<T>::ZERO;
    total.add_dot(x, y);
    total.value()
}

/// The sum of the products conj(xᵢ)·yᵢ. For real types this is [`dot`].
///
/// # Panics
///
/// If the lengths differ.
///
/// ```
/// use reproblas::{Complex, dotc};
///
/// let x = [Complex::new(3.0, 4.0)];
/// assert_eq!(dotc(&x, &x), Complex::new(25.0, 0.0));
/// ```
#[must_use]
#[track_caller]
pub fn dotc<T: Scalar>(
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &(impl AsVector<Elem = T> + ?Sized),
) -> T {
    let mut total = Binned::<T>::ZERO;
    total.add_dotc(x, y);
    total.value()
}

/// The sum of an ndarray array or view of any dimension and layout.
///
/// ```
/// use ndarray::{Array2, s};
///
/// let mut field = Array2::from_elem((4, 4), f64::NAN);
/// field.slice_mut(s![1..3, 1..3]).fill(1.0);
/// assert_eq!(reproblas::sum_nd(&field.slice(s![1..3, 1..3])), 4.0);
/// ```
#[cfg(feature = "ndarray-0_17")]
#[must_use]
pub fn sum_nd<T: Scalar, D: ndarray::Dimension>(x: &ndarray::ArrayRef<T, D>) -> T {
    let mut total = Binned::<T>::ZERO;
    total.add_sum_nd(x);
    total.value()
}
