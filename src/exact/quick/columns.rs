//! The state of the quick pass by columns: many short or interleaved sums, one in each lane.
//!
//! Each row of a matrix belongs to one output, so a column gives every output one term. The result
//! is a [`Ball`] for each: two floats, and a bound on their error. `panel` has the loops, which keep
//! a few words for each lane. This file turns those words into balls, in a way that depends on the
//! [`Accumulation`].
//!
//! With `Measured` the words are the ball: the loop adds up what each addition loses. `Tight`
//! has one more word, which joins the ball at the end. The other two are quicker, and track only
//! how large the terms are. They take a *piece* of at most 512 terms at a time, and bound its error
//! afterwards. `Plain` is an ordinary sum of `f32` in `f64`. `Sliced` splits the terms as
//! `certificate` does, but with a limit for each lane:
//!
//! ```text
//! guess from a few terms that each lane's are below 2^limit
//! for each piece:
//!     primary = 1.5 * 2^(limit + 10)
//!     for each term t:
//!         slice = (primary + t) - primary;  primary += slice;  rest += t - slice
//!     if a term reached its lane's 2^limit: raise that limit, and take the piece once more
//!     ball += (primary - its first value) + rest, give or take 2^(limit - 87) for each term
//! ```

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::mem::take;
use core::ops::Range;

use super::panel::Accumulation;
use super::scan;
use super::split::limit_of;
use crate::exact::ball::Ball;
use crate::float::Float;
use crate::simd::{MAX_LANES, widened};
use crate::view::Matrix;

/// The most terms in a piece.
pub(crate) const PIECE: usize = 512;

/// For terms below 2^limit, primaries lie in the binade of 2^(limit + `CARRY_BITS`).
const CARRY_BITS: i32 = PIECE.ilog2() as i32 + 1;

/// The limit whose primaries are the largest that can't overflow.
const HIGHEST_LIMIT: i32 = f64::EMAX - 2 - CARRY_BITS;

/// The lanes past the last, which its vector may spill into.
const SPARE: usize = MAX_LANES / 2;

/// What the three words of a lane don't record: possible underflow and overflow.
#[derive(Clone, Copy, Default)]
struct Caveats {
    /// At most this much was lost to underflow, in products whose radius may not show it.
    underflow: f64,
    has_huge: bool,
}

impl Caveats {
    /// The ball of a lane whose first word is `plain`, allowing for these.
    #[inline(always)]
    fn checked(self, plain: f64, ball: Ball) -> Ball {
        if !plain.is_finite() {
            return if self.has_huge {
                Ball::UNKNOWN
            } else {
                Ball::exactly(plain)
            };
        }
        let underflow = if ball.radius != 0.0 {
            self.underflow
        } else {
            0.0
        };
        Ball::new(ball.high, ball.low, ball.radius + underflow)
    }
}

/// A ball for each of a run of outputs.
pub(crate) struct Balls {
    pub(crate) method: Accumulation,
    /// The lanes' first words, their second and so on, `stride` apart.
    words: Vec<f64>,
    stride: usize,
    /// For `Sliced`, once they have been guessed.
    limits: Vec<i32>,
    /// The balls of whole pieces. If there are none, the lanes hold the balls.
    totals: Vec<Ball>,
    caveats: Caveats,
}

impl Balls {
    pub(crate) fn zeros(len: usize, method: Accumulation) -> Self {
        let stride = len + SPARE;
        let mut words = vec![0.0; (3 + usize::from(method == Accumulation::Tight)) * stride];
        // The spare lanes must not look exact, or they would cause needless scans.
        words[2 * stride + len..3 * stride].fill(1.0);
        Self {
            method,
            words,
            stride,
            limits: Vec::new(),
            totals: Vec::new(),
            caveats: Caveats::default(),
        }
    }

    fn len(&self) -> usize {
        self.stride - SPARE
    }

    /// Each of the words, from lane `at` on. The fourth is empty unless it is used.
    #[inline(always)]
    fn words(&mut self, at: usize) -> [&mut [f64]; 4] {
        let (first, rest) = self.words.split_at_mut(self.stride);
        let (second, rest) = rest.split_at_mut(self.stride);
        let (third, fourth) = rest.split_at_mut(self.stride);
        let fourth = fourth.get_mut(at..).unwrap_or_default();
        [
            &mut first[at..],
            &mut second[at..],
            &mut third[at..],
            fourth,
        ]
    }

    #[inline(always)]
    fn lane(&self, i: usize) -> [f64; 3] {
        [
            self.words[i],
            self.words[self.stride + i],
            self.words[2 * self.stride + i],
        ]
    }

    /// The ball of output `i`, once the terms have [ended](Self::end).
    #[inline(always)]
    pub(crate) fn get(&self, i: usize) -> Ball {
        let [high, low, radius] = self.lane(i);
        Caveats::default().checked(high, Ball { high, low, radius })
    }

    /// The highs, the lows and the radii of these outputs, likewise. A high that is not finite is
    /// right, whatever its radius.
    #[inline(always)]
    pub(crate) fn lanes(&self, outputs: Range<usize>) -> [&[f64]; 3] {
        [0, 1, 2].map(|word| &self.words[word * self.stride..][outputs.clone()])
    }

    /// Leaves nothing known of output `i`, likewise.
    pub(crate) fn forget(&mut self, i: usize) {
        self.set(i, Ball::UNKNOWN);
    }

    #[inline(always)]
    fn set(&mut self, i: usize, ball: Ball) {
        let [high, low, radius, _] = self.words(i);
        (high[0], low[0], radius[0]) = (ball.high, ball.low, ball.radius);
    }

    /// Leaves the balls in the lanes. No terms may follow.
    pub(crate) fn end(&mut self) {
        let (totals, caveats, len) = (take(&mut self.totals), take(&mut self.caveats), self.len());
        if self.method == Accumulation::Tight {
            self.method = Accumulation::Measured;
            for i in 0..len {
                let ([high, low, radius], last) = (self.lane(i), self.words[3 * self.stride + i]);
                let ball = Ball { high, low, radius }.normalised();
                match ball.plus_finite(Ball::exactly(last)) {
                    ball if ball.high.is_finite() => self.set(i, ball),
                    _ if high.is_finite() => self.forget(i),
                    _ => {}
                }
            }
        }
        let [highs, lows, radii, _] = self.words(0);
        let lanes = zip(zip(&mut highs[..len], lows), radii);
        if !totals.is_empty() {
            for (((high, low), radius), ball) in zip(lanes, totals) {
                (*high, *low, *radius) = (ball.high, ball.low, ball.radius);
            }
        } else if caveats.underflow != 0.0 || caveats.has_huge {
            widened(
                #[inline(always)]
                || {
                    for ((high, low), radius) in lanes {
                        let ball = caveats.checked(*high, Ball::new(*high, *low, *radius));
                        (*high, *low, *radius) = (ball.high, ball.low, ball.radius);
                    }
                },
            );
        }
    }

    /// Adds each ball of `other` to its counterpart. No terms may follow.
    pub(crate) fn merge(&mut self, mut other: Self) {
        self.end();
        other.end();
        self.totals = (0..self.len())
            .map(|i| self.get(i).plus(other.get(i)))
            .collect();
    }

    /// Adds to lane `at + i` the elements of row i of `x`, or their products with those of `y`.
    /// The columns must be dense.
    pub(crate) fn add<R: Float>(&mut self, at: usize, x: Matrix<'_, R>, y: Option<Matrix<'_, R>>) {
        let [none_zero, all_finite] = self.method.add(self.words(at), x, y);
        let other = y.filter(|y| {
            y.dense_column(0).as_ptr() != x.dense_column(0).as_ptr() || y.strides() != x.strides()
        });
        let columns = || {
            let factors = [Some(x), other].into_iter().flatten();
            factors.flat_map(|a| (0..a.cols()).map(move |j| a.dense_column(j)))
        };
        if y.is_some() && R::BITS == 64 {
            // A product's error is off by less than four of the smallest subnormals.
            self.caveats.underflow += f64::with_bits(4 * x.cols() as u64);
            // A third word of 0 claims that nothing was lost, which a tiny factor puts in doubt.
            for column in columns().take_while(|_| !none_zero) {
                scan::mark_tiny(column, self.words(at)[2]);
            }
        }
        self.caveats.has_huge =
            self.caveats.has_huge || (!all_finite && columns().any(scan::has_huge));
    }

    /// Whether it must first be given a few terms, and then [`guess`](Self::guess) from them.
    pub(crate) fn needs_sample(&self) -> bool {
        self.method == Accumulation::Sliced && self.limits.is_empty()
    }

    /// Sets the limits, and forgets the terms. A lane's few terms may all be small by chance, so
    /// it leans towards the largest of all lanes.
    pub(crate) fn guess(&mut self) {
        let own = |i| {
            Some(self.lane(i))
                .filter(|[plain, _, largest]| plain.is_finite() && *largest > 0.0)
                .map(|lane| limit_of(lane[2]))
        };
        let overall = (0..self.len()).filter_map(own).max().unwrap_or(0) + 3;
        self.limits = (0..self.len())
            .map(|i| {
                own(i)
                    .map_or(overall, |own| overall.min(own + 16))
                    .min(HIGHEST_LIMIT)
            })
            .collect();
        self.restart();
    }

    /// If the terms of this piece passed any limit, raises those, forgets the terms, and says so.
    pub(crate) fn raise_limits(&mut self) -> bool {
        let mut any = false;
        for i in 0..self.limits.len() {
            let [plain, _, largest] = self.lane(i);
            if limit_of(largest) > self.limits[i] && plain.is_finite() {
                (self.limits[i], any) = ((limit_of(largest) + 3).min(HIGHEST_LIMIT), true);
            }
        }
        if any {
            self.restart();
        }
        any
    }

    fn restart(&mut self) {
        let len = self.len();
        for words in &mut self.words(0)[..3] {
            words[..len].fill(0.0);
        }
        self.words
            .iter_mut()
            .zip(&self.limits)
            .for_each(|(primary, &limit)| *primary = offset(limit));
        self.caveats.underflow = 0.0;
    }

    /// Bounds the error of a piece that had `terms` terms, and adds its balls to the totals.
    pub(crate) fn end_piece(&mut self, terms: usize) {
        if matches!(self.method, Accumulation::Measured | Accumulation::Tight) {
            return;
        }
        let (mut totals, terms) = (take(&mut self.totals), terms as f64);
        // A plain sum has the sum of its squares for a third word.
        let reach = terms * libm::sqrt(terms) * (f64::EPSILON / 4.0);
        let balls = (0..self.len()).map(
            #[inline(always)]
            |i| {
                let [plain, low, largest] = self.lane(i);
                let ball = match self.limits.get(i) {
                    None => Ball::new(plain, low, reach * libm::sqrt(largest)),
                    // Without an FMA, a huge factor makes the rest NaN, however small its product.
                    Some(&limit) if limit_of(largest) > limit || !low.is_finite() => Ball::UNKNOWN,
                    Some(&limit) => {
                        let each = if largest == 0.0 {
                            0.0
                        } else {
                            f64::pow2((limit - 87).max(f64::LEAST))
                        };
                        Ball::new(plain - offset(limit), low, terms * each)
                    }
                };
                self.caveats.checked(plain, ball)
            },
        );
        if totals.is_empty() {
            totals.extend(balls);
        } else {
            for (total, ball) in totals.iter_mut().zip(balls) {
                *total = total.plus(ball);
            }
        }
        self.totals = totals;
        self.restart();
    }
}

/// What a primary starts at.
#[inline(always)]
fn offset(limit: i32) -> f64 {
    1.5 * f64::pow2(limit + CARRY_BITS)
}
