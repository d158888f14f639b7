//! Inputs that are hard to round, and their true results.

use num_bigint::BigInt;

use crate::support::oracle::{TINY, exact, nearest};
use crate::support::{Random, Word};

/// A sum of `x`, or with `y` a dot product.
#[derive(Clone, Debug)]
pub struct Problem<R> {
    pub x: Vec<R>,
    pub y: Option<Vec<R>>,
}

pub fn pow2<R: Word>(exponent: i32) -> R {
    nearest(&(BigInt::from(1) << (exponent + TINY)))
}

pub fn least_exponent<R: Word>() -> i32 {
    3 - R::MAX_EXP - R::P as i32
}

impl<R: Word> Problem<R> {
    pub fn sum(x: &[R]) -> Self {
        let x = x.to_vec();
        Self { x, y: None }
    }

    pub fn dot(x: &[R], y: &[R]) -> Self {
        let (x, y) = (x.to_vec(), Some(y.to_vec()));
        Self { x, y }
    }

    fn factors(&self) -> impl Iterator<Item = (R, R)> {
        let y = |i: usize| self.y.as_ref().map_or(R::of(1.0), |y| y[i]);
        self.x.iter().enumerate().map(move |(i, &x)| (x, y(i)))
    }

    /// The true result for finite data, in the oracle's units.
    pub fn total(&self) -> BigInt {
        let short = |x: R| {
            let x = exact(x);
            let zeros = x.trailing_zeros().unwrap_or(TINY as u64);
            (x >> zeros, zeros)
        };
        let product = |(x, y)| {
            let ((x, x_zeros), (y, y_zeros)) = (short(x), short(y));
            (x * y) << (x_zeros + y_zeros - TINY as u64)
        };
        self.factors().map(product).sum()
    }

    /// The right result for any data.
    #[allow(dead_code, reason = "for tests/adversarial")]
    pub fn result(&self) -> R {
        let factors = self.factors().map(|(x, y)| (x.to_f64(), y.to_f64()));
        let exceptional = factors.filter(|(x, y)| !x.is_finite() || !y.is_finite());
        match exceptional.map(|(x, y)| x * y).reduce(|a, b| a + b) {
            Some(sum) if sum.is_nan() => R::from_raw(R::of(f64::INFINITY).raw() | 1 << (R::P - 2)),
            Some(sum) => R::of(sum),
            None => nearest(&self.total()),
        }
    }

    fn push(&mut self, x: R, factor: R) {
        self.x.push(x);
        self.y.iter_mut().for_each(|y| y.push(factor));
    }

    /// Adds terms that bring the total to `target`, or as near as a few terms can.
    fn steer(&mut self, target: &BigInt) {
        let mut gap = target - self.total();
        for _ in 0..48 {
            let size = gap.bits() as i32 - TINY;
            let scale = match self.y {
                Some(_) => (size / 2).clamp(least_exponent::<R>(), R::MAX_EXP - 1),
                None => 0,
            };
            let x: R = nearest(&((&gap << TINY) >> (scale + TINY)));
            if x == R::of(0.0) || !x.to_f64().is_finite() {
                break;
            }
            gap -= (exact(x) << (scale + TINY)) >> TINY;
            self.push(x, pow2(scale));
        }
    }

    fn shuffle(&mut self, random: &mut Random) {
        self.y.iter_mut().for_each(|y| random.clone().shuffle(y));
        random.shuffle(&mut self.x);
    }

    /// Data of some range, whose total is then left alone, cancelled, or put on or near a tie.
    pub fn hard(random: &mut Random, is_dot: bool) -> Self {
        let longest = [4, 40, 40, 300, 300, 1500, 9000][random.below(7)];
        let n = random.below(longest);
        let mut problem = Self::sum(&words(random, n));
        problem.y = is_dot.then(|| words(random, n));

        let one = || BigInt::from(1);
        let least = TINY + least_exponent::<R>();
        let aim = random.below(8);
        if aim >= 5 {
            for (x, y) in problem.clone().factors() {
                problem.push(-x, y);
            }
        }
        let total = problem.total();
        let last = (total.bits() as i32 - R::P as i32).max(least);
        let (tie, half) = match aim {
            0 | 1 | 5 => (total, None),
            2 | 3 => (
                (total >> last << last) + (one() << (last - 1)),
                Some(last - 1),
            ),
            // Heavy cancellation.
            4 => (total >> random.below(200), None),
            // Among the subnormals, and between 0 and the least of them.
            6 => (
                BigInt::from(random.below(4)) << (least - 1),
                Some(least - 1),
            ),
            // Between the largest number and Inf.
            _ => {
                let half = TINY + R::MAX_EXP - R::P as i32 - 1;
                let max = R::from_raw(R::of(f64::INFINITY).raw() - 1);
                problem.push(max, R::of(1.0));
                (exact(max) + (one() << half), Some(half))
            }
        };
        // The depths are on both sides of what the quick pass can tell.
        let depth = [8, 50, 50, 300, 2000][random.below(5)];
        let nudge = half.map_or(BigInt::ZERO, |half| {
            BigInt::from(random.below(3) as i32 - 1) << (half - random.below(depth) as i32).max(0)
        });
        problem.steer(&(tie + nudge));
        if random.below(2) == 0 {
            problem.x.iter_mut().for_each(|x| *x = -*x);
        }
        if random.below(4) > 0 {
            problem.shuffle(random);
        }
        problem
    }
}

fn words<R: Word>(random: &mut Random, n: usize) -> Vec<R> {
    let top = 2 * R::MAX_EXP as usize - 2;
    // At a quarter of the range, products begin to underflow; at three quarters, to overflow.
    let centre = match random.below(8) {
        0 | 1 => return random.hard_words(n),
        2 => top / 4 + random.below(70),
        3 => top * 3 / 4 - random.below(10),
        4 => [random.below(90), top - random.below(14)][random.below(2)],
        _ => top / 2,
    };
    let spread = [0, 3, 30, 100, 400][random.below(5)];
    let (low, high) = (centre.saturating_sub(spread) as u64, centre as u64);
    let sign = [None, None, Some(0)][random.below(3)];
    (0..n)
        .map(|_| random.word(low, high, R::P - 1, sign))
        .collect()
}
