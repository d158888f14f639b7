//! The binned state in plain scalar code, on word slices with a run-time fold.
//!
//! This follows `spec/arithmetic.md`, and is the reference that every fast path must match word
//! for word. Damaged words give damaged results, but never a panic.

pub(crate) mod bins;
mod check;
mod merge;
pub(crate) mod parts;
pub(crate) mod squares;
pub(crate) mod steps;
mod terms;
pub(crate) mod value;

use core::ops::{Deref, DerefMut};

use crate::float::Float;

/// One real accumulator: a whole state, or the real or imaginary part of a complex one.
#[derive(Clone, Copy)]
pub(crate) struct State<W> {
    words: W,
    fold: usize,
    parts: usize,
    part: usize,
}

impl<R: Float, W: Deref<Target = [R]>> State<W> {
    #[inline(always)]
    pub(crate) fn real(words: W, fold: usize) -> Self {
        Self::part(words, fold, 1, 0)
    }

    /// Part `part` of a state whose words interleave `parts` accumulators.
    #[inline(always)]
    pub(crate) fn part(words: W, fold: usize, parts: usize, part: usize) -> Self {
        debug_assert!(words.len() == 2 * parts * fold);
        Self {
            words,
            fold,
            parts,
            part,
        }
    }

    #[inline(always)]
    pub(crate) fn primary(&self, level: usize) -> R {
        self.words[level * self.parts + self.part]
    }

    #[inline(always)]
    pub(crate) fn carry(&self, level: usize) -> R {
        self.primary(self.fold + level)
    }

    /// Whether there are no terms yet.
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.primary(0) == R::ZERO
    }

    /// Whether the state is Inf or NaN.
    #[inline(always)]
    pub(crate) fn is_exceptional(&self) -> bool {
        !self.primary(0).finite()
    }

    /// Whether the levels mean anything: the state is neither empty nor exceptional.
    #[inline(always)]
    pub(crate) fn has_levels(&self) -> bool {
        bins::has_levels(self.primary(0))
    }

    /// The bin of level 0.
    #[inline(always)]
    pub(crate) fn index(&self) -> usize {
        bins::index_of_primary(self.primary(0))
    }

    /// What a primary holds above its offset, in its bin's units.
    #[inline(always)]
    fn units(&self, level: usize) -> i64 {
        (self.primary(level).bits() & R::FRACTION) as i64 - R::HALF as i64
    }
}

impl<R: Float, W: DerefMut<Target = [R]>> State<W> {
    #[inline(always)]
    fn primary_mut(&mut self, level: usize) -> &mut R {
        &mut self.words[level * self.parts + self.part]
    }

    #[inline(always)]
    fn carry_mut(&mut self, level: usize) -> &mut R {
        self.primary_mut(self.fold + level)
    }

    /// Sets primary 0, and every other word to +0.
    #[inline(always)]
    fn reset(&mut self, first: R) {
        for level in 0..self.fold {
            *self.primary_mut(level) = R::ZERO;
            *self.carry_mut(level) = R::ZERO;
        }
        *self.primary_mut(0) = first;
    }
}
