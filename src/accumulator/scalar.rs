//! The types that can be summed, and a state's operations over both parts of a complex one.

use core::fmt::Debug;
use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use num_complex::Complex;

use crate::error::Error;
use crate::float::{Element, Float};
use crate::state::digits::Wide;
use crate::state::{self, State};

/// The fold of [`sum`](crate::sum) and the other plain functions, and of an accumulator that
/// names none.
pub const DEFAULT_FOLD: usize = 3;

/// A type that can be summed: `f32`, `f64`, or a [`Complex`] of either. It is sealed.
#[expect(private_bounds)]
pub trait Scalar:
    Element<Part = <Self as Scalar>::Real>
    + MadeOf<<Self as Scalar>::Real>
    + Pod
    + Debug
    + Default
    + PartialEq
    + Send
    + Sync
    + 'static
{
    /// The type of its parts, and of its norm.
    type Real: Real;

    /// The largest fold: 52 for `f64` and 21 for `f32`. The smallest is 2.
    const MAX_FOLD: usize;
}

/// `f32` or `f64`. It is sealed.
#[expect(private_bounds)]
pub trait Real:
    Scalar<Real = Self>
    + Float
    + Wide
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
}

/// Says again what `Scalar<Real = R>` says, in the form that lets the compiler infer from `R`
/// the type of a literal such as `[3.0, 4.0]`.
pub(crate) trait MadeOf<R> {}

impl<R: Float> MadeOf<R> for R {}
impl<R: Float> MadeOf<R> for Complex<R> {}

macro_rules! impl_scalar {
    ($($scalar:ty => $real:ty),+) => {$(
        impl Scalar for $scalar {
            type Real = $real;
            const MAX_FOLD: usize = <$real>::LAST_BIN + 1;
        }
    )+};
}

impl_scalar!(f32 => f32, f64 => f64, Complex<f32> => f32, Complex<f64> => f64);
impl Real for f32 {}
impl Real for f64 {}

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
pub(crate) fn map_parts<T: Scalar>(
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
    let bound = |part| state::value::error_bound(fold, n, max_abs, value.part(part));
    if T::PARTS == 1 {
        return bound(0);
    }
    state::value::round_up(libm::hypot(bound(0).widen(), bound(1).widen()))
}
