//! The balls of consecutive outputs in one column: rounding them, and writing the results.

use alloc::vec;
use alloc::vec::Vec;

use super::output::{Target, Update};
use crate::exact::ball::{Ball, two_sum};
use crate::exact::quick::lanes::{LANES, on_a_line};
use crate::float::Format;
use crate::simd::{Kernel, Lanes, dispatch};

/// The balls around a run of one column of A·B, and their results.
pub(crate) struct Strip {
    /// The highs, the lows, the radii, the old outputs and the results.
    words: Vec<f64>,
    len: usize,
}

impl Strip {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            // The padding also keeps the five from sharing their cache sets.
            words: vec![0.0; 5 * (capacity.next_multiple_of(LANES) + LANES) + LANES],
            len: 0,
        }
    }

    #[inline(always)]
    fn parts(&mut self) -> [&mut [f64]; 5] {
        let (stride, len) = (
            (self.words.len() - LANES) / 5,
            self.len.next_multiple_of(LANES),
        );
        let mut rest = on_a_line(&mut self.words);
        [(); 5].map(
            #[inline(always)]
            |()| &mut rest.split_off_mut(..stride).expect("there are five")[..len],
        )
    }

    /// Starts again with so many balls, whose words the caller will set.
    pub(crate) fn resize(&mut self, len: usize) -> &mut Self {
        self.len = len;
        self
    }

    /// Starts again with so many balls of 0.
    pub(crate) fn reset(&mut self, len: usize) {
        self.resize(len)
            .balls()
            .into_iter()
            .for_each(|words| words.fill(0.0));
    }

    /// The highs, the lows and the radii, padded to whole vectors.
    #[inline(always)]
    pub(crate) fn balls(&mut self) -> [&mut [f64]; 3] {
        let [high, low, radius, ..] = self.parts();
        [high, low, radius]
    }

    /// Whether any high is Inf or NaN.
    pub(crate) fn has_specials(&mut self) -> bool {
        let len = self.len;
        self.balls()[0][..len].iter().any(|high| !high.is_finite())
    }

    /// Makes such balls known. That is right if they are measured ones, and nothing overflowed.
    pub(crate) fn trust_specials(&mut self) {
        let [high, _, radius] = self.balls();
        high.iter()
            .zip(radius)
            .filter(|ball| !ball.0.is_finite())
            .for_each(|ball| *ball.1 = 0.0);
    }

    /// Writes the outputs from (i, j) down that are `pending` and that their balls decide, and
    /// clears their flags. Says how many flags are left.
    pub(crate) fn write(
        &mut self,
        target: &Target<'_>,
        [i, j]: [usize; 2],
        pending: &mut [bool],
    ) -> usize {
        let len = self.len;
        let [high, low, radius, old, results] = self.parts();
        let (old, results, pending) = (&mut old[..len], &mut results[..len], &mut pending[..len]);
        if crate::exact::ball::probe::is_on() {
            let rows = (0..len).filter(|&row| pending[row]);
            let ball = |row: usize| Ball {
                high: high[row],
                low: low[row],
                radius: radius[row],
            };
            return rows
                .filter(|&row| !target.write_ball([i + row, j], ball(row)))
                .count();
        }
        if target.update != Update::Overwrite {
            target.plane.load([i, j], old);
        }
        let (balls, update, format) = ([&*high, low, radius], target.update, target.plane.format);
        if dispatch(Round {
            balls,
            old,
            results,
            update,
            format,
        }) && pending.iter().fold(true, |all, &one| all & one)
        {
            target.store([i, j], results);
            pending.fill(false);
            return 0;
        }
        let mut left = 0;
        for row in 0..len {
            let (at, ball) = (
                [i + row, j],
                Ball {
                    high: high[row],
                    low: low[row],
                    radius: radius[row],
                },
            );
            // The lanes leave Inf, NaN, the narrowest formats and some ties to the scalar code.
            let is_left =
                ball.is_exact() || !(ball.high + old[row]).is_finite() || format.size() == 2;
            if pending[row] && !results[row].is_nan() {
                target.set(at, results[row]);
            } else if pending[row] && !(is_left && target.write_ball(at, ball)) {
                left += 1;
                continue;
            }
            pending[row] = false;
        }
        left
    }
}

/// Rounds to `f64` or `f32`, with NaN for a ball that is not decided. Says whether there is none.
struct Round<'a> {
    balls: [&'a [f64]; 3],
    old: &'a [f64],
    results: &'a mut [f64],
    update: Update,
    format: Format,
}

impl Round<'_> {
    /// The usual cases of [`Ball::plus`] and [`Ball::round`], with no branch, so that the compiler
    /// widens the loop to the instruction set's vectors.
    #[inline(always)]
    fn each(self, is_single: bool, adds: bool) -> bool {
        let (len, sign) = (
            self.results.len(),
            if self.update == Update::Subtract {
                -1.0
            } else {
                1.0
            },
        );
        let ([high, low, radius], old) = (self.balls, &self.old[..len]);
        let (high, low, radius, mut undecided) = (&high[..len], &low[..len], &radius[..len], 0);
        for i in 0..len {
            let (mut high, mut low, mut radius) = (high[i], low[i], radius[i]);
            if adds {
                let (carry, lost);
                (high, carry) = two_sum(sign * high, old[i]);
                (low, lost) = two_sum(sign * low, carry);
                radius += lost.abs();
            }
            let (high, low) = two_sum(high, low);
            let (below, above) = if is_single {
                let is_exact = radius + low.abs() == 0.0;
                let reach = if is_exact {
                    0.0
                } else {
                    4.0 * radius + 4.0 * f64::EPSILON * high.abs()
                };
                (
                    f64::from((high - reach + 0.0) as f32),
                    f64::from((high + reach) as f32),
                )
            } else {
                let reach = if radius == 0.0 {
                    0.0
                } else {
                    2.0 * radius + 4.0 * f64::EPSILON * low.abs()
                };
                (high + (low - reach) + 0.0, high + (low + reach))
            };
            let is_decided =
                (below.to_bits() == above.to_bits()) & (low.abs() + radius < f64::INFINITY);
            self.results[i] = if is_decided { below } else { f64::NAN };
            undecided += u64::from(!is_decided);
        }
        undecided == 0
    }
}

impl Kernel<f64> for Round<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        match (self.format, self.update != Update::Overwrite) {
            (Format::F64, false) => self.each(false, false),
            (Format::F64, true) => self.each(false, true),
            (Format::F32, false) => self.each(true, false),
            (Format::F32, true) => self.each(true, true),
            _ => {
                self.results.fill(f64::NAN);
                false
            }
        }
    }
}
