//! Whole vectors and arrays of states, on the SIMD kernels.

use super::Fold;
use crate::kernel::{Reduction, entries};
use crate::scalar::Scalar;
use crate::view::AsVector;

/// See [`Binned::add_sum`](crate::Binned::add_sum).
#[inline]
#[track_caller]
pub fn add_sum<T: Scalar>(
    fold: Fold<T>,
    state: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.check(0, state.len());
    Reduction::sum(x.as_vector()).add_to(state);
}

/// See [`Binned::add_asum`](crate::Binned::add_asum). The state is real.
#[inline]
#[track_caller]
pub fn add_asum<T: Scalar>(
    fold: Fold<T::Real>,
    state: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.check(0, state.len());
    Reduction::asum(x.as_vector()).add_to(state);
}

/// See [`Binned::add_dot`](crate::Binned::add_dot).
#[inline]
#[track_caller]
pub fn add_dot<T: Scalar>(
    fold: Fold<T>,
    state: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.check(0, state.len());
    Reduction::dot(x.as_vector(), y.as_vector()).add_to(state);
}

/// See [`Binned::add_dotc`](crate::Binned::add_dotc).
#[inline]
#[track_caller]
pub fn add_dotc<T: Scalar>(
    fold: Fold<T>,
    state: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.check(0, state.len());
    Reduction::dotc(x.as_vector(), y.as_vector()).add_to(state);
}

/// See [`SumSquares::add_squares`](crate::SumSquares::add_squares).
#[inline]
#[track_caller]
pub fn add_squares<T: Scalar>(
    fold: Fold<T::Real>,
    squares: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.check(1, squares.len());
    Reduction::squares(x.as_vector()).add_to(squares);
}

/// Merges each state of `others` into its counterpart in `states`.
///
/// # Panics
///
/// If the slices differ in length, or don't hold whole states.
#[inline]
#[track_caller]
pub fn merge_all<T: Scalar>(fold: Fold<T>, states: &mut [T::Real], others: &[T::Real]) {
    let (len, other_len, size) = (states.len(), others.len(), fold.words());
    assert!(
        len == other_len && len.is_multiple_of(size),
        "cannot merge {other_len} words into {len}, as states of {size} words"
    );
    (entries::<T>().merge_all)(states, others, fold.get());
}
