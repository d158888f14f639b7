//! Correctly rounded sums and dot products of `f64` and `f32`.
//!
//! Each gives the true result rounded once, ties to even. Subnormals count, nothing overflows on
//! the way, and products are exact even outside the type's range.
//!
//! ```
//! use reproblas::exact;
//!
//! assert_eq!(reproblas::sum(&[1e36, 1.0, -1e36]), 0.0);
//! assert_eq!(exact::sum(&[1e36, 1.0, -1e36]), 1.0);
//! assert_eq!(exact::dot(&[1e300, 2.0, 1e300], &[1e300, 3.0, -1e300]), 6.0);
//! ```
//!
//! With Inf or NaN among the terms, the result is the IEEE sum of those terms alone. A sum that
//! is exactly zero is −0 if there are no terms or all are −0, and +0 otherwise. One that only
//! rounds to zero keeps its sign.
//!
//! One quick pass bounds the result, and nearly always decides how it rounds. If not, a second
//! pass adds the terms to an [`Exact`](crate::Exact), which is also what to use for a sum in parts.

// Each module imports only from those before it.
mod split;

mod certificate;

mod scatter;

mod extract;

mod entries;

pub(crate) mod accumulator;

use crate::accumulator::scalar::Real;
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};
use entries::entries;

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
    (entries().round)(
        &Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
        false,
    )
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
    (entries().round)(
        &Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
        true,
    )
}

/// Not part of the API: shows this project's tests what the quick pass makes of a sum, or with
/// `y` of a dot product. That is the interval's ends, their unit's exponent, and any result.
#[doc(hidden)]
pub fn __certificate<R: Real>(x: &[R], y: Option<&[R]>) -> Option<([i128; 2], i32, Option<R>)> {
    let reduction = match y {
        Some(y) => Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
        None => Reduction::unary(Operation::Sum, x.as_vector()),
    };
    let found = (entries::<R>().enclose)(&reduction, false)?;
    Some(([found.low, found.high], found.exponent, found.rounded()))
}
