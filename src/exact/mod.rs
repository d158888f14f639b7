//! Correctly rounded reductions.
//!
//! Each gives the true result rounded once, ties to even. Subnormals count, nothing overflows on
//! the way, and products are exact even outside the type's range. [`Reduce`] has them all, for
//! arrays of any shape, and the functions here are its shorthands. [`Sums`] and [`Moments`] gather
//! terms that come in pieces.
//!
//! ```
//! use reproblas::exact;
//!
//! assert_eq!(reproblas::sum(&[1e36, 1.0, -1e36]), 0.0);
//! assert_eq!(exact::sum(&[1e36, 1.0, -1e36]), 1.0);
//! assert_eq!(exact::dot(&[1e300, 2.0, 1e300], &[1e300, 3.0, -1e300]), 6.0);
//! ```
//!
//! With Inf or NaN among the terms, the result is the IEEE sum of those terms alone. A true zero
//! is +0, even with no terms. A result that only rounds to zero keeps its sign.
//!
//! One quick pass bounds each result, and nearly always decides how it rounds. If not, a second
//! pass adds its terms exactly.

// Each module imports only from those before it.
pub(crate) mod ball;
pub(crate) mod digits;
mod probe;
mod scan;
mod split;

pub(crate) mod certificate;
pub(crate) mod panel;
mod scatter;

mod columns;
mod extract;

pub(crate) mod total;

mod big;

pub(crate) mod statistic;

mod entries;
pub(crate) mod request;

pub(crate) mod accumulator;
pub(crate) mod job;
pub(crate) mod number;

mod cumsum;
pub(crate) mod results;

pub(crate) mod reduce;
pub(crate) mod table;

pub(crate) mod stored;
mod sums;
mod words;

pub(crate) mod groups;

pub(crate) mod products;

use crate::accumulator::scalar::Real;
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};
use entries::entries;
pub use groups::{keys::Key, typed::Groups};
pub use number::{Fixed, Number, Precision, Rounding};
pub use products::multiply::{DenseOrSparse, Multiply, gemm, gemv};
pub use reduce::{Along, Local, Outputs, Reduce, Whole};
pub use sums::{Moments, Sums};

/// Not part of the API: the engine with formats known at run time, for this project's own
/// bindings to other languages, and what its tests look at.
#[doc(hidden)]
pub mod __engine {
    pub use super::ball::Ball;
    pub use super::groups::{engine::GroupError, keys::Keys};
    #[cfg(feature = "std")]
    pub use super::probe::{Offers, offers};
    pub use super::products::output::{NumbersMut, Update};
    pub use super::products::request::{Factor, ProductRequest};
    pub use super::request::{Numbers, Request, Stop};
    #[cfg(feature = "std")]
    pub use super::results::exact_outputs;
    pub use super::statistic::Statistic;
    pub use super::table::Table;
    pub use crate::float::Format;
    pub use crate::view::Pattern;

    /// Operations on an `Exact<f64>`.
    pub mod words {
        pub use crate::exact::words::{add_product, is_valid, round, scaled, split_product};
    }
}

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
    outputs.run(
        &Reduce::of(&x).request,
        statistic::Statistic::Mean,
        T::Real::FORMAT,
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
/// `y` of a dot product. That is the ball's high, low and radius, and any result.
#[doc(hidden)]
pub fn __certificate<R: Real>(x: &[R], y: Option<&[R]>) -> Option<([f64; 3], Option<R>)> {
    let ball = certificate::enclose(x, y);
    let result = ball.round(crate::float::Format::of::<R>()).map(R::narrow);
    (ball.is_known() && ball.high.is_finite())
        .then_some(([ball.high, ball.low, ball.radius], result))
}
