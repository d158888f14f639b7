//! Whole vectors and arrays of states, on the SIMD kernels.

use super::Fold;
use crate::accumulator::form::{Form, Kind};
use crate::accumulator::scalar::Scalar;
use crate::view::{AsVector, NdView};
use crate::walk::{Operation, Reduction};

/// See [`Binned::add_sum`](crate::Binned::add_sum).
#[inline]
#[track_caller]
pub fn add_sum<T: Scalar>(
    fold: Fold<T>,
    state: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.state(Kind::Binned, state)
        .add::<T>(Reduction::unary(Operation::Sum, x.as_vector()), false);
}

/// See [`Binned::add_asum`](crate::Binned::add_asum). The state is real.
#[inline]
#[track_caller]
pub fn add_asum<T: Scalar>(
    fold: Fold<T::Real>,
    state: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.state(Kind::Binned, state)
        .add::<T>(Reduction::unary(Operation::Asum, x.as_vector()), false);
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
    fold.state(Kind::Binned, state).add::<T>(
        Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
        false,
    );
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
    fold.state(Kind::Binned, state).add::<T>(
        Reduction::binary(Operation::Dotc, x.as_vector(), y.as_vector()),
        false,
    );
}

/// See [`SumSquares::add_squares`](crate::SumSquares::add_squares).
#[inline]
#[track_caller]
pub fn add_squares<T: Scalar>(
    fold: Fold<T::Real>,
    squares: &mut [T::Real],
    x: &(impl AsVector<Elem = T> + ?Sized),
) {
    fold.state(Kind::SumSquares, squares)
        .add::<T>(Reduction::unary(Operation::Squares, x.as_vector()), false);
}

/// Any of the above on arrays of any dimension. `y` is used by the dot products alone.
///
/// # Panics
///
/// If the shapes of a dot product differ.
///
/// ```
/// use reproblas::NdView;
/// use reproblas::raw::{self, Fold, Operation};
///
/// let (fold, mut state) = (Fold::<f64>::new(3)?, [0.0; 6]);
/// let x = NdView::col_major(&[1.0, 2.0, 3.0, 4.0], &[2, 2]);
/// raw::add_nd(fold, &mut state, Operation::Dot, &x, &x);
/// assert_eq!(raw::convert(fold, &state), 30.0);
/// # Ok::<(), reproblas::Error>(())
/// ```
#[track_caller]
pub fn add_nd<T: Scalar>(
    fold: Fold<T>,
    state: &mut [T::Real],
    operation: Operation,
    x: &NdView<'_, T>,
    y: &NdView<'_, T>,
) {
    add_nd_on(false, fold, state, operation, [x, y]);
}

#[inline(always)]
#[track_caller]
pub(crate) fn add_nd_on<T: Scalar>(
    parallel: bool,
    fold: Fold<T>,
    state: &mut [T::Real],
    operation: Operation,
    [x, y]: [&NdView<'_, T>; 2],
) {
    let (state, y) = match operation {
        Operation::Sum => (fold.state(Kind::Binned, state), x),
        Operation::Asum => (fold.real().state(Kind::Binned, state), x),
        Operation::Squares => (fold.real().state(Kind::SumSquares, state), x),
        Operation::Dot | Operation::Dotc => (fold.state(Kind::Binned, state), y),
    };
    state.add::<T>(Reduction::binary(operation, x, y), parallel);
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
    Form::of(Kind::Binned, T::TYPE, fold.get()).merge_words(states, others);
}
