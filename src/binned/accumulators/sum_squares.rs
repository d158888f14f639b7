//! `SumSquares`: the accumulator behind the Euclidean norm.

use alloc::vec::Vec;
use core::ops::AddAssign;
use core::{fmt, ptr, slice};

use super::Binned;
use crate::accumulator::Stored;
use crate::accumulator::checkpoint;
use crate::accumulator::form::{Form, Kind};
use crate::accumulator::scalar::{MadeOf, Real, Scalar};
use crate::accumulator::traits::accumulator_traits;
use crate::binned::state::squares;
use crate::error::Error;
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};

/// A reproducible sum of squares that neither overflows nor vanishes on the way to its norm.
///
/// It holds a power-of-two scale near the largest element, and a [`Binned`] sum of the squares
/// of x / scale. Any two merge, whatever their scales.
///
/// ```
/// use reproblas::SumSquares;
///
/// let (mut a, mut b) = (SumSquares::<f32>::ZERO, SumSquares::ZERO);
/// a.add_squares(&[3e30]);
/// b.add_square(4e30);
/// assert_eq!((a + b).norm(), 5e30);
/// ```
///
/// Above fold 24 (8 for `f32`) the lowest words may depend on how the elements were split. The
/// norm does not.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SumSquares<R, const K: usize = 3> {
    scale: R,
    squares: Binned<R, K>,
}

#[expect(private_bounds)]
impl<R: Real, const K: usize> SumSquares<R, K> {
    /// The sum of no squares.
    pub const ZERO: Self = Self {
        scale: R::ORIGIN,
        squares: Binned::ZERO,
    };

    /// Adds the square of a real number, or the squares of both parts of a complex one.
    #[inline]
    pub fn add_square<T: Scalar<Real = R> + MadeOf<R>>(&mut self, x: T) {
        for part in 0..T::PARTS {
            squares::add(self.words_mut(), K, x.part(part));
        }
    }

    /// Adds the squares of all the elements of `x`, real or complex.
    #[inline]
    pub fn add_squares<T: Scalar<Real = R> + MadeOf<R>>(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        self.state()
            .add::<T>(Reduction::unary(Operation::Squares, x.as_vector()), false);
    }

    /// [`add_squares`](Self::add_squares) on rayon's threads, with the same bits.
    #[cfg(feature = "rayon")]
    pub fn par_add_squares<T: Scalar<Real = R> + MadeOf<R>>(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        self.state()
            .add::<T>(Reduction::unary(Operation::Squares, x.as_vector()), true);
    }

    /// The square root of the sum. It is NaN if any element was, and otherwise Inf if any was.
    #[inline]
    #[must_use]
    pub fn norm(&self) -> R {
        squares::norm(self.as_words(), K)
    }

    /// The state, laid out as in C ReproBLAS: the scale, `K` primaries, then `K` carries.
    #[inline(always)]
    #[must_use]
    #[expect(unsafe_code)]
    pub fn as_words(&self) -> &[R] {
        // SAFETY: `Self` and `Binned` are `repr(C)`, and hold nothing but these words.
        unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), 1 + 2 * K) }
    }

    /// The accumulator with these words, as for [`Binned::from_words`].
    ///
    /// # Errors
    ///
    /// If there are not 1 + 2`K` words, or they are no valid state.
    pub fn from_words(words: &[R]) -> Result<Self, Error> {
        checkpoint::from_words(words)
    }

    /// A checkpoint that every later release can read, on any machine.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        checkpoint::to_bytes(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// As for [`Binned::from_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        checkpoint::from_bytes(bytes)
    }
}

impl<R: Real, const K: usize> Stored for SumSquares<R, K> {
    type Word = R;
    const FORM: Form = Form {
        kind: Kind::SumSquares,
        ..Binned::<R, K>::FORM
    };

    #[inline(always)]
    fn words(&self) -> &[R] {
        self.as_words()
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn words_mut(&mut self) -> &mut [R] {
        // SAFETY: as in `as_words`.
        unsafe { slice::from_raw_parts_mut(ptr::from_mut(self).cast(), 1 + 2 * K) }
    }

    fn validate(&mut self) -> Result<(), Error> {
        squares::validate(self.words_mut(), K)
    }
}

impl<R: Real, const K: usize> AddAssign<&Self> for SumSquares<R, K> {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        squares::merge(self.words_mut(), K, other.as_words());
    }
}

impl<R: Real, const K: usize> fmt::Debug for SumSquares<R, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SumSquares")
            .field("norm", &self.norm())
            .field("scale", &self.scale)
            .field("squares", &self.squares)
            .finish()
    }
}

accumulator_traits!([R: Real, const K: usize] SumSquares<R, K>);
