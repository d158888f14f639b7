//! The deposit steps in three operations each instead of four, for lanes with an FMA.
//!
//! A deposit must round ties away from zero. `steps::deposit` gets that by setting the term's last
//! bit. Here the FMA *nudges* the term instead: it multiplies it by 1 + 2^(1−p), without rounding,
//! in the same instruction that adds it. `spec/arithmetic.md` proves that the slices are the same,
//! unless the term has all the bits of [`near_tie_mask`] set.

use crate::float::Float;
use crate::simd::Lanes;

/// A term with all these bits set may be so close below a tie that the nudge would cross it.
#[inline(always)]
pub(super) fn near_tie_mask<R: Float>() -> u64 {
    (1 << (R::PRECISION - R::BIN_WIDTH)) - 1
}

#[inline(always)]
fn factor<V: Lanes>() -> V {
    V::splat_bits(V::Lane::ONE.bits() + 1)
}

/// As `steps::deposit`.
#[inline(always)]
pub(super) fn deposit<V: Lanes>(primary: &mut V, x: V) -> V {
    let old = *primary;
    *primary = x.times_plus(factor(), old);
    x.plus(old.minus(*primary))
}

/// As `steps::deposit_scaled`. A fused product can't overflow, so the slice comes off whole.
#[inline(always)]
pub(super) fn deposit_scaled<V: Lanes>(primary: &mut V, x: V, [down, half_up]: [V; 2]) -> V {
    let old = *primary;
    *primary = x.times_plus(down.times(factor()), old);
    old.minus(*primary).times_plus(half_up.plus(half_up), x)
}
