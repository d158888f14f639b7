//! The arithmetic that the products' kernels share.

use super::split::magnitude;
use crate::exact::ball::{two_product, two_sum};
use crate::float::Float;
use crate::simd::{Lanes, MAX_LANES};

/// The most `f64` in a vector.
pub(crate) const LANES: usize = MAX_LANES / 2;

/// More than underflow can take from the errors of 2^50 products.
pub(crate) const UNDERFLOW: f64 = f64::MIN_POSITIVE;

/// x·y rounded, and the error of that, which is exact unless it underflows.
#[inline(always)]
pub(crate) fn split_product<V: Lanes<Lane = f64>>(x: V, y: V) -> (V, V) {
    if !V::FUSED {
        return two_product(x, y);
    }
    let product = x.times(y);
    (product, x.times_plus(y, product.times(V::splat(-1.0))))
}

/// The worth of the lowest bit that is set in x, or at least half of that. NaN for zero.
#[inline(always)]
pub(crate) fn unit_of(x: f64) -> f64 {
    // A power of two loses a bit of its exponent, and so at least half of itself.
    let (x, cleared) = (x.abs(), x.abs().bits() & x.abs().bits().wrapping_sub(1));
    x - f64::with_bits(if x == 0.0 { u64::MAX } else { cleared })
}

/// The high, the low and the radius of a ball in each lane. The high is the plain sum.
#[derive(Clone, Copy)]
pub(crate) struct LaneBalls<V>(pub(crate) [V; 3]);

impl<V: Lanes<Lane = f64>> LaneBalls<V> {
    /// Adds x·y, and measures what is lost, so that a radius of 0 shows that nothing was.
    #[inline(always)]
    pub(crate) fn add(&mut self, x: V, y: V) {
        let product = self.add_in_range(x, y);
        if !V::splat(f64::pow2(-800)).all_below(magnitude(product)) {
            let (x, y, mut lost) = (x.to_array(), y.to_array(), [0.0; LANES]);
            for lane in 0..V::LEN {
                let is_tiny = ((x[lane] * y[lane]).abs() < f64::pow2(-800))
                    & (x[lane] != 0.0)
                    & (y[lane] != 0.0);
                lost[lane] = if is_tiny { UNDERFLOW } else { 0.0 };
            }
            self.0[2] = self.0[2].plus(V::load(&lost));
        }
    }

    /// The same for a product whose error can't underflow. Gives that product, rounded.
    #[inline(always)]
    pub(crate) fn add_in_range(&mut self, x: V, y: V) -> V {
        let ([high, low, radius], (product, error)) = (self.0, split_product(x, y));
        let (high, carry) = two_sum(high, product);
        let (carry, first) = two_sum(carry, error);
        let (low, second) = two_sum(low, carry);
        self.0 = [
            high,
            low,
            radius.plus(magnitude(first).plus(magnitude(second))),
        ];
        product
    }

    /// Adds x·y in half the time, without measuring what is lost. It sums the sizes of the lows in
    /// `lows` instead, from which [`widen_for`](Self::widen_for) must then bound the loss.
    #[inline(always)]
    pub(crate) fn add_roughly(&mut self, x: V, y: V, lows: &mut V, one: V) {
        let ([old, low, radius], (product, error)) = (self.0, split_product(x, y));
        // This is TwoSum, with some of it on the multiply pipes.
        let high = old.plus(product);
        let kept = high.minus(old);
        let carry = old
            .minus(high.minus(kept))
            .plus(product.minus_fused(kept, one));
        *lows = lows.plus_fused(magnitude(low), one);
        self.0 = [high, low.plus(carry.plus_fused(error, one)), radius];
    }

    #[inline(always)]
    pub(crate) fn widen_for(&mut self, lows: V) {
        let [_, low, radius] = &mut self.0;
        let bound = lows
            .plus(magnitude(*low))
            .times(V::splat(2.0 * f64::EPSILON));
        *radius = radius.plus(bound.plus(V::splat(UNDERFLOW)));
    }

    /// Adds the balls of some more terms. If they are `plain` sums, neither has a low.
    #[inline(always)]
    pub(crate) fn add_part(&mut self, Self([part, rest, error]): Self, plain: bool) {
        let ([old, low, radius], u) = (self.0, V::splat(f64::EPSILON / 2.0));
        let (high, carry) = two_sum(old, part);
        let (rest, radius) = (carry.plus(rest), radius.plus(error));
        let sum = low.plus(rest);
        self.0 = match plain {
            true => [high, low, magnitude(high).times_plus(u, radius)],
            false => {
                let rounded = magnitude(rest).plus(magnitude(sum));
                [high, sum, rounded.times_plus(u, radius)]
            }
        };
    }

    #[inline(always)]
    pub(crate) fn load(words: &[impl AsRef<[f64]>; 3], at: usize) -> Self {
        Self([
            V::load(&words[0].as_ref()[at..]),
            V::load(&words[1].as_ref()[at..]),
            V::load(&words[2].as_ref()[at..]),
        ])
    }

    #[inline(always)]
    pub(crate) fn store(self, words: &mut [&mut [f64]; 3], at: usize) {
        self.0[0].store(&mut words[0][at..]);
        self.0[1].store(&mut words[1][at..]);
        self.0[2].store(&mut words[2][at..]);
    }
}
