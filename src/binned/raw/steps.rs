//! Single terms, single merges and results.

use super::Fold;
use crate::accumulator::form::Kind;
use crate::accumulator::scalar::{Real, Scalar};
use crate::binned::kernel;
use crate::binned::state::bins;
use crate::binned::state::parts;
use crate::binned::state::parts::for_parts;

/// Lowers the index as far as terms up to `max_abs` need, each part by its own magnitude.
#[inline(always)]
#[track_caller]
pub fn update<T: Scalar>(fold: Fold<T>, state: &mut [T::Real], max_abs: T) {
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| {
            for_parts::<T>(
                &mut state[..len],
                fold,
                #[inline(always)]
                |mut state, part| state.update(max_abs.part(part)),
            );
        },
    );
}

/// Adds `x` to the primaries of a state that has been updated for it.
#[inline(always)]
#[track_caller]
pub fn deposit<T: Scalar>(fold: Fold<T>, state: &mut [T::Real], x: T) {
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| {
            for_parts::<T>(
                &mut state[..len],
                fold,
                #[inline(always)]
                |mut state, part| state.deposit(x.part(part)),
            );
        },
    );
}

/// Moves whole carries out of the primaries, which makes the state canonical and restores its
/// endurance.
#[inline(always)]
#[track_caller]
pub fn renorm<T: Scalar>(fold: Fold<T>, state: &mut [T::Real]) {
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| kernel::renorm::<T, false>(&mut state[..len], fold),
    );
}

/// Adds one term: [`update`], [`deposit`] and [`renorm`] in one.
#[inline(always)]
#[track_caller]
pub fn add<T: Scalar>(fold: Fold<T>, state: &mut [T::Real], x: T) {
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| kernel::add(&mut state[..len], fold, x),
    );
}

/// Adds the terms of `other`. Neither state need be renormalised.
#[inline(always)]
#[track_caller]
pub fn merge<T: Scalar>(fold: Fold<T>, state: &mut [T::Real], other: &[T::Real]) {
    fold.check(Kind::Binned, other.len());
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| parts::merge::<T>(&mut state[..len], fold, &other[..len]),
    );
}

/// Makes the state that of the negated terms.
#[inline(always)]
#[track_caller]
pub fn negate<T: Scalar>(fold: Fold<T>, state: &mut [T::Real]) {
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| kernel::renorm::<T, true>(&mut state[..len], fold),
    );
}

/// The state's [`value`](crate::Binned::value).
#[inline(always)]
#[must_use]
#[track_caller]
pub fn convert<T: Scalar>(fold: Fold<T>, state: &[T::Real]) -> T {
    fold.unrolled(
        Kind::Binned,
        state.len(),
        #[inline(always)]
        |len, fold| parts::value(&state[..len], fold),
    )
}

/// The state's [`value_nearest`](crate::Binned::value_nearest).
#[must_use]
#[track_caller]
pub fn convert_nearest<T: Scalar>(fold: Fold<T>, state: &[T::Real]) -> T {
    fold.check(Kind::Binned, state.len());
    parts::value_nearest(state, fold.get())
}

/// The [`error_bound`](crate::Binned::error_bound) of a state whose value is `value`.
#[must_use]
pub fn error_bound<T: Scalar>(fold: Fold<T>, n: u64, max_abs: T::Real, value: T) -> T::Real {
    parts::error_bound(fold.get(), n, max_abs, value)
}

/// The index that a state has when its largest term is `max_abs`: 0 for the top bin.
#[inline]
#[must_use]
pub fn index<R: Real>(max_abs: R) -> usize {
    bins::index_of_term(max_abs)
}

/// The index of a finite state with terms, from its primary 0.
#[inline]
#[must_use]
pub fn index_of_state<R: Real>(primary: R) -> usize {
    bins::index_of_primary(primary)
}

/// The primary of a level in `bin` that holds nothing. Bins past the last one repeat it.
#[inline]
#[must_use]
pub fn offset<R: Real>(bin: usize) -> R {
    bins::offset(bin)
}
