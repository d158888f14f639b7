//! A run-time fold that has been checked.

use core::marker::PhantomData;

use crate::accumulator::form::{Form, Kind, StateMut, check_fold};
use crate::accumulator::scalar::{DEFAULT_FOLD, Scalar};
use crate::error::Error;
use crate::float::Float;

/// A legal fold for states of `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold<T> {
    /// A byte, so that the compiler knows that no index into a state overflows.
    fold: u8,
    element: PhantomData<T>,
}

impl<T: Scalar> Fold<T> {
    /// How many deposits a state takes between renormalisations: 2048 for `f64`, 512 for `f32`.
    pub const ENDURANCE: usize = T::Real::ENDURANCE;

    /// Checks a fold.
    ///
    /// # Errors
    ///
    /// If it is not from 2 to [`Scalar::MAX_FOLD`].
    #[inline]
    pub fn new(fold: usize) -> Result<Self, Error> {
        check_fold(fold, T::MAX_FOLD)?;
        Ok(Self {
            fold: fold as u8,
            element: PhantomData,
        })
    }

    /// The number of levels.
    #[inline]
    #[must_use]
    pub fn get(self) -> usize {
        self.fold.into()
    }

    /// The number of words in a state. A sum of squares has one more.
    #[inline]
    #[must_use]
    pub fn words(self) -> usize {
        2 * T::PARTS * self.get()
    }

    /// The same fold, for the parts of `T`.
    pub(super) fn real(self) -> Fold<T::Real> {
        Fold {
            fold: self.fold,
            element: PhantomData,
        }
    }

    /// Panics unless `len` words make a state of the kind.
    #[inline(always)]
    #[track_caller]
    pub(super) fn check(self, kind: Kind, len: usize) {
        let expected = usize::from(kind == Kind::SumSquares) + self.words();
        if len != expected {
            wrong_length(self.get(), expected, len);
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn state(self, kind: Kind, words: &mut [T::Real]) -> StateMut<'_, T::Real> {
        self.check(kind, words.len());
        StateMut {
            form: Form::of(kind, T::TYPE, self.get()),
            words,
        }
    }

    /// Checks the length, and runs `step` on it and the fold. The compiler knows both at the
    /// default fold.
    #[inline(always)]
    #[track_caller]
    pub(super) fn unrolled<O>(
        self,
        kind: Kind,
        len: usize,
        mut step: impl FnMut(usize, usize) -> O,
    ) -> O {
        self.check(kind, len);
        if self.get() == DEFAULT_FOLD {
            step(
                usize::from(kind == Kind::SumSquares) + 2 * T::PARTS * DEFAULT_FOLD,
                DEFAULT_FOLD,
            )
        } else {
            step(len, self.get())
        }
    }
}

#[cold]
#[track_caller]
fn wrong_length(fold: usize, expected: usize, found: usize) -> ! {
    panic!("a state of fold {fold} has {expected} words, but the slice has {found}")
}
