//! Telling a valid state from other words.

use core::ops::DerefMut;

use super::{State, bins, steps};
use crate::error::Error;
use crate::float::Float;

pub(super) fn require(holds: bool, reason: &'static str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::InvalidState { reason })
    }
}

impl<R: Float, W: DerefMut<Target = [R]>> State<W> {
    /// Checks words from outside, and makes them canonical. They may be as the C library leaves
    /// them: not renormalised, or Inf or NaN with anything in the other words.
    pub(crate) fn validate(&mut self) -> Result<(), Error> {
        if self.is_empty() {
            let zero = |level| self.primary(level) == R::ZERO && self.carry(level) == R::ZERO;
            require(
                (0..self.fold).all(zero),
                "primary 0 is zero, but another word is not",
            )?;
            self.reset(R::ZERO);
        } else if !self.is_exceptional() {
            for level in 0..self.fold {
                let (primary, carry) = (self.primary(level), self.carry(level));
                let offset = bins::offset::<R>(self.index() + level);
                require(
                    primary > R::ZERO && steps::offset_of(primary) == offset,
                    "a primary is outside its bin",
                )?;
                require(
                    carry.magnitude() < bins::carry_limit(),
                    "a carry is too large, or not a number",
                )?;
                require(
                    R::from_int(carry.widen() as i64) == carry,
                    "a carry is not a whole number",
                )?;
            }
        }
        self.renorm();
        Ok(())
    }
}
