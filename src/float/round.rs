//! Rounding a wide integer to a float, once.

use super::Float;

/// The float nearest to ±`magnitude`·2^`exponent`, ties to even, or Inf past the range.
///
/// A caller with more bits than fit sets the last bit if any of the rest is set, having kept at
/// least two beyond the precision.
pub(crate) fn round_scaled<R: Float>(negative: bool, magnitude: u128, exponent: i32) -> R {
    let sign = if negative { R::SIGN } else { 0 };
    let top = exponent + (u128::BITS - magnitude.leading_zeros()) as i32;
    if magnitude == 0 || top < R::LEAST {
        return R::with_bits(sign);
    }
    if top > R::EMAX {
        return R::with_bits(sign | R::EXPONENT);
    }
    let last = (top - R::PRECISION as i32).max(R::LEAST);
    let significand = if last <= exponent {
        (magnitude << (exponent - last)) as u64
    } else {
        let below_half = (last - exponent - 1) as u32;
        let halves = (magnitude >> below_half) as u64;
        let sticky = magnitude.trailing_zeros() < below_half;
        let up = halves & 1 == 1 && (sticky || halves & 2 == 2);
        halves / 2 + u64::from(up)
    };
    // The hidden bit, and any carry out of the rounding, add into the exponent field.
    R::with_bits(sign | ((((last - R::LEAST) as u64) << (R::PRECISION - 1)) + significand))
}
