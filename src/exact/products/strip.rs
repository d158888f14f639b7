//! The balls of consecutive outputs in one column: adding products to them, and rounding them.

use alloc::vec;
use alloc::vec::Vec;
use core::hint::black_box;

use super::output::{Target, Update};
use crate::exact::ball::{Ball, two_product};
use crate::exact::statistic::Sum;
use crate::float::{Float, Format};
use crate::simd::{Kernel, Lanes, MAX_LANES, dispatch};

/// The most `f64` in a vector.
pub(super) const LANES: usize = MAX_LANES / 2;

/// More than underflow can take from the errors of any number of products.
pub(super) const UNDERFLOW: f64 = f64::MIN_POSITIVE;

/// A 1 that the compiler can't see, with which additions can run on the multiply pipes.
#[inline(always)]
pub(super) fn hidden_one<V: Lanes<Lane = f64>>() -> V {
    V::splat(if V::FUSED { black_box(1.0) } else { 1.0 })
}

/// x·y rounded, and the error of that, which is exact unless it underflows.
#[inline(always)]
pub(super) fn split_product<V: Lanes<Lane = f64>>(x: V, y: V) -> (V, V) {
    if !V::FUSED {
        return two_product(x, y);
    }
    let product = x.times(y);
    (product, x.times_plus(y, product.times(V::splat(-1.0))))
}

/// A ball in each lane. What it loses is measured, so a radius of 0 shows that it is exact, but
/// for underflow.
#[derive(Clone, Copy)]
pub(super) struct LaneBalls<V>(pub(super) [V; 3]);

impl<V: Lanes<Lane = f64>> LaneBalls<V> {
    /// Knuth's TwoSum, with half of it on the multiply pipes.
    #[inline(always)]
    fn two_sum(a: V, b: V, one: V) -> (V, V) {
        let sum = a.plus(b);
        let b_kept = sum.minus(a);
        let a_lost = a.minus_fused(sum.minus(b_kept), one);
        (sum, a_lost.plus_fused(b.minus_fused(b_kept, one), one))
    }

    /// Adds `term + error`, where the second is much the smaller.
    #[inline(always)]
    pub(super) fn add(&mut self, (term, error): (V, V), one: V) {
        let ([high, low, radius], magnitude) = (self.0, V::splat_bits(f64::SIGN - 1));
        let (high, carry) = Self::two_sum(high, term, one);
        let (carry, first) = Self::two_sum(carry, error, one);
        let (low, second) = Self::two_sum(low, carry, one);
        self.0 = [
            high,
            low,
            radius.plus(first.and(magnitude).plus(second.and(magnitude))),
        ];
    }

    #[inline(always)]
    pub(super) fn load(words: &[&mut [f64]; 3], at: usize) -> Self {
        Self([
            V::load(&words[0][at..]),
            V::load(&words[1][at..]),
            V::load(&words[2][at..]),
        ])
    }

    #[inline(always)]
    pub(super) fn store(self, words: &mut [&mut [f64]; 3], at: usize) {
        for (vector, words) in self.0.into_iter().zip(words) {
            vector.store(&mut words[at..]);
        }
    }
}

/// The balls around a run of one column of A·B, and their results.
pub(super) struct Strip {
    /// The highs, the lows, the radii, the old outputs and the results.
    words: Vec<f64>,
    len: usize,
    may_underflow: bool,
    is_decided: bool,
}

impl Strip {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            // The padding also keeps the five from sharing their cache sets.
            words: vec![0.0; 5 * (capacity.next_multiple_of(LANES) + LANES)],
            len: 0,
            may_underflow: false,
            is_decided: false,
        }
    }

    #[inline(always)]
    fn parts(&mut self) -> [&mut [f64]; 5] {
        let (stride, len) = (self.words.len() / 5, self.len.next_multiple_of(LANES));
        let mut parts = self.words.chunks_exact_mut(stride);
        core::array::from_fn(|_| &mut parts.next().expect("there are five")[..len])
    }

    /// Starts again with so many balls, whose words the caller will set.
    pub(super) fn resize(&mut self, len: usize) -> &mut Self {
        self.len = len;
        self
    }

    /// Starts again with so many balls of 0.
    pub(super) fn reset(&mut self, len: usize) {
        self.resize(len)
            .balls()
            .into_iter()
            .for_each(|words| words.fill(0.0));
    }

    /// The highs, the lows and the radii, padded to whole vectors.
    #[inline(always)]
    pub(super) fn balls(&mut self) -> [&mut [f64]; 3] {
        let [high, low, radius, ..] = self.parts();
        [high, low, radius]
    }

    /// Rounds the balls of the outputs from `at` down, and says whether all gave numbers. Unless
    /// products `may_underflow`, a radius of 0 is believed.
    pub(super) fn round(
        &mut self,
        target: &Target<'_>,
        at: [usize; 2],
        may_underflow: bool,
    ) -> bool {
        let len = self.len;
        let [high, low, radius, old, results] = self.parts().map(|words| &mut words[..len]);
        if target.update != Update::Overwrite {
            target.plane.load(at, old);
        }
        let (balls, format) = ([&*high, low, radius], target.plane.format);
        self.is_decided = dispatch(Round {
            balls,
            old,
            results,
            update: target.update,
            format,
            may_underflow,
        });
        self.may_underflow = may_underflow;
        self.is_decided
    }

    /// Writes the results of [`round`](Self::round) that are `pending` and decided, and clears
    /// their flags. Says how many flags are left.
    pub(super) fn write(
        &mut self,
        target: &Target<'_>,
        [i, j]: [usize; 2],
        pending: &mut [bool],
    ) -> usize {
        let (len, may_underflow, is_decided, mut left) =
            (self.len, self.may_underflow, self.is_decided, 0);
        let [high, low, radius, _, results] = self.parts();
        let (results, pending) = (&results[..len], &mut pending[..len]);
        if is_decided && pending.iter().fold(true, |all, &one| all & one) {
            target.plane.specialised(
                #[inline(always)]
                |plane| {
                    let target = Target { plane, ..*target };
                    (i..).zip(results).for_each(|(i, &x)| target.set([i, j], x));
                },
            );
            pending.fill(false);
            return 0;
        }
        let is_rounded = matches!(target.plane.format, Format::F64 | Format::F32);
        for (row, (&x, pending)) in results
            .iter()
            .zip(pending)
            .enumerate()
            .filter(|(_, (_, pending))| **pending)
        {
            let at = [i + row, j];
            if !x.is_nan() {
                target.set(at, x);
            } else if (is_rounded && high[row].is_finite() && target.update == Update::Overwrite)
                || !target.write_ball(
                    at,
                    widened([high[row], low[row], radius[row]], may_underflow),
                )
            {
                left += 1;
                continue;
            }
            *pending = false;
        }
        left
    }
}

/// A ball that also covers underflow.
#[inline(always)]
fn widened([high, low, radius]: [f64; 3], may_underflow: bool) -> Ball {
    let lost = if may_underflow | (radius != 0.0) {
        UNDERFLOW
    } else {
        0.0
    };
    Ball {
        high,
        low,
        radius: radius + lost,
    }
}

/// Rounds to `f64` or `f32`, with NaN for a ball that is not decided. Says whether there is none.
struct Round<'a> {
    balls: [&'a [f64]; 3],
    old: &'a [f64],
    results: &'a mut [f64],
    update: Update,
    format: Format,
    may_underflow: bool,
}

impl Round<'_> {
    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn each(self, format: Format, adds: bool) -> bool {
        let (len, sign) = (
            self.results.len(),
            if self.update == Update::Subtract {
                -1.0
            } else {
                1.0
            },
        );
        let ([high, low, radius], old) = (self.balls.map(|words| &words[..len]), &self.old[..len]);
        let mut undecided = 0;
        for i in 0..len {
            let ball = match adds {
                true => widened(
                    [sign * high[i], sign * low[i], radius[i]],
                    self.may_underflow,
                )
                .plus(Ball::exactly(old[i])),
                false => widened([high[i], low[i], radius[i]], self.may_underflow),
            };
            let result = Sum::round(ball, format).unwrap_or(f64::NAN);
            self.results[i] = result;
            undecided += u64::from(result.is_nan());
        }
        undecided == 0
    }
}

impl Kernel<f64> for Round<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        match (self.format, self.update != Update::Overwrite) {
            (Format::F64, false) => self.each(Format::F64, false),
            (Format::F64, true) => self.each(Format::F64, true),
            (Format::F32, false) => self.each(Format::F32, false),
            (Format::F32, true) => self.each(Format::F32, true),
            _ => {
                self.results.fill(f64::NAN);
                false
            }
        }
    }
}
