//! The types that can be summed.

use core::fmt::Debug;
use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use num_complex::Complex;

use super::form::Wide;
use crate::float::{Element, Float};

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
