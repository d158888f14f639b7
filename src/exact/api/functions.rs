//! The shorthands for whole vectors.

use super::number::{Number, Precision};
use super::reduce::{Outputs, Reduce, Whole};
use crate::accumulator::scalar::Real;
use crate::exact::quick::certificate;
use crate::exact::reduce::vectors::entries;
use crate::exact::request::Statistic;
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};

/// The sum of the elements, correctly rounded.
///
/// ```
/// assert_eq!(reproblas::exact::sum(&[0.1; 10]), 1.0);
/// assert_eq!(reproblas::exact::sum(&[f32::MAX, f32::MAX, -f32::MAX]), f32::MAX);
/// ```
#[inline]
#[must_use]
pub fn sum<R: Real>(x: &(impl AsVector<Elem = R> + ?Sized)) -> R {
    (entries().round)(&Reduction::unary(Operation::Sum, x.as_vector()), false)
}

/// The sum of the exact products xᵢ·yᵢ, correctly rounded.
///
/// # Panics
///
/// If the lengths differ.
///
/// ```
/// let near_one = 1.0 + f64::EPSILON;
/// let residual = reproblas::exact::dot(&[near_one, -1.0], &[near_one, near_one * near_one]);
/// assert_eq!(residual, f64::EPSILON * f64::EPSILON);
/// ```
#[inline]
#[must_use]
#[track_caller]
pub fn dot<R: Real>(
    x: &(impl AsVector<Elem = R> + ?Sized),
    y: &(impl AsVector<Elem = R> + ?Sized),
) -> R {
    let (x, y) = (x.as_vector(), y.as_vector());
    (entries().round)(&Reduction::binary(Operation::Dot, x, y), false)
}

/// The Euclidean norm, correctly rounded: [`Reduce::nrm2`] of a whole vector.
///
/// ```
/// assert_eq!(reproblas::exact::nrm2(&[3e-200, 4e-200]), 5e-200);
/// ```
#[must_use]
pub fn nrm2<T: Number>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
    Reduce::of(&x.as_vector()).nrm2()
}

/// The mean, correctly rounded: [`Reduce::mean`] of a whole vector. It is NaN if that is empty.
///
/// ```
/// assert_eq!(reproblas::exact::mean(&[0.1; 3]), 0.1);
/// ```
#[must_use]
pub fn mean<T: Number>(x: &(impl AsVector<Elem = T> + ?Sized)) -> T {
    let (x, outputs) = (x.as_vector(), Whole);
    outputs.run(&Reduce::of(&x).request, Statistic::Mean, T::Real::FORMAT)
}

/// [`sum`] on rayon's threads.
#[cfg(feature = "rayon")]
#[must_use]
pub fn par_sum<R: Real>(x: &(impl AsVector<Elem = R> + ?Sized)) -> R {
    (entries().round)(&Reduction::unary(Operation::Sum, x.as_vector()), true)
}

/// [`dot`] on rayon's threads.
///
/// # Panics
///
/// If the lengths differ.
#[cfg(feature = "rayon")]
#[must_use]
#[track_caller]
pub fn par_dot<R: Real>(
    x: &(impl AsVector<Elem = R> + ?Sized),
    y: &(impl AsVector<Elem = R> + ?Sized),
) -> R {
    let (x, y) = (x.as_vector(), y.as_vector());
    (entries().round)(&Reduction::binary(Operation::Dot, x, y), true)
}

/// Not part of the API: shows this project's tests what the quick pass makes of a sum, or with
/// `y` of a dot product. That is the ball's high, low and radius, and any result.
#[doc(hidden)]
pub fn __certificate<R: Real>(x: &[R], y: Option<&[R]>) -> Option<([f64; 3], Option<R>)> {
    let ball = certificate::enclose(x, y);
    let result = ball.round(crate::float::Format::of::<R>()).map(R::narrow);
    (ball.is_known() && ball.high.is_finite())
        .then_some(([ball.high, ball.low, ball.radius], result))
}
