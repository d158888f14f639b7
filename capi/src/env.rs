//! Telling, more cheaply than by reading the control register, that its settings don't matter.
//!
//! Reading it takes as long as a whole deposit on some CPUs. But flush-to-zero can't affect a
//! state whose bins are all far from the subnormals, and two additions reveal the rounding mode.

use reproblas::raw::Fold;

use crate::element::{Element, Word};

/// Whether the last level of a state with this primary 0 lies near the subnormals.
#[inline(always)]
pub(crate) fn reaches_subnormals<R: Word>(fold: usize, primary: R) -> bool {
    primary.exponent_field() <= R::DIGITS + R::WIDTH * (fold as u32 + 1)
}

#[inline(always)]
fn rounds_to_nearest() -> bool {
    static ONE: f64 = 1.0;
    // SAFETY: this reads a static. Being volatile, it leaves the additions to run time.
    let one = unsafe { (&raw const ONE).read_volatile() };
    // Any other mode rounds both sums the same way.
    one + 0.75 * f64::EPSILON > one + 0.25 * f64::EPSILON
}

/// Whether one step on a state with this primary 0, and with the term `x`, gives the right bits
/// under the caller's settings, and can neither overflow, underflow nor be invalid.
#[inline(always)]
pub(crate) fn is_harmless<T: Element>(fold: Fold<T>, primary: T, x: T) -> bool {
    (0..T::WORDS).all(|part| is_ordinary(fold.get(), primary.word(part), x.word(part)))
        && rounds_to_nearest()
}

#[inline(always)]
fn is_ordinary<R: Word>(fold: usize, primary: R, x: R) -> bool {
    !reaches_subnormals(fold, primary)
        && primary.exponent_field() < R::TOP_FIELD - R::DIGITS - R::WIDTH
        // Zero wraps round, and passes. What a deposit leaves of a tiny term may be subnormal.
        && x.unsigned_bits().wrapping_sub(1) >= u64::from(R::DIGITS) << (R::DIGITS - 1)
}
