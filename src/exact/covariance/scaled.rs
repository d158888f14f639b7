//! Rounding a column of results on the lanes, for real variables that lack nothing.
//!
//! All pairs then have the same n, and a variable has the same sums in each. So a result is
//! (Σxy − x̄·Σy) times a *scale* for x and one for y, and the quotients and roots are found once for
//! each variable. What this leaves goes to the formulas of `pair`, which also decide zeros and ties.

use super::pair::Pairwise;
use crate::exact::ball::Ball;
use crate::exact::request::statistic::Value;
use crate::float::Format;
use crate::simd::{Kernel, Lanes};

/// What the results need of one variable.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub(super) sum: Ball,
    pub(super) mean: Ball,
    /// 1 / (n − ddof), or for a correlation 1 / √Σ(x − x̄)².
    pub(super) scale: Ball,
}

impl Summary {
    pub(super) fn new(statistic: Pairwise, n: Ball, sum: Ball, squares: Ball) -> Self {
        let over = |a: Ball, b: Ball| match b.sign() {
            Some(1) => a.over(b),
            _ => Ball::UNKNOWN,
        };
        let mean = over(sum, n);
        let divisor = match statistic {
            Pairwise::Covariance(ddof) => n.minus(&Ball::exactly(ddof)),
            Pairwise::Correlation => squares.minus(&mean.times(sum)).root(),
        };
        let scale = over(Ball::exactly(1.0), divisor);
        Self { sum, mean, scale }
    }
}

/// Writes the result of each x with one y, or NaN where its ball doesn't decide it.
pub(super) struct Column<'a> {
    /// The highs, the lows and the radii of each Σxy, of each x's mean, and of its scale.
    pub(super) products: [&'a [f64]; 3],
    pub(super) means: [&'a [f64]; 3],
    pub(super) scales: [&'a [f64]; 3],
    pub(super) y: Summary,
    pub(super) is_correlation: bool,
    pub(super) format: Format,
    pub(super) results: &'a mut [f64],
}

impl Column<'_> {
    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn each<const IS_CORRELATION: bool>(self, format: Format) {
        let (len, y) = (self.results.len(), self.y);
        let [products, means, scales] = [self.products, self.means, self.scales]
            .map(|[high, low, radius]| [&high[..len], &low[..len], &radius[..len]]);
        for (i, result) in self.results.iter_mut().enumerate() {
            let product = Ball::new(products[0][i], products[1][i], products[2][i]);
            let mean = Ball::new(means[0][i], means[1][i], means[2][i]);
            let mut ball = product
                .plus_finite(mean.times(y.sum).negated())
                .times(y.scale);
            if IS_CORRELATION {
                ball = ball.times(Ball::new(scales[0][i], scales[1][i], scales[2][i]));
            }
            // An exact zero times an unknown number is zero, but that number may not exist.
            let exists = y.scale.is_known()
                & y.mean.is_known()
                & mean.is_known()
                & (scales[2][i] < f64::INFINITY);
            *result = ball.round(format).filter(|_| exists).unwrap_or(f64::NAN);
        }
    }
}

impl Kernel<f64> for Column<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        match (self.is_correlation, self.format) {
            (false, Format::F64) => self.each::<false>(Format::F64),
            (true, Format::F64) => self.each::<true>(Format::F64),
            (false, Format::F32) => self.each::<false>(Format::F32),
            (true, Format::F32) => self.each::<true>(Format::F32),
            _ => self.results.fill(f64::NAN),
        }
    }
}
