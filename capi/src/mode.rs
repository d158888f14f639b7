//! How a call comes to run in the default floating-point mode.
//!
//! A C or Fortran caller may have turned on flush-to-zero, traps or another rounding. So there is one
//! rule: whatever lets a call in also sets the mode, once, with `with_default_float_env`, and the
//! code inside takes it for granted. That is `export!` for the user's calls, and `ranks::enter` for
//! those that come by way of the MPI library.
//!
//! The exceptions are under `export_in_any_mode!`. They only move bits, or they are so short that
//! reading the control register would double their time on some CPUs. A step on a state instead
//! asks [`is_harmless`] whether the mode can matter, and sets it only if so. Flush-to-zero can't affect
//! a state whose bins are all far from the subnormals, and two additions reveal the rounding.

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
/// in the caller's mode, and can neither overflow, underflow nor be invalid.
#[inline(always)]
pub(crate) fn is_harmless<T: Element>(fold: Fold<T>, primary: T, x: T) -> bool {
    (0..T::WORDS).all(|part| is_ordinary(fold.get(), primary.word(part), x.word(part)))
        && rounds_to_nearest()
}

#[inline(always)]
fn is_ordinary<R: Word>(fold: usize, primary: R, x: R) -> bool {
    !reaches_subnormals(fold, primary)
        && primary.exponent_field() < R::TOP_FIELD - R::DIGITS - R::WIDTH
        // The term must not be tiny, or what is left of it after a deposit could be subnormal. Zero
        // is fine: subtracting 1 turns it into the largest integer.
        && x.unsigned_bits().wrapping_sub(1) >= u64::from(R::DIGITS) << (R::DIGITS - 1)
}
