//! A run-time fold that has been checked.

use core::marker::PhantomData;

use crate::error::Error;
use crate::float::Float;
use crate::scalar::{DEFAULT_FOLD, Scalar, check_fold};

/// A legal fold for states of `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold<T> {
    fold: usize,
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
            fold,
            element: PhantomData,
        })
    }

    /// The number of levels.
    #[inline]
    #[must_use]
    pub fn get(self) -> usize {
        self.fold
    }

    /// The number of words in a state. A sum of squares has one more.
    #[inline]
    #[must_use]
    pub fn words(self) -> usize {
        2 * T::PARTS * self.fold
    }

    /// Panics unless `len` words make a state, after `lead` words for a scale.
    #[inline(always)]
    #[track_caller]
    pub(super) fn check(self, lead: usize, len: usize) {
        if len != lead + self.words() {
            wrong_length(self.fold, lead + self.words(), len);
        }
    }

    /// Checks the length, and runs `step` where the compiler knows it for the default fold.
    #[inline(always)]
    #[track_caller]
    pub(super) fn unrolled<O>(
        self,
        lead: usize,
        len: usize,
        mut step: impl FnMut(usize) -> O,
    ) -> O {
        self.check(lead, len);
        if self.fold == DEFAULT_FOLD {
            step(lead + 2 * T::PARTS * DEFAULT_FOLD)
        } else {
            step(len)
        }
    }
}

#[cold]
#[track_caller]
fn wrong_length(fold: usize, expected: usize, found: usize) -> ! {
    panic!("a state of fold {fold} has {expected} words, but the slice has {found}")
}
