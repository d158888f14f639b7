//! Scaled sums of squares: a scale, then a real state.

use super::Fold;
use crate::accumulator::form::Kind;
use crate::accumulator::scalar::Real;
use crate::binned::state::squares;

/// The scale of a sum of squares whose largest element is `max_abs`. It is 1 for Inf and NaN.
#[inline]
#[must_use]
pub fn scale<R: Real>(max_abs: R) -> R {
    if max_abs.finite() {
        squares::scale_for(max_abs)
    } else {
        R::ONE
    }
}

/// Raises the scale to `scale`, a result of [`scale`]. A lower one changes nothing.
#[inline(always)]
#[track_caller]
pub fn rescale<R: Real>(fold: Fold<R>, squares: &mut [R], scale: R) {
    fold.unrolled(
        Kind::SumSquares,
        squares.len(),
        #[inline(always)]
        |len, fold| squares::rescale(&mut squares[..len], fold, scale),
    );
}

/// Adds the elements of `other`, whatever its scale.
#[inline(always)]
#[track_caller]
pub fn merge_squares<R: Real>(fold: Fold<R>, squares: &mut [R], other: &[R]) {
    fold.check(Kind::SumSquares, other.len());
    fold.unrolled(
        Kind::SumSquares,
        squares.len(),
        #[inline(always)]
        |len, fold| squares::merge(&mut squares[..len], fold, &other[..len]),
    );
}

/// The [`norm`](crate::SumSquares::norm).
#[inline(always)]
#[must_use]
#[track_caller]
pub fn norm<R: Real>(fold: Fold<R>, squares: &[R]) -> R {
    fold.unrolled(
        Kind::SumSquares,
        squares.len(),
        #[inline(always)]
        |len, fold| squares::norm(&squares[..len], fold),
    )
}
