//! The floating-point steps on one level, written once for single floats and for lanes.

use super::bins;
use crate::float::{Arithmetic, Float};

/// Adds the slice of `x` to `primary`, and returns what is left for the next level.
///
/// Setting the last bit of `x` breaks ties away from zero, whatever the primary holds.
#[inline(always)]
pub(crate) fn deposit<W: Arithmetic>(primary: &mut W, x: W, one: W) -> W {
    let old = *primary;
    *primary = old.plus(x.or(W::splat_bits(1)));
    // One step in three goes to the multiply pipes. This one never sees a subnormal, which would
    // stall some multipliers.
    x.plus(old.minus_fused(*primary, one))
}

/// The two factors that [`deposit_scaled`] takes for a level in `bin`.
#[inline(always)]
pub(crate) fn scales<R: Float>(bin: usize) -> [R; 2] {
    let shift = if bin == 0 { bins::top_shift::<R>() } else { 0 };
    [R::pow2(-shift), R::pow2(shift - 1)]
}

/// [`deposit`] for a level that may be in bin 0, whose primary is stored scaled down.
#[inline(always)]
pub(crate) fn deposit_scaled<W: Arithmetic>(primary: &mut W, x: W, [down, half_up]: [W; 2]) -> W {
    let old = *primary;
    *primary = old.plus(x.times(down).or(W::splat_bits(1)));
    // The whole slice may be 2^emax, so it is taken off in two halves.
    let half = old.minus(*primary).times(half_up);
    x.plus(half).plus(half)
}

/// The offset of the bin that `primary` is in.
#[inline(always)]
pub(crate) fn offset_of<W: Arithmetic>(primary: W) -> W {
    let binade = primary.and(W::splat_bits(W::Lane::EXPONENT));
    binade.or(W::splat_bits(W::Lane::HALF))
}

/// The top two bits of a primary's fraction. They count carries, and read 2 at the offset.
#[inline(always)]
pub(crate) fn carry_bits<R: Float>() -> u64 {
    R::HALF | R::HALF >> 1
}

/// Moves the whole carries out of `primary`, and returns how many: −2, −1, +0 or 1.
#[inline(always)]
pub(crate) fn renorm<W: Arithmetic>(primary: &mut W) -> W {
    let carries = carry_bits::<W::Lane>();
    let four_to_seven = primary
        .and(W::splat_bits(carries))
        .or(W::splat(W::Lane::from_int(4)));
    *primary = primary
        .and(W::splat_bits(!carries))
        .or(W::splat_bits(W::Lane::HALF));
    four_to_seven.minus(W::splat(W::Lane::from_int(6)))
}
