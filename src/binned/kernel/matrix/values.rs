//! The values of all the lanes of tiles at once.

use super::extremes::top_binade;
use super::indices::binades;
use super::vectors::{MAX_WIDTH, VECTORS, all_below, load};
use crate::binned::state::{bins, value};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// A lane near the top bin is summed this many binades lower, where nothing overflows.
const SHIFT: i32 = 80;
/// Up to this fold, its last level doesn't underflow there.
const MAX_SHIFTED_FOLD: usize = 40;

/// Writes the value of each lane, or NaN if the scalar code must find it, and says whether it
/// wrote every value.
pub(super) struct Values<'a, R> {
    pub(super) fold: usize,
    pub(super) tiles: &'a [R],
    pub(super) values: &'a mut [R],
}

impl<R: Float> Kernel<R> for Values<'_, R> {
    type Output = bool;

    /// The sums are in `f64` for both types, so these are plain loops, which the compiler widens.
    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        let (fold, width) = (self.fold, VECTORS * V::LEN);
        let too_high = R::with_bits(bins::offset::<R>(value::NEAR_TOP - 1).bits() & R::EXPONENT);
        let mut complete = true;
        for (t, values) in self.values.chunks_exact_mut(width).enumerate() {
            let tile = &self.tiles[t * 2 * fold * width..][..2 * fold * width];
            let tops = &tile[..width];
            if all_below(binades(load(tops)), [V::splat(too_high); VECTORS]) {
                let totals = totals::<R, V>(tile, fold, [&[1.0; MAX_WIDTH]; 2]);
                for lane in 0..width {
                    values[lane] = R::narrow(totals[lane]);
                }
            } else if fold > MAX_SHIFTED_FOLD {
                values.fill(R::nan());
                complete = false;
            } else {
                let [mut first, mut down, mut up] = [[1.0; MAX_WIDTH]; 3];
                let stored_lower = f64::pow2(bins::top_shift::<R>() - SHIFT);
                for lane in 0..width {
                    let is_low = tops[lane] < too_high;
                    down[lane] = if is_low { 1.0 } else { f64::pow2(-SHIFT) };
                    up[lane] = if is_low { 1.0 } else { f64::pow2(SHIFT) };
                    first[lane] = if tops[lane] < top_binade() {
                        down[lane]
                    } else {
                        stored_lower
                    };
                }
                let totals = totals::<R, V>(tile, fold, [&first, &down]);
                for lane in 0..width {
                    let (top, value) = (tops[lane], R::narrow(totals[lane] * up[lane]));
                    values[lane] = if top.finite() { value } else { top.canonical() };
                }
            }
        }
        complete
    }
}

/// Adds each lane's words as `State::value` does, with level 0 times `first` and the others times
/// `rest`.
#[inline(always)]
fn totals<R: Float, V: Lanes<Lane = R>>(
    tile: &[R],
    fold: usize,
    [first, rest]: [&[f64; MAX_WIDTH]; 2],
) -> [f64; MAX_WIDTH] {
    let width = VECTORS * V::LEN;
    // The factor comes before the count, whose product with the binade could overflow.
    let of_carry =
        |primary, carry: R, factor| value::of_carry(primary, R::ONE) * factor * carry.widen();
    let (mut totals, mut waiting) = ([0.0; MAX_WIDTH], [0.0; MAX_WIDTH]);
    let (primaries, carries) = (&tile[..width], &tile[fold * width..][..width]);
    for lane in 0..width {
        totals[lane] = of_carry(primaries[lane], carries[lane], first[lane]);
        waiting[lane] = value::of_primary(primaries[lane]) * first[lane];
    }
    for level in 1..fold {
        let primaries = &tile[level * width..][..width];
        let carries = &tile[(fold + level) * width..][..width];
        for lane in 0..width {
            totals[lane] += of_carry(primaries[lane], carries[lane], rest[lane]);
            totals[lane] += waiting[lane];
            waiting[lane] = value::of_primary(primaries[lane]) * rest[lane];
        }
    }
    for lane in 0..width {
        totals[lane] += waiting[lane];
    }
    totals
}
