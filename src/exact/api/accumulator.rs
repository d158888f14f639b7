//! `Exact`: the exact state as a public type.

use alloc::vec::Vec;
use core::fmt;
use core::ops::{AddAssign, Neg};

use crate::accumulator::Stored;
use crate::accumulator::checkpoint;
use crate::accumulator::form::{Form, Kind};
use crate::accumulator::scalar::Real;
use crate::accumulator::traits::{accumulator_traits, term_traits};
use crate::error::Error;
use crate::exact::reduce::vectors::entries;
use crate::exact::total::digits;
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};

/// A sum of numbers and products that is never rounded until it is read.
///
/// It is one integer, wide enough for any product: 544 bytes for `f64` and 88 for `f32`. Its bits
/// depend only on which terms it has, not on their order or grouping. For one whole vector,
/// [`exact::sum`](crate::exact::sum) and [`exact::dot`](crate::exact::dot) are quicker.
///
/// ```
/// use reproblas::Exact;
///
/// let mut left = Exact::<f64>::ZERO;
/// left.add_sum(&[1e300, 1e-300]);
/// let mut right = Exact::ZERO;
/// right.add_dot(&[-1.0, 2.0], &[1e300, 1e-300]);
///
/// assert_eq!(left.value(), 1e300);
/// assert_eq!((left + right).value(), 3.0 * 1e-300);
/// ```
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Exact<R: Real> {
    words: R::Words,
}

impl<R: Real> Exact<R> {
    /// The sum of no terms.
    pub const ZERO: Self = Self { words: R::EMPTY };

    /// How many terms it is sure to hold, even if each is the largest product.
    ///
    /// Far past it, the state turns into NaN rather than lose terms.
    pub const CAPACITY: u64 = u64::MAX;

    /// The sum, rounded once, ties to even. [`exact`](crate::exact) tells of zeros, Inf and NaN.
    #[inline]
    #[must_use]
    pub fn value(&self) -> R {
        (entries().value)(self.as_words())
    }

    /// The same as [`value`](Self::value), for code that was written for [`Binned`](crate::Binned).
    #[inline]
    #[must_use]
    pub fn value_nearest(&self) -> R {
        self.value()
    }

    /// Adds the elements of `x`.
    #[inline]
    pub fn add_sum(&mut self, x: &(impl AsVector<Elem = R> + ?Sized)) {
        self.add_all(Reduction::unary(Operation::Sum, x.as_vector()), false);
    }

    /// Adds the magnitudes of the elements of `x`.
    #[inline]
    pub fn add_asum(&mut self, x: &(impl AsVector<Elem = R> + ?Sized)) {
        self.add_all(Reduction::unary(Operation::Asum, x.as_vector()), false);
    }

    /// Adds the exact products xᵢ·yᵢ.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[inline]
    #[track_caller]
    pub fn add_dot(
        &mut self,
        x: &(impl AsVector<Elem = R> + ?Sized),
        y: &(impl AsVector<Elem = R> + ?Sized),
    ) {
        self.add_all(
            Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
            false,
        );
    }

    /// Adds every element of an array or view, whatever its dimension and layout.
    #[cfg(feature = "ndarray-0_17")]
    pub fn add_sum_nd<D: ndarray::Dimension>(&mut self, x: &ndarray::ArrayRef<R, D>) {
        self.add_all(
            Reduction::unary(Operation::Sum, &crate::AsNdView::as_nd_view(x)),
            false,
        );
    }

    #[inline(always)]
    fn add_all(&mut self, reduction: Reduction<'_>, parallel: bool) {
        (entries::<R>().add)(self.words_mut(), &reduction, parallel);
    }

    /// The state: a status word, then the total's signed digits in base 2^64, lowest first.
    #[inline(always)]
    #[must_use]
    pub fn as_words(&self) -> &[i64] {
        self.words.as_ref()
    }

    /// The accumulator with these words, from [`as_words`](Self::as_words).
    ///
    /// # Errors
    ///
    /// If there are not as many words as the state has, or they are no valid state.
    pub fn from_words(words: &[i64]) -> Result<Self, Error> {
        checkpoint::from_words(words)
    }

    /// A checkpoint that every later release can read, on any machine.
    ///
    /// ```
    /// use reproblas::Exact;
    ///
    /// let saved = (Exact::<f64>::from(1e100) + 0.1).to_bytes();
    /// assert_eq!((Exact::<f64>::from_bytes(&saved)? - 1e100).value(), 0.1);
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
    /// If the bytes are too short or long, are of another kind, type or format version, or hold
    /// no valid state. The error says which.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        checkpoint::from_bytes(bytes)
    }
}

#[cfg(feature = "rayon")]
impl<R: Real> Exact<R> {
    /// [`add_sum`](Self::add_sum) on rayon's threads, with the same bits.
    pub fn par_add_sum(&mut self, x: &(impl AsVector<Elem = R> + ?Sized)) {
        self.add_all(Reduction::unary(Operation::Sum, x.as_vector()), true);
    }

    /// [`add_asum`](Self::add_asum) on rayon's threads, with the same bits.
    pub fn par_add_asum(&mut self, x: &(impl AsVector<Elem = R> + ?Sized)) {
        self.add_all(Reduction::unary(Operation::Asum, x.as_vector()), true);
    }

    /// [`add_dot`](Self::add_dot) on rayon's threads, with the same bits.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[track_caller]
    pub fn par_add_dot(
        &mut self,
        x: &(impl AsVector<Elem = R> + ?Sized),
        y: &(impl AsVector<Elem = R> + ?Sized),
    ) {
        self.add_all(
            Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
            true,
        );
    }
}

impl<R: Real> Stored for Exact<R> {
    type Word = i64;
    const FORM: Form = Form::of(Kind::Exact, R::TYPE, 0);

    #[inline(always)]
    fn words(&self) -> &[i64] {
        self.as_words()
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [i64] {
        self.words.as_mut()
    }

    fn validate(&mut self) -> Result<(), Error> {
        digits::check(self.as_words())
    }
}

impl<R: Real> AddAssign<R> for Exact<R> {
    #[inline]
    fn add_assign(&mut self, x: R) {
        digits::add::<R>(self.words_mut(), x.widen());
    }
}

impl<R: Real> AddAssign<&Self> for Exact<R> {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        digits::merge(self.words_mut(), other.as_words());
    }
}

impl<R: Real> Neg for Exact<R> {
    type Output = Self;

    #[inline]
    fn neg(mut self) -> Self {
        digits::negate(self.words_mut());
        self
    }
}

impl<R: Real> fmt::Debug for Exact<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exact")
            .field("value", &self.value())
            .field("words", &self.as_words())
            .finish()
    }
}

accumulator_traits!([R: Real] Exact<R>);
term_traits!([R: Real] Exact<R>, R);
