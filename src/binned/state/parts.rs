//! A state's operations over both parts of a complex one.

use super::State;
use crate::accumulator::scalar::Scalar;
use crate::error::Error;
use crate::float::Float;

/// Changes each part of a state of `T`.
#[inline(always)]
pub(crate) fn for_parts<T: Scalar>(
    words: &mut [T::Real],
    fold: usize,
    mut change: impl FnMut(State<&mut [T::Real]>, usize),
) {
    for part in 0..T::PARTS {
        change(State::part(&mut *words, fold, T::PARTS, part), part);
    }
}

/// Reads a number from each part of a state of `T`.
#[inline(always)]
fn map_parts<T: Scalar>(
    words: &[T::Real],
    fold: usize,
    read: impl Fn(State<&[T::Real]>) -> T::Real,
) -> T {
    T::from_parts(
        #[inline(always)]
        |part| read(State::part(words, fold, T::PARTS, part)),
    )
}

#[inline(always)]
pub(crate) fn merge<T: Scalar>(words: &mut [T::Real], fold: usize, other: &[T::Real]) {
    for_parts::<T>(
        words,
        fold,
        #[inline(always)]
        |mut state, part| state.merge(State::part(other, fold, T::PARTS, part)),
    );
}

#[inline(always)]
pub(crate) fn negate<T: Scalar>(words: &mut [T::Real], fold: usize) {
    for_parts::<T>(words, fold, |mut state, _| state.negate());
}

#[inline(always)]
pub(crate) fn value<T: Scalar>(words: &[T::Real], fold: usize) -> T {
    map_parts(
        words,
        fold,
        #[inline(always)]
        |state| state.value(),
    )
}

pub(crate) fn value_nearest<T: Scalar>(words: &[T::Real], fold: usize) -> T {
    map_parts(words, fold, |state| state.value_nearest())
}

pub(crate) fn validate<T: Scalar>(words: &mut [T::Real], fold: usize) -> Result<(), Error> {
    (0..T::PARTS).try_for_each(|part| State::part(&mut *words, fold, T::PARTS, part).validate())
}

/// A bound on the distance from `value` to the true sum, with `n` terms in each part.
pub(crate) fn error_bound<T: Scalar>(fold: usize, n: u64, max_abs: T::Real, value: T) -> T::Real {
    let bound = |part| super::value::error_bound(fold, n, max_abs, value.part(part));
    if T::PARTS == 1 {
        return bound(0);
    }
    super::value::round_up(libm::hypot(bound(0).widen(), bound(1).widen()))
}
