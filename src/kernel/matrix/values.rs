//! The values of all the lanes of tiles at once.

use super::vectors::{MAX_WIDTH, VECTORS};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};
use crate::state::{bins, value};

/// Writes the value of each lane, or NaN if it is exceptional or near the top bin, and says
/// whether none was.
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
        let mut ordinary = true;
        for (t, values) in self.values.chunks_exact_mut(width).enumerate() {
            let tile = &self.tiles[t * 2 * fold * width..][..2 * fold * width];
            let mut totals = [0.0; MAX_WIDTH];
            let totals = &mut totals[..width];
            let mut above = &tile[..width];
            for lane in 0..width {
                totals[lane] = value::of_carry(above[lane], tile[fold * width..][..width][lane]);
            }
            for level in 1..fold {
                let primaries = &tile[level * width..][..width];
                let carries = &tile[(fold + level) * width..][..width];
                for lane in 0..width {
                    totals[lane] += value::of_carry(primaries[lane], carries[lane]);
                    totals[lane] += value::of_primary(above[lane]);
                }
                above = primaries;
            }
            for lane in 0..width {
                totals[lane] += value::of_primary(above[lane]);
            }
            for lane in 0..width {
                values[lane] = R::narrow(totals[lane]);
            }
            if !(0..VECTORS).all(
                #[inline(always)]
                |v| V::load(&tile[v * V::LEN..]).all_below(V::splat(too_high)),
            ) {
                ordinary = false;
                mark(values, tile, too_high);
            }
        }
        ordinary
    }
}

#[cold]
#[inline(never)]
fn mark<R: Float>(values: &mut [R], tops: &[R], too_high: R) {
    for (value, &top) in values.iter_mut().zip(tops) {
        *value = if top < too_high { *value } else { R::nan() };
    }
}
