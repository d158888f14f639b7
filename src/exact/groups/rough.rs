//! A ball for each index, for terms whose range is too wide for any one grid.

use super::slices::Leftovers;
use crate::exact::ball::{Ball, two_sum};
use crate::exact::quick::lanes::{UNDERFLOW, split_product};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, prefetch};

/// How many terms ahead a ball is fetched.
const AHEAD: usize = 48;

/// How many bytes ahead the terms and their indices are.
const STREAM_AHEAD: usize = 4096;

/// Adds each x·`sign`, or its product with y, to the ball that its index names, and measures what
/// is lost. It takes only the `listed` terms, if there is a list.
pub(super) struct Scatter<'a> {
    pub(super) balls: &'a mut [Ball],
    pub(super) indices: &'a [usize],
    pub(super) x: &'a [f64],
    pub(super) y: Option<&'a [f64]>,
    pub(super) sign: f64,
    pub(super) listed: Option<&'a Leftovers>,
    /// Takes the place of each term with a factor that is not finite, which is not added.
    pub(super) special: &'a mut dyn FnMut(usize),
}

impl Scatter<'_> {
    #[inline(always)]
    fn add<V: Lanes<Lane = f64>>(&mut self, i: usize, y: Option<f64>) {
        let (x, ball) = (self.sign * self.x[i], &mut self.balls[self.indices[i]]);
        if !(x.is_finite() && y.is_none_or(f64::is_finite)) {
            return (self.special)(i);
        }
        let Some(y) = y else {
            let (high, carry) = two_sum(ball.high, x);
            let (low, lost) = two_sum(ball.low, carry);
            *ball = Ball::new(high, low, ball.radius + lost.abs());
            return;
        };
        let (product, error) = split_product(V::splat(x), V::splat(y));
        let (product, error) = (product.to_array()[0], error.to_array()[0]);
        let is_tiny = (product.abs() < f64::pow2(-800)) & (x != 0.0) & (y != 0.0);
        let radius = f64::with_bits(UNDERFLOW.bits() * u64::from(is_tiny));
        *ball = ball.plus_finite(Ball::new(product, error, radius));
    }

    #[inline(always)]
    fn add_all<V: Lanes<Lane = f64>>(&mut self, y: impl Fn(usize) -> Option<f64>) {
        let fetch = |balls: &[Ball], index: &usize| {
            // A ball may lie across two cache lines.
            let start = index.wrapping_mul(size_of::<Ball>());
            prefetch(balls, start);
            prefetch(balls, start.wrapping_add(size_of::<Ball>() - 1));
        };
        (self.indices.iter().take(AHEAD)).for_each(|index| fetch(self.balls, index));
        for i in 0..self.indices.len() {
            if let Some(ahead) = self.indices.get(i + AHEAD) {
                fetch(self.balls, ahead);
            }
            if i % 8 == 0 {
                prefetch(&self.indices[i..], STREAM_AHEAD);
                prefetch(&self.x[i..], STREAM_AHEAD);
            }
            self.add::<V>(i, y(i));
        }
    }
}

impl Kernel<f64> for Scatter<'_> {
    type Output = ();

    /// The lanes serve only for their fused multiply-add.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        match (self.listed, self.y) {
            (Some(listed), y) => listed.for_off_grid(
                #[inline(always)]
                |i| self.add::<V>(i, y.map(|y| y[i])),
            ),
            (None, Some(y)) => self.add_all::<V>(|i| Some(y[i])),
            (None, None) => self.add_all::<V>(|_| None),
        }
    }
}
