//! Merging two states, and negating one.

use core::ops::DerefMut;

use super::{State, steps};
use crate::float::Float;

impl<R: Float, W: DerefMut<Target = [R]>> State<W> {
    /// Adds the terms of `other`, a state of the same fold.
    #[inline(always)]
    pub(crate) fn merge(&mut self, other: State<&[R]>) {
        let (ours, theirs) = (self.primary(0), other.primary(0));
        if self.has_levels() && ours.biased_exponent() == theirs.biased_exponent() {
            self.add_levels(other, 0);
        } else {
            State::part(&mut *self.words, self.fold, self.parts, self.part).merge_apart(other);
        }
    }

    /// Merges `other` as if its level 0 were in bin `index`.
    #[inline(always)]
    pub(super) fn merge_at(&mut self, other: State<&[R]>, index: usize) {
        if self.is_exceptional() || other.is_exceptional() {
            self.add_exceptional(other.primary(0));
        } else if !other.is_empty() {
            self.lower_index(index);
            self.add_levels(other, index - self.index());
        }
    }

    /// Adds each level of `other` to the one `shift` further down, and renormalises.
    #[inline(always)]
    fn add_levels(&mut self, other: State<&[R]>, shift: usize) {
        for level in 0..self.fold {
            let (units, carry) = match level.checked_sub(shift) {
                Some(theirs) => (other.units(theirs), other.carry(theirs)),
                None => (0, R::ZERO),
            };
            // The large carry comes last, so that only a sum past the limit can round.
            self.add_units(level, units);
            *self.carry_mut(level) = self.carry(level) + carry;
        }
        self.check_carries();
    }

    /// Makes this the state of the negated terms.
    #[inline(always)]
    pub(crate) fn negate(&mut self) {
        if self.is_exceptional() {
            self.reset((-self.primary(0)).canonical());
        } else if !self.is_empty() {
            for level in 0..self.fold {
                let units = self.units(level);
                *self.primary_mut(level) = steps::offset_of(self.primary(level));
                *self.carry_mut(level) = -self.carry(level);
                self.add_units(level, -units);
            }
            self.check_carries();
        }
    }
}

impl<R: Float> State<&mut [R]> {
    #[inline(never)]
    fn merge_apart(mut self, other: State<&[R]>) {
        self.merge_at(other, other.index());
    }
}
