//! Adding terms to a state: update, deposit and renormalise.

use core::ops::DerefMut;

use super::{State, bins, steps};
use crate::float::Float;

impl<R: Float, W: DerefMut<Target = [R]>> State<W> {
    /// Adds one term, and leaves the state canonical.
    #[inline(always)]
    pub(crate) fn add(&mut self, x: R) {
        self.update(x);
        self.deposit(x);
        self.renorm();
    }

    /// Lowers the index as far as terms of magnitude up to `max_abs` need.
    #[inline(always)]
    pub(crate) fn update(&mut self, max_abs: R) {
        if !self.is_exceptional() {
            self.lower_index(bins::index_of_term(max_abs));
        }
    }

    /// Shifts the levels down until level 0 is in bin `index`, unless it is as high already.
    #[inline(always)]
    pub(super) fn lower_index(&mut self, index: usize) {
        if self.is_empty() {
            return self.start_levels(self.fold, index);
        }
        let shift = self.index().saturating_sub(index).min(self.fold);
        if shift > 0 {
            for level in (shift..self.fold).rev() {
                *self.primary_mut(level) = self.primary(level - shift);
                *self.carry_mut(level) = self.carry(level - shift);
            }
            self.start_levels(shift, index);
        }
    }

    /// Sets the first `count` levels to hold nothing, from bin `index` on.
    #[inline(always)]
    pub(crate) fn start_levels(&mut self, count: usize, index: usize) {
        for level in 0..count {
            *self.primary_mut(level) = bins::offset(index + level);
            *self.carry_mut(level) = R::ZERO;
        }
    }

    /// Adds the slices of `x` to the primaries. The state must have been updated for it.
    #[inline(always)]
    pub(crate) fn deposit(&mut self, x: R) {
        if bins::fits_below_top(x, self.primary(0)) {
            self.deposit_from(0, x);
        } else if !x.finite() || self.is_exceptional() {
            self.add_exceptional(x);
        } else {
            let scales = steps::scales(self.index());
            let rest = steps::deposit_scaled(self.primary_mut(0), x, scales);
            self.deposit_from(1, rest);
        }
    }

    #[inline(always)]
    fn deposit_from(&mut self, first: usize, mut x: R) {
        for level in first..self.fold {
            x = steps::deposit(self.primary_mut(level), x, R::ONE);
        }
    }

    /// Adds `x` when it or the state is Inf or NaN. Finite terms no longer count.
    #[inline(always)]
    pub(crate) fn add_exceptional(&mut self, x: R) {
        self.reset((self.primary(0) + x).canonical());
    }

    /// Makes the state canonical after deposits.
    #[inline(always)]
    pub(crate) fn renorm(&mut self) {
        if self.has_levels() {
            for level in 0..self.fold {
                let carries = steps::renorm(self.primary_mut(level));
                *self.carry_mut(level) = self.carry(level) + carries;
            }
            self.check_carries();
        } else if self.is_exceptional() {
            self.add_exceptional(R::ZERO);
        }
    }

    /// Adds a count of its bin's units to a level, and renormalises that level.
    #[inline(always)]
    pub(crate) fn add_units(&mut self, level: usize, units: i64) {
        let total = self.units(level) + units;
        let low = total as u64 & (R::HALF / 2 - 1);
        let offset = steps::offset_of(self.primary(level));
        *self.primary_mut(level) = R::with_bits(offset.bits() | low);
        *self.carry_mut(level) = self.carry(level) + R::from_int(total >> (R::PRECISION - 3));
    }

    /// Turns the state into NaN if a carry has grown too large to count in ones.
    #[inline(always)]
    pub(crate) fn check_carries(&mut self) {
        let mut largest = R::ZERO;
        for level in 0..self.fold {
            let carry = self.carry(level).magnitude();
            largest = if largest > carry { largest } else { carry };
        }
        if largest >= bins::carry_limit() {
            State::part(&mut *self.words, self.fold, self.parts, self.part).overflow();
        }
    }
}

impl<R: Float> State<&mut [R]> {
    #[cold]
    #[inline(never)]
    fn overflow(mut self) {
        self.reset(R::nan());
    }
}
