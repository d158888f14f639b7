//! The short state of a total: a ball in a form whose merge is associative.
//!
//! Adding balls rounds, so ranks that merged them in different orders would get different balls,
//! and could disagree on whether one decides its result. Here all bit positions are cut into limbs
//! of 40, on one fixed grid. A state keeps four limbs, from that of its largest float down, and
//! adds them as integers with no carries. A merge keeps the higher window. So each limb that is
//! left is the sum of that limb of every float, whatever was dropped below it, and in any order.
//!
//! `spec/ranks.md` has the bound.

use crate::exact::ball::Ball;
use crate::exact::total::digits::decompose;
use crate::float::Float;

const LIMBS: usize = 4;

/// The bits of a float that go in each limb. The rest of its 64 is for the ranks' carries.
const WIDTH: u32 = 40;

/// What a limb's unit is worth in those of the limb below.
const BASE: f64 = (1u64 << WIDTH) as f64;

/// With more ranks a limb could overflow, so the exact totals are always sent.
const MAX_RANKS: usize = 1 << 21;

// A status is the union of the ranks' flags. Both infinities make a NaN.
const PLUS_INF: u8 = 1;
const MINUS_INF: u8 = 2;
const UNKNOWN: u8 = 4;

/// A state as it travels. All zeros is the empty one.
pub(super) type Words = [u64; LIMBS + 2];

/// Bit positions count from that of the least subnormal.
#[derive(Clone, Copy, Default)]
pub(super) struct Short {
    limbs: [i64; LIMBS],
    /// The number of terms, or their digest.
    pub(super) count: u64,
    /// The place of the lowest limb on the grid.
    first: u8,
    status: u8,
    /// The complement of the position of the lowest bit that is set in any float, or 0.
    lowest: u16,
    /// One more than a position whose worth is at least every rank's radius, or 0 if all are 0.
    radius: u16,
}

/// A float that is not zero, as a signed integer and the position of its unit.
#[inline(always)]
fn positioned(x: f64) -> (i64, u32) {
    let (count, exponent) = decompose(x);
    (count, (exponent - f64::LEAST) as u32)
}

/// The position of the highest bit of a float that is not zero.
#[inline(always)]
fn highest(x: f64) -> u32 {
    let (count, unit) = positioned(x);
    unit + (count.unsigned_abs() | 1).ilog2()
}

/// What a bit at this position is worth, or Inf.
#[inline(always)]
fn worth(position: u32) -> f64 {
    match position as i32 + f64::LEAST {
        exponent if exponent < f64::EMAX => f64::pow2(exponent),
        _ => f64::INFINITY,
    }
}

impl Short {
    /// One rank's state.
    #[inline(always)]
    pub(super) fn new(ball: Ball, count: u64) -> Self {
        let mut short = Self {
            count,
            ..Self::default()
        };
        if !ball.is_known() || (ball.high.is_finite() && !ball.low.is_finite()) {
            short.status = UNKNOWN;
        } else if !ball.high.is_finite() {
            short.status = PLUS_INF * u8::from(ball.high != f64::NEG_INFINITY)
                + MINUS_INF * u8::from(ball.high != f64::INFINITY);
        } else {
            let top = highest(ball.high.abs().max(ball.low.abs())) / WIDTH;
            short.first = top.saturating_sub(LIMBS as u32 - 1) as u8;
            short.add(ball.high);
            short.add(ball.low);
            if !ball.is_exact() {
                short.radius = highest(ball.radius) as u16 + 2;
            }
        }
        short
    }

    /// Adds the limbs of `x` that are in the window. None is above it.
    #[inline(always)]
    fn add(&mut self, x: f64) {
        if x == 0.0 {
            return;
        }
        let (count, unit) = positioned(x);
        self.lowest = self.lowest.max(!((unit + count.trailing_zeros()) as u16));
        let bits = u128::from(count.unsigned_abs()) << (unit % WIDTH);
        let start = (unit / WIDTH).wrapping_sub(self.first.into());
        for i in 0..3 {
            if let Some(limb) = self.limbs.get_mut(start.wrapping_add(i) as usize) {
                *limb += count.signum() * ((bits >> (i * WIDTH)) as i64 & ((1 << WIDTH) - 1));
            }
        }
    }

    /// Any bits are safe.
    #[inline(always)]
    pub(super) fn merge(self, other: Self) -> Self {
        let first = self.first.max(other.first);
        // An index that varies would take the limbs out of their registers.
        let raised = |of: Self| match (first - of.first, of.limbs) {
            (0, limbs) => limbs,
            (1, [_, b, c, d]) => [b, c, d, 0],
            (2, [_, _, c, d]) => [c, d, 0, 0],
            (3, [.., d]) => [d, 0, 0, 0],
            _ => [0; LIMBS],
        };
        let (ours, theirs) = (raised(self), raised(other));
        Self {
            limbs: core::array::from_fn(|i| ours[i].wrapping_add(theirs[i])),
            count: self.count.wrapping_add(other.count),
            first,
            status: self.status | other.status,
            lowest: self.lowest.max(other.lowest),
            radius: self.radius.max(other.radius),
        }
    }

    /// A ball around the total, if this is the merge of the states of `ranks` ranks.
    #[inline(always)]
    pub(super) fn ball(self, ranks: usize) -> Ball {
        match self.status {
            _ if ranks > MAX_RANKS => return Ball::UNKNOWN,
            0 => {}
            PLUS_INF => return Ball::exactly(f64::INFINITY),
            MINUS_INF => return Ball::exactly(f64::NEG_INFINITY),
            both if both == PLUS_INF | MINUS_INF => return Ball::exactly(f64::NAN),
            _ => return Ball::UNKNOWN,
        }
        let bottom = u32::from(self.first) * WIDTH;
        let mut error = match self.radius {
            0 => 0.0,
            radius => worth(u32::from(radius) - 1),
        };
        if u32::from(!self.lowest) < bottom {
            error += worth(bottom + 1);
        }
        // Carrying leaves in each limb what a float holds exactly.
        let (mut carry, mut floats, mut unit) = (0, [0.0; LIMBS], worth(bottom));
        let mut above = 0.0;
        for (limb, float) in self.limbs.iter().zip(&mut floats) {
            let sum = limb.wrapping_add(carry);
            carry = sum.wrapping_add(1 << (WIDTH - 1)) >> WIDTH;
            *float = sum.wrapping_sub(carry << WIDTH) as f64 * unit;
            (above, unit) = ((carry << WIDTH) as f64 * unit, unit * BASE);
        }
        // Both parts are multiples of a unit that is above what they take next, so Dekker's
        // shorter form of `two_sum` is exact.
        let two_sum = |a: f64, b: f64| (a + b, b - ((a + b) - a));
        let mut ball = Ball::exactly(above);
        for float in floats.into_iter().rev() {
            let (high, rest) = two_sum(ball.high, float);
            let (low, lost) = two_sum(ball.low, rest);
            ball = Ball::new(high, low, ball.radius + lost.abs());
        }
        ball.radius += ranks as f64 * error;
        match ball.high.is_finite() && ball.low.is_finite() {
            true => ball,
            false => Ball::UNKNOWN,
        }
    }
}

/// For this project's tests: the ball that every rank gets, if these are the ranks' own.
#[must_use]
pub fn merged_ball(balls: &[Ball]) -> Ball {
    let states = balls.iter().map(|&ball| Short::new(ball, 0));
    states
        .fold(Short::default(), Short::merge)
        .ball(balls.len())
}

impl From<Words> for Short {
    #[inline(always)]
    fn from([limbs @ .., count, rest]: Words) -> Self {
        Self {
            limbs: limbs.map(u64::cast_signed),
            count,
            first: rest as u8,
            status: (rest >> 8) as u8,
            lowest: (rest >> 16) as u16,
            radius: (rest >> 32) as u16,
        }
    }
}

impl From<Short> for Words {
    #[inline(always)]
    fn from(short: Short) -> Self {
        let [a, b, c, d] = short.limbs.map(i64::cast_unsigned);
        let rest = u64::from(short.first)
            | u64::from(short.status) << 8
            | u64::from(short.lowest) << 16
            | u64::from(short.radius) << 32;
        [a, b, c, d, short.count, rest]
    }
}
