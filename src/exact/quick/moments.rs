//! The mean, the variance and its root on the lanes, from the balls of many outputs side by side.
//!
//! These are the formulas of `Statistic::finish`, for totals that are far from both ends of the
//! range, so they need no branch. They measure what each step loses, which decides the ties that
//! short windows are full of. `spec/moving.md` has the ranges and the proofs.

use core::iter::zip;

use super::lanes::{LaneBalls, split_product};
use super::split::magnitude;
use super::windows::Balls;
use crate::exact::ball::{two_product, two_sum};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// x − a·b, where that is a float.
#[inline(always)]
fn remainder<V: Lanes<Lane = f64>>(x: V, a: V, b: V) -> V {
    if V::FUSED {
        return a.times_from(b, x);
    }
    let (product, error) = two_product(a, b);
    x.minus(product).minus(error)
}

/// A quotient of radii. The dividend's exponent goes into its last bits, and so covers underflow.
#[inline(always)]
fn radius_over<V: Lanes<Lane = f64>>(radius: V, divisor: V) -> V {
    radius.over(divisor).or(radius.shift_down())
}

impl<V: Lanes<Lane = f64>> LaneBalls<V> {
    #[inline(always)]
    fn normalised(self) -> [V; 3] {
        let (high, low) = two_sum(self.0[0], self.0[1]);
        [high, low, self.0[2]]
    }

    /// The two words of a quotient, and the bounds on the dividend's error before the second
    /// division, and after it.
    #[inline(always)]
    fn divided(self, divisor: V) -> [V; 4] {
        let [high, low, radius] = self.normalised();
        let quotient = high.over(divisor);
        let (rest, lost) = two_sum(remainder(high, quotient, divisor), low);
        let (low, before) = (rest.over(divisor), radius.plus(magnitude(lost)));
        let after = before.plus(magnitude(remainder(rest, low, divisor)));
        [quotient, low, before, after]
    }

    /// The root of a number that is known not to be negative.
    #[inline(always)]
    fn root(self) -> Self {
        let [high, low, radius] = self.normalised();
        let root = high.root();
        let rest = remainder(high, root, root).plus(low);
        // This changes no root but 0.
        let divisor = root.plus(V::splat(f64::pow2(-1000)));
        let radius = magnitude(rest).times_plus(V::splat(2.0 * f64::EPSILON), radius);
        let low = rest.over(divisor.plus(divisor));
        Self([root, low, radius_over(radius, divisor)])
    }
}

/// Changes each ball in turn. Short loops let the CPU overlap the long waits of many divisions.
#[inline(always)]
fn each<V: Lanes<Lane = f64>>(
    balls: &mut Balls,
    others: &[f64],
    mut change: impl FnMut(LaneBalls<V>, V) -> LaneBalls<V>,
) {
    let [highs, lows, radii] = balls
        .words(others.len())
        .map(|x| x.chunks_exact_mut(V::LEN));
    for ((high, low), (radius, other)) in
        zip(zip(highs, lows), zip(radii, others.chunks_exact(V::LEN)))
    {
        let mut words = [high, low, radius];
        change(LaneBalls::load(&words, 0), V::load(other)).store(&mut words, 0);
    }
}

/// Divides each ball by its count, less `ddof`. The counts fill whole vectors.
pub(crate) struct Divide<'a> {
    pub(crate) balls: &'a mut Balls,
    pub(crate) counts: &'a [f64],
    pub(crate) ddof: f64,
}

impl Kernel<f64> for Divide<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        each::<V>(
            self.balls,
            self.counts,
            #[inline(always)]
            |ball, count| {
                let divisor = count.minus(V::splat(self.ddof));
                let [high, low, _, lost] = ball.divided(divisor);
                LaneBalls([high, low, radius_over(lost, divisor)])
            },
        );
    }
}

/// Divides each ball by its count, and says whether every mean rounds as its midpoint does. That is
/// so if only the last division was inexact, since it can't end on a tie by rounding.
pub(crate) struct Means<'a>(pub(crate) &'a mut Balls, pub(crate) &'a [f64]);

impl Kernel<f64> for Means<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        let mut any = V::splat(0.0);
        each::<V>(
            self.0,
            self.1,
            #[inline(always)]
            |ball, count| {
                let [high, low, before, after] = ball.divided(count);
                // The NaN of a window with no terms doesn't count.
                any = any.or(before.xor(before.and(before.unordered(before))));
                LaneBalls([high, low, after])
            },
        );
        any.is_zero()
    }
}

/// Takes the roots of as many balls as there are counts.
pub(crate) struct Root<'a>(pub(crate) &'a mut Balls, pub(crate) &'a [f64]);

impl Kernel<f64> for Root<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        each::<V>(
            self.0,
            self.1,
            #[inline(always)]
            |ball, _| ball.root(),
        );
    }
}

/// Makes each Σ|x|² into n·Σ|x|² − |Σx|².
pub(crate) struct Spread<'a> {
    pub(crate) squares: &'a mut Balls,
    /// Those of each part.
    pub(crate) sums: &'a mut [Balls],
    pub(crate) counts: &'a [f64],
}

impl Kernel<f64> for Spread<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        each::<V>(
            self.squares,
            self.counts,
            #[inline(always)]
            |squares, count| {
                let [high, low, radius] = squares.normalised();
                let (high, error) = split_product(high, count);
                let mut product = LaneBalls([high, error, radius.times(count)]);
                product.add_in_range(low, count);
                product
            },
        );
        let len = self.counts.len();
        for sums in self.sums {
            let (sums, mut spreads) = (sums.words(len), self.squares.words(len));
            for at in (0..len).step_by(V::LEN) {
                let [high, low, radius] = LaneBalls::<V>::load(&sums, at).normalised();
                let mut spread = LaneBalls::<V>::load(&spreads, at);
                spread.add_in_range(high.times(V::splat(-1.0)), high);
                spread.add_in_range(high.times(V::splat(-2.0)), low);
                let reach = magnitude(high).plus(radius);
                let lost = radius.times_plus(reach.plus(reach), low.times(low));
                spread.0[2] = spread.0[2].plus(lost);
                spread.store(&mut spreads, at);
            }
        }
    }
}

/// Writes each `scale`·x·y as two words. The scale is a power of two.
pub(crate) struct Products<'a> {
    pub(crate) factors: [&'a [f64]; 2],
    pub(crate) scale: f64,
    pub(crate) into: [&'a mut [f64]; 2],
}

impl Kernel<f64> for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let [x, y] = self.factors.map(|x| x.chunks_exact(V::LEN));
        let [highs, lows] = self.into.map(|x| x.chunks_exact_mut(V::LEN));
        for ((x, y), (high, low)) in zip(zip(x, y), zip(highs, lows)) {
            let (product, error) =
                split_product(V::load(x).times(V::splat(self.scale)), V::load(y));
            product.store(high);
            error.store(low);
        }
    }
}
