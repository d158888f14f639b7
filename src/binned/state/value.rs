//! From a state to a float, and how far that can be from the true sum.

use core::ops::Deref;

use super::{State, bins, steps};
use crate::float::{Float, MAX_LEVELS, round_scaled};

/// Below this many bins from the top, no carry or partial sum can overflow an `f64`.
pub(crate) const NEAR_TOP: usize = 3;

/// What the carry of a level that is not near the top is worth.
#[inline(always)]
pub(crate) fn of_carry<R: Float>(primary: R, carry: R) -> f64 {
    let binade = R::with_bits(primary.bits() & R::EXPONENT);
    carry.widen() * (binade.widen() * 0.25)
}

/// What a primary that is not near the top holds above its offset.
#[inline(always)]
pub(crate) fn of_primary<R: Float>(primary: R) -> f64 {
    primary.widen() - steps::offset_of(primary).widen()
}

impl<R: Float, W: Deref<Target = [R]>> State<W> {
    /// Adds c0, c1, p0, c2, p1, … from the left, with 53 bits and no limit on the exponent.
    #[inline(always)]
    pub(crate) fn value(&self) -> R {
        if !self.has_levels() || self.index() < NEAR_TOP {
            return self.borrow().value_at_extremes();
        }
        let carry = |level| of_carry(self.primary(level), self.carry(level));
        let mut total = carry(0);
        for level in 0..self.fold {
            if level + 1 < self.fold {
                total += carry(level + 1);
            }
            total += of_primary(self.primary(level));
        }
        R::narrow(total)
    }

    #[inline(always)]
    fn borrow(&self) -> State<&[R]> {
        State::part(&*self.words, self.fold, self.parts, self.part)
    }

    /// The exact total of the levels, rounded once.
    pub(crate) fn value_nearest(&self) -> R {
        if !self.has_levels() {
            return self.primary(0).canonical();
        }
        let index = self.index();
        let last = (self.fold - 1).min(R::LAST_BIN - index);
        let mut digits = [0i128; MAX_LEVELS];
        let digits = &mut digits[..=last];
        for level in 0..self.fold {
            let carry = i128::from(self.carry(level).widen() as i64) << (R::PRECISION - 3);
            digits[level.min(last)] += carry + i128::from(self.units(level));
        }
        propagate::<R>(digits);
        let negative = digits[0] < 0;
        if negative {
            digits.iter_mut().for_each(|digit| *digit = -*digit);
            propagate::<R>(digits);
        }
        let (mut magnitude, mut level) = (digits[0] as u128, 0);
        while level < last && magnitude < 1 << 64 {
            level += 1;
            magnitude = magnitude << R::BIN_WIDTH | digits[level] as u128;
        }
        let sticky = digits[level + 1..].iter().any(|&digit| digit != 0);
        let exponent = bins::unit_exponent::<R>(index + level);
        round_scaled(negative, magnitude | u128::from(sticky), exponent)
    }
}

/// Brings every digit but the first into 0..2^W, so that the first has the sign of the whole.
fn propagate<R: Float>(digits: &mut [i128]) {
    for level in (1..digits.len()).rev() {
        digits[level - 1] += digits[level] >> R::BIN_WIDTH;
        digits[level] &= (1 << R::BIN_WIDTH) - 1;
    }
}

impl<R: Float> State<&[R]> {
    /// [`value`](Self::value) of a state that is empty, exceptional, or near the top bin.
    #[cold]
    #[inline(never)]
    fn value_at_extremes(self) -> R {
        if !self.has_levels() {
            return self.primary(0).canonical();
        }
        let unit = |level| bins::unit_exponent::<R>(self.index() + level);
        let carry = |level, shift: i32| {
            let exponent = unit(level) + R::PRECISION as i32 - 3;
            libm::scalbn(self.carry(level).widen(), exponent - shift)
        };
        // The total is kept 2^shift too small while it could overflow. If the top levels cancel,
        // it goes back to true size, as the shift would lose the lowest levels. If they don't,
        // those levels are too small to change it.
        let mut shift = 80;
        let mut total = carry(0, shift);
        for level in 0..self.fold {
            if level == NEAR_TOP && total.abs() < f64::pow2(1000 - shift) {
                (total, shift) = (total * f64::pow2(shift), 0);
            }
            if level + 1 < self.fold {
                total += carry(level + 1, shift);
            }
            total += libm::scalbn(self.units(level) as f64, unit(level) - shift);
        }
        R::narrow(total * f64::pow2(shift))
    }
}

/// A bound on the error of `value`, the result of `n` terms no larger than `max_abs`.
///
/// This is equation 5.30 of the report, with every rounding in it made upwards.
pub(crate) fn error_bound<R: Float>(fold: usize, n: u64, max_abs: R, value: R) -> R {
    if !max_abs.finite() || !value.finite() {
        return R::with_bits(R::EXPONENT);
    }
    let relative = libm::scalbn(
        max_abs.widen().abs(),
        R::BIN_WIDTH as i32 * (1 - fold as i32),
    );
    let dropped = (relative.next_up()).max(f64::pow2(bins::unit_exponent::<R>(R::LAST_BIN) - 1));
    let eps = f64::pow2(-(R::PRECISION as i32));
    let conversion = 7.0 * eps / (1.0 - 6.0 * libm::sqrt(eps) - 7.0 * eps);
    let bound = n as f64 * dropped + conversion * value.widen().abs();
    if bound == 0.0 {
        return R::ZERO;
    }
    round_up(bound)
}

/// An `R` above `x` by more than the few roundings that went into `x`.
pub(crate) fn round_up<R: Float>(x: f64) -> R {
    let rounded = R::narrow(x * (1.0 + f64::pow2(-48)));
    R::with_bits((rounded.bits() + 1).min(R::EXPONENT))
}
