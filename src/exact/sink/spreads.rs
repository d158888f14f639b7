//! Norms, variances and standard deviations of a strip of outputs, on the lanes.
//!
//! The kernels of `quick::moments` have no branches, and so need words that are far from both ends
//! of the range. The outputs that have such totals are *ordinary*. The others are left to
//! `Statistic::finish`.

use core::iter::zip;

use super::Strip;
use crate::exact::quick::lanes::{LANES, LaneBalls};
use crate::exact::quick::moments::{Divide, Root, Spread};
use crate::exact::quick::split::magnitude;
use crate::exact::quick::windows::Balls;
use crate::exact::request::Statistic;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch};

/// The exponents between which the kernels take the words of Σx², and those of Σx.
const RANGES: [[i32; 2]; 2] = [[-452, 880], [-200, 440]];

/// With a count and a ddof below this in size, n·(n − ddof) is a divisor that the kernels take.
const MOST_TERMS: f64 = 1_048_576.0;

/// The totals of real data without weights: Σx², and for a variance Σx.
pub(super) struct Spreads<'a> {
    strips: &'a [Strip<'a>],
    /// `None` for a norm.
    ddof: Option<f64>,
    is_root: bool,
}

impl<'a> Spreads<'a> {
    /// `None` unless the statistic is one of these, and has such totals.
    pub(super) fn new(statistic: Statistic, strips: &'a [Strip<'a>]) -> Option<Self> {
        let ddof = match (statistic, strips.len()) {
            (Statistic::Norm, 1) => None,
            (Statistic::Variance(ddof) | Statistic::Std(ddof), 2)
                if f64::from((1024.0 * ddof) as i32) == 1024.0 * ddof
                    && ddof.abs() < MOST_TERMS =>
            {
                Some(ddof)
            }
            _ => return None,
        };
        let is_root = !matches!(statistic, Statistic::Variance(_));
        Some(Self {
            strips,
            ddof,
            is_root,
        })
    }

    /// Whether [`balls`](Self::balls) says as much of an output as the scalar code could.
    #[inline(always)]
    pub(super) fn is_ordinary(&self, i: usize) -> bool {
        let strip = &self.strips[0];
        let count = *strip.counts.get(i).unwrap_or(&strip.count) as f64;
        (f64::pow2(-250)..f64::pow2(800)).contains(&strip.balls[0][i])
            && (self.ddof).is_none_or(|ddof| !divisor(count, ddof).is_nan())
    }

    /// A ball around each of `len` results. Nothing is known of some that are not ordinary.
    pub(super) fn balls(&self, len: usize) -> Balls {
        let (mut balls, mut sums) = (Balls::default(), Balls::default());
        let mut counts = alloc::vec![self.strips[0].count as f64; len.next_multiple_of(LANES)];
        zip(&mut counts, self.strips[0].counts).for_each(|(count, &own)| *count = own as f64);
        let flat = if self.ddof.is_some() { 1.0 } else { f64::NAN };
        for ((strip, into), range) in zip(zip(self.strips, [&mut balls, &mut sums]), RANGES) {
            dispatch(Tame {
                balls: strip.balls.map(|words| &words[..len]),
                counts: &counts,
                flat,
                range,
                into: into.words(len),
            });
        }
        if let Some(ddof) = self.ddof {
            dispatch(Spread {
                squares: &mut balls,
                sums: &mut [sums],
                counts: &counts,
            });
            counts.iter_mut().for_each(|n| *n = divisor(*n, ddof));
            dispatch(Divide {
                balls: &mut balls,
                counts: &counts,
                ddof: 0.0,
            });
        }
        if self.is_root {
            dispatch(Root(&mut balls, &counts));
        }
        balls
    }
}

/// n·(n − ddof), or NaN unless both factors are above zero and small.
#[inline(always)]
fn divisor(n: f64, ddof: f64) -> f64 {
    let product = n * (n - ddof);
    match (product > 0.0) & (n < MOST_TERMS) {
        true => product,
        false => f64::NAN,
    }
}

/// Copies balls, with each word 0 or in the range. A word below it goes into the radius, and one
/// above makes the ball NaN. A finite ball whose count is `flat` becomes 0: one term has no spread.
struct Tame<'a> {
    balls: [&'a [f64]; 3],
    /// They fill whole vectors, as `into` does.
    counts: &'a [f64],
    flat: f64,
    range: [i32; 2],
    into: [&'a mut [f64]; 3],
}

impl Kernel<f64> for Tame<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        let ([least, most], zero) = (self.range.map(f64::pow2), V::splat(0.0));
        let (least, most, flat) = (V::splat(least), V::splat(most), V::splat(self.flat));
        for at in (0..self.balls[0].len()).step_by(V::LEN) {
            let high = V::load_partial(&self.balls[0][at..]);
            let low = V::load_partial(&self.balls[1][at..]);
            let radius = V::load_partial(&self.balls[2][at..]);
            let small_high = high.and(below(magnitude(high), least));
            let small_low = low.and(below(magnitude(low), least));
            let lost = radius.plus(magnitude(small_high).plus(magnitude(small_low)));
            let lost = lost.plus(least.and(below(zero, lost)));
            // All ones are a NaN.
            let (size, ones) = (
                magnitude(high).plus(magnitude(low)),
                V::splat_bits(u64::MAX),
            );
            let is_wild = below(size.plus(radius), most).xor(ones);
            let is_flat = below(magnitude(V::load(&self.counts[at..]).minus(flat)), least);
            let mut ball = [high.minus(small_high), low.minus(small_low), lost];
            for word in &mut ball {
                *word = word.and(is_flat.xor(ones)).or(is_wild);
            }
            LaneBalls(ball).store(&mut self.into, at);
        }
    }
}

/// All ones in each lane where a < b. The compiler makes it one instruction.
#[inline(always)]
fn below<V: Lanes<Lane = f64>>(a: V, b: V) -> V {
    let (a, b, mut masks) = (a.to_array(), b.to_array(), [0.0; LANES]);
    for lane in 0..V::LEN {
        masks[lane] = f64::with_bits(u64::from(a[lane] < b[lane]).wrapping_neg());
    }
    V::load(&masks)
}
