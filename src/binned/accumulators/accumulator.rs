//! `Binned`: its state, single terms, merges and results.

use alloc::vec::Vec;
use core::fmt;
use core::ops::{AddAssign, Neg};

use crate::accumulator::Stored;
use crate::accumulator::checkpoint;
use crate::accumulator::form::{Form, Kind};
use crate::accumulator::scalar::Scalar;
use crate::accumulator::traits::{self, accumulator_traits, term_traits};
use crate::binned::kernel;
use crate::binned::state::parts;
use crate::error::Error;
use crate::float::Float;

/// A sum whose bits depend only on which terms it has, not on their order or grouping.
///
/// The exponent range is cut into fixed bins of 40 bits (13 for `f32`). The accumulator keeps
/// the `K` bins from that of the largest term downwards, and adds each term's slices in them
/// exactly. What lies below them is rounded off each term by itself, so it can't depend on the
/// order either. `K`, the *fold*, trades speed for accuracy: see [`error_bound`].
///
/// ```
/// use reproblas::Binned;
///
/// let x = [1e16, 1.0, -1e16, 1.0];
/// let mut left = Binned::<f64>::ZERO;
/// left.add_sum(&x[..3]);
/// let right = Binned::from(x[3]);
///
/// assert_eq!(left + right, x.iter().rev().sum());
/// assert_eq!((left + right).value(), 2.0);
/// ```
///
/// Merge accumulators, not their values: each [`value`] is rounded, and so depends on the split.
///
/// A fold outside 2 to [`Scalar::MAX_FOLD`] fails to build:
///
/// ```compile_fail,E0080
/// let total = reproblas::Binned::<f64, 53>::ZERO;
/// ```
/// ```compile_fail,E0080
/// let total: reproblas::Binned<f32, 1> = [1.0f32].iter().sum();
/// ```
///
/// [`error_bound`]: Self::error_bound
/// [`value`]: Self::value
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Binned<T, const K: usize = 3> {
    /// The primaries, then the carries.
    levels: [[T; K]; 2],
}

impl<T: Scalar, const K: usize> Binned<T, K> {
    /// The sum of no terms.
    pub const ZERO: Self = {
        assert!(
            2 <= K && K <= T::MAX_FOLD,
            "the fold must be from 2 to 52 for f64, and from 2 to 21 for f32"
        );
        Self {
            levels: [[T::ORIGIN; K]; 2],
        }
    };

    /// How many terms each part is sure to hold: about 2^63 for `f64` and 2^32 for `f32`.
    ///
    /// Some way past it, the state turns into NaN rather than lose terms.
    pub const CAPACITY: u64 = T::Real::ENDURANCE as u64 * T::Real::FRACTION;

    /// The sum, with the bits that C ReproBLAS gives.
    ///
    /// It may be a few units in the last place from [`value_nearest`](Self::value_nearest). A zero
    /// is +0. With Inf or NaN among the terms it is the sum of those terms alone.
    #[inline]
    #[must_use]
    pub fn value(&self) -> T {
        parts::value(self.as_words(), K)
    }

    /// The exact total of what the accumulator kept, rounded once, ties to even.
    ///
    /// ```
    /// let total: reproblas::Binned<f64> = [2f64.powi(53), 1.0, 2f64.powi(-30)].iter().sum();
    /// assert_eq!(total.value(), 9007199254740992.0);
    /// assert_eq!(total.value_nearest(), 9007199254740994.0);
    /// ```
    #[must_use]
    pub fn value_nearest(&self) -> T {
        parts::value_nearest(self.as_words(), K)
    }

    /// A bound on the distance from [`value`](Self::value) to the true sum of the terms, given
    /// that there were at most `n`, none larger than `max_abs`. Inf if the value is not finite.
    ///
    /// For `f64` it is about n·2^(40(1−K))·`max_abs` + 7·2^−53·|value|; `f32` has 13 and 24 in
    /// place of 40 and 53. The terms of a dot product are its rounded products. For a complex
    /// sum, `n` counts the terms in each part, which is two for each element of a dot product.
    ///
    /// ```
    /// let total: reproblas::Binned<f64> = [1e36, 1.0, -1e36].iter().sum();
    /// assert_eq!(total.value(), 0.0);
    /// assert!(total.error_bound(3, 1e36) >= 1.0);
    /// ```
    #[must_use]
    pub fn error_bound(&self, n: u64, max_abs: T::Real) -> T::Real {
        parts::error_bound(K, n, max_abs, self.value())
    }

    /// The state, laid out as in C ReproBLAS: `K` primaries, then `K` carries, each a real and
    /// an imaginary word if `T` is complex.
    #[inline(always)]
    #[must_use]
    pub fn as_words(&self) -> &[T::Real] {
        T::flatten(self.levels.as_flattened())
    }

    /// The accumulator with these words, from [`as_words`](Self::as_words) or from C ReproBLAS.
    /// States that C leaves unnormalised, or Inf or NaN, are made canonical.
    ///
    /// # Errors
    ///
    /// If there are not as many words as the state has, or they are no valid state.
    pub fn from_words(words: &[T::Real]) -> Result<Self, Error> {
        checkpoint::from_words(words)
    }

    /// A checkpoint that every later release can read, on any machine.
    ///
    /// ```
    /// use reproblas::Binned;
    ///
    /// let saved = Binned::<f64>::from(0.1).to_bytes();
    /// let resumed = Binned::<f64>::from_bytes(&saved)? + 0.2;
    /// assert_eq!(resumed, [0.1, 0.2].iter().sum());
    /// assert!(Binned::<f32>::from_bytes(&saved).is_err());
    /// # Ok::<(), reproblas::Error>(())
    /// ```
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        checkpoint::to_bytes(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// If the bytes are too short or long, are of another kind, type, fold or format version, or
    /// hold no valid state. The error says which.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        checkpoint::from_bytes(bytes)
    }
}

impl<T: Scalar, const K: usize> Stored for Binned<T, K> {
    type Word = T::Real;
    const FORM: Form = {
        let _legal_fold = Self::ZERO;
        Form::of(Kind::Binned, T::TYPE, K)
    };

    #[inline(always)]
    fn words(&self) -> &[T::Real] {
        self.as_words()
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [T::Real] {
        T::flatten_mut(self.levels.as_flattened_mut())
    }

    fn validate(&mut self) -> Result<(), Error> {
        parts::validate::<T>(self.words_mut(), K)
    }
}

impl<T: Scalar, const K: usize> AddAssign<T> for Binned<T, K> {
    #[inline(always)]
    fn add_assign(&mut self, x: T) {
        kernel::add(self.words_mut(), K, x);
    }
}

impl<T: Scalar, const K: usize> AddAssign<&Self> for Binned<T, K> {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        kernel::merge::<T, K>(self.words_mut(), other.as_words());
    }
}

impl<T: Scalar, const K: usize> Neg for Binned<T, K> {
    type Output = Self;

    #[inline]
    fn neg(mut self) -> Self {
        parts::negate::<T>(self.words_mut(), K);
        self
    }
}

impl<T: Scalar, const K: usize> fmt::Debug for Binned<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binned")
            .field("value", &self.value())
            .field("primaries", &self.levels[0])
            .field("carries", &self.levels[1])
            .finish()
    }
}

/// Adds an iterator's terms, without a call if it promises only a few.
#[inline(always)]
fn extend<T: Scalar, const K: usize>(
    total: &mut Binned<T, K>,
    mut terms: impl Iterator<Item = T>,
    add_sum: impl Fn(&mut Binned<T, K>, &[T]),
) {
    if terms.size_hint().1.is_some_and(|most| most <= kernel::FEW) {
        match kernel::add_few::<T, K>(total.words_mut(), &mut terms) {
            Some(left) => *total += left,
            None => return,
        }
    }
    traits::extend(total, terms, add_sum);
}

accumulator_traits!([T: Scalar, const K: usize] Binned<T, K>);
term_traits!([T: Scalar, const K: usize] Binned<T, K>, T, extend);
