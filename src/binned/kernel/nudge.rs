//! The deposit steps in three operations each instead of four, for lanes with an FMA.
//!
//! A deposit must round ties away from zero. `steps::deposit` gets that by setting the term's last
//! bit. Here the FMA *nudges* the term instead: it multiplies it by 1 + 2^(1−p), without rounding,
//! in the same instruction that adds it. `spec/arithmetic.md` proves that the slices are the same,
//! unless the term has all the bits of `near_tie_mask` set.

use crate::float::Float;
use crate::simd::Lanes;

/// A term with all these bits set may be so close below a tie that the nudge would cross it.
#[inline(always)]
fn near_tie_mask<R: Float>() -> u64 {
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

/// The bits of a term that one maximum of 16-bit pieces looks at. The top piece finds the
/// magnitude. The bottom one reaches `near_tie_mask` only if some term has all those bits. The
/// others are zero.
#[inline(always)]
pub(super) fn watched<V: Lanes>(term: V) -> V {
    let top = (V::Lane::SIGN - 1) & (u64::MAX << (V::Lane::BITS - 16));
    term.and(V::splat_bits(top | near_tie_mask::<V::Lane>()))
}

/// Whether the nudge is right for all the terms whose [`watched`] bits have this maximum.
#[inline(always)]
pub(super) fn is_clear<V: Lanes>(most: V) -> bool {
    most.all_i16_differ(V::splat_bits(!0xffff | near_tie_mask::<V::Lane>()))
}

/// The only fold at which products [deposit first and test afterwards](deposit_watched).
pub(super) const WATCHED_FOLD: usize = 3;

/// The most terms for one such test, which then fails one time in thirty-two.
pub(super) const MAX_WATCHED: usize = 256;

/// Whether products do so with these lanes. It is tuned for AVX2, and in `f32` near ties are too
/// common.
pub(super) const fn suits_watching<V: Lanes>() -> bool {
    V::FUSED && V::FAST_I16 && !V::MANY_REGISTERS && V::Lane::BITS == 64
}

/// Deposits a vector of terms into each of two sets of primaries, which are right only if `most`
/// [is clear](is_clear) in the end.
#[inline(always)]
pub(super) fn deposit_watched<V: Lanes>(
    levels: &mut [[V; 2]; WATCHED_FOLD],
    most: &mut [V; 2],
    terms: [V; 2],
) {
    for set in 0..2 {
        let mut rest = terms[set];
        most[set] = most[set].max_i16(watched(rest));
        for level in &mut *levels {
            rest = deposit(&mut level[set], rest);
        }
    }
}
