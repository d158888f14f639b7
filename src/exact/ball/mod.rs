//! Ball arithmetic: a number known to about 100 bits, with a bound on its error.
//!
//! The quick passes give each total as a [`Ball`]. If all of a result's ball rounds to one float,
//! that float is the answer. Errors are measured where they can be, so a ball that has lost
//! nothing has a radius of 0, and then decides ties and zeros too. `spec/arrays.md` has the proofs.

pub(crate) mod probe;

use crate::float::{Arithmetic, Float, Format};

/// a + b rounded, and the error of that, by Knuth's TwoSum.
#[inline(always)]
pub(crate) fn two_sum<A: Arithmetic>(a: A, b: A) -> (A, A) {
    let sum = a.plus(b);
    let b_kept = sum.minus(a);
    (sum, a.minus(sum.minus(b_kept)).plus(b.minus(b_kept)))
}

/// a·b rounded, and the error of that, by Dekker's method. The error is exact unless it
/// underflows, and is NaN for a factor near overflow.
#[inline(always)]
pub(crate) fn two_product<A: Arithmetic<Lane = f64>>(a: A, b: A) -> (A, A) {
    let (product, [a_high, a_low], [b_high, b_low]) = (a.times(b), halves(a), halves(b));
    let error = a_high.times(b_high).minus(product);
    let error = error.plus(a_high.times(b_low)).plus(a_low.times(b_high));
    (product, error.plus(a_low.times(b_low)))
}

/// `x` rounded to 26 bits, and what that leaves, which fits in 26 too.
#[inline(always)]
fn halves<A: Arithmetic<Lane = f64>>(x: A) -> [A; 2] {
    let spread = x.times(A::splat(134_217_729.0));
    let high = spread.minus(spread.minus(x));
    [high, x.minus(high)]
}

/// Whether a product or quotient of this size, and its error, are far from both ends of the range.
#[inline(always)]
fn is_in_range(x: f64) -> bool {
    (f64::pow2(-800)..f64::pow2(900)).contains(&x.abs())
}

/// What a product, quotient or root may lose, relative to its size.
const LOSS: f64 = f64::EPSILON * f64::EPSILON * 16.0;

/// A number within twice the `radius` of `high + low`. The factor of two covers the rounding of
/// the radius itself.
///
/// If the radius is Inf or NaN, nothing is known. Otherwise, a `high` that is Inf or NaN is the
/// IEEE sum of the terms that are not finite.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ball {
    /// The larger part of the midpoint.
    pub high: f64,
    /// The rest of it.
    pub low: f64,
    /// The bound on the error.
    pub radius: f64,
}

impl Ball {
    pub(crate) const ZERO: Self = Self::exactly(0.0);
    pub(crate) const UNKNOWN: Self = Self::new(0.0, 0.0, f64::INFINITY);

    #[inline(always)]
    pub(crate) const fn new(high: f64, low: f64, radius: f64) -> Self {
        Self { high, low, radius }
    }

    #[inline(always)]
    pub(crate) const fn exactly(x: f64) -> Self {
        Self::new(x, 0.0, 0.0)
    }

    #[inline(always)]
    pub(crate) fn is_known(self) -> bool {
        self.radius < f64::INFINITY
    }

    #[inline(always)]
    pub(crate) fn is_exact(self) -> bool {
        self.radius == 0.0
    }

    /// The same ball, with `low` at most half of the last place of `high`.
    #[inline(always)]
    pub(crate) fn normalised(self) -> Self {
        let (high, low) = two_sum(self.high, self.low);
        Self { high, low, ..self }
    }

    #[inline(always)]
    pub(crate) fn negated(self) -> Self {
        Self::new(-self.high, -self.low, self.radius)
    }

    /// The sum.
    #[inline(always)]
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        let sum = self.plus_finite(other);
        if sum.high.is_finite() {
            return sum;
        }
        let overflowed = self.high.is_finite() && other.high.is_finite();
        match self.is_known() && other.is_known() && !overflowed {
            true => Self::exactly(sum.high),
            false => Self::UNKNOWN,
        }
    }

    /// The sum, with no branch. Nothing is known of one that is not finite.
    #[inline(always)]
    pub(crate) fn plus_finite(self, other: Self) -> Self {
        let (high, carry) = two_sum(self.high, other.high);
        let (rest, first) = two_sum(other.low, carry);
        let (low, second) = two_sum(self.low, rest);
        let radius = self.radius + (other.radius + (first.abs() + second.abs()));
        Self { high, low, radius }
    }

    /// The product of finite numbers.
    #[inline(always)]
    #[must_use]
    pub fn times(self, other: Self) -> Self {
        let (a, b) = (self.normalised(), other.normalised());
        let (high, error) = two_product(a.high, b.high);
        if !is_in_range(high) || !error.is_finite() {
            let is_zero = |x: Self| x.high == 0.0 && x.is_exact();
            return if is_zero(a) || is_zero(b) {
                Self::ZERO
            } else {
                Self::UNKNOWN
            };
        }
        let is_exact = a.low.abs() + b.low.abs() + a.radius + b.radius == 0.0;
        let inherited = a.radius * (b.high.abs() + 2.0 * b.radius) + b.radius * a.high.abs();
        let low = error + (a.high * b.low + a.low * b.high);
        let radius = inherited + LOSS * high.abs();
        Self::new(high, low, if is_exact { 0.0 } else { radius })
    }

    /// The quotient of finite numbers. The divisor must have a [`sign`](Self::sign) other than 0.
    #[inline(always)]
    #[must_use]
    pub fn over(self, divisor: Self) -> Self {
        let (a, b) = (self.normalised(), divisor.normalised());
        let high = a.high / b.high;
        if !(is_in_range(high) && is_in_range(a.high) && is_in_range(b.high)) {
            return if a.high == 0.0 && a.is_exact() {
                Self::ZERO
            } else {
                Self::UNKNOWN
            };
        }
        let (product, error) = two_product(high, b.high);
        let (rest, lost) = two_sum((a.high - product) - error, a.low);
        let low = (rest - high * b.low) / b.high;
        // A mean of a few numbers is often a tie, which only an exact quotient can decide.
        let divides = (rest == 0.0)
            | (is_in_range(rest) & is_in_range(low) & (two_product(low, b.high) == (rest, 0.0)));
        let is_exact = divides & (lost.abs() + b.low.abs() + a.radius + b.radius == 0.0);
        let inherited = (a.radius + high.abs() * b.radius) / b.high.abs();
        let radius = inherited + LOSS * high.abs();
        Self::new(high, low, if is_exact { 0.0 } else { radius })
    }

    /// The square root of a finite number.
    #[inline(always)]
    #[must_use]
    pub fn root(self) -> Self {
        let a = self.normalised();
        match a.sign() {
            Some(0) => return Self::ZERO,
            Some(1) if is_in_range(a.high) => {}
            _ => return Self::UNKNOWN,
        }
        let high = libm::sqrt(a.high);
        let (square, error) = two_product(high, high);
        let low = (((a.high - square) - error) + a.low) / (2.0 * high);
        Self::new(high, low, a.radius / high + LOSS * high)
    }

    /// The sign of a finite number, if it is exact or is known to 20 bits.
    #[inline(always)]
    #[must_use]
    pub fn sign(self) -> Option<i8> {
        let middle = self.high + self.low;
        (self.radius * f64::pow2(20) <= middle.abs() && self.is_known())
            .then(|| i8::from(middle > 0.0) - i8::from(middle < 0.0))
    }

    /// The quotient of finite numbers, or its square root, in a format narrower than `f64`, if
    /// plain arithmetic decides that. It does for all but ties and the ends of the range.
    #[inline(always)]
    #[must_use]
    pub fn round_roughly(self, divisor: Self, root: bool, format: Format) -> Option<f64> {
        let (a, b) = (self.high + self.low, divisor.high + divisor.low);
        // A divisor that is good to 44 bits, and the roundings here, move the quotient by less
        // than 2^−43 of itself.
        let reach = 2.5 * self.radius + f64::pow2(-42) * a.abs();
        let is_close = divisor.radius * f64::pow2(45) < b.abs();
        let end = |a: f64| if root { libm::sqrt(a / b) } else { a / b };
        let (below, above) = (end(a - reach), end(a + reach));
        let is_ordinary = (below.abs() > f64::pow2(-400))
            & (below.abs() < f64::INFINITY)
            & (a.abs() > f64::pow2(-900));
        let rounded = format.nearest(below);
        (is_close
            & is_ordinary
            & (above.abs() < f64::INFINITY)
            & (rounded.bits() == format.nearest(above).bits()))
        .then_some(rounded)
    }

    /// A first try at [`round`](Self::round) for `f64` or `f32`, in a third of its time. It leaves a
    /// few more balls, such as those whose two parts cancel. A result that is not finite means nothing.
    #[inline(always)]
    #[must_use]
    pub fn round_quickly(self, format: Format) -> Option<f64> {
        let Self { high, low, radius } = self;
        let reach = |is_exact: bool, rounded: f64| match is_exact {
            true => 0.0,
            false => 2.0 * radius + 4.0 * f64::EPSILON * rounded.abs(),
        };
        if format == Format::F64 {
            let reach = reach(radius == 0.0, low);
            let above = high + (low + reach);
            return (high + (low - reach) == above).then_some(above);
        }
        let (sum, is_exact) = (high + low, (radius == 0.0) & (low == 0.0));
        let reach = reach(is_exact, sum);
        let [below, above] = [(sum + 0.0) - reach, sum + reach].map(|end| format.nearest(end));
        (below.bits() == above.bits()).then_some(above)
    }

    /// The float that a finite number rounds to, if the ball decides that. A true zero is +0.
    ///
    /// It makes no calls, so that a loop over it runs on the lanes.
    #[inline(always)]
    #[must_use]
    pub fn round(self, format: Format) -> Option<f64> {
        if format == Format::F64 && self.is_exact() {
            return Some(self.high + self.low + 0.0);
        }
        let Self { high, low, radius } = self.normalised();
        // Each end is moved out by more than its own rounding can move it back.
        let (below, above) = match format {
            Format::F64 => {
                let reach = 2.0 * radius + 4.0 * f64::EPSILON * low.abs();
                (high + (low - reach), high + (low + reach))
            }
            _ if radius == 0.0 => {
                // Rounding to odd keeps the narrower format from being rounded twice.
                let is_inexact = u64::from(low != 0.0);
                let towards_zero = high.bits()
                    - (is_inexact & (high.bits() ^ low.bits()) >> 63).min(high.magnitude().bits());
                let nearest = format.nearest(f64::with_bits(towards_zero | is_inexact));
                (nearest, nearest)
            }
            _ => {
                let reach = 4.0 * radius + 4.0 * f64::EPSILON * high.abs();
                (format.nearest(high - reach), format.nearest(high + reach))
            }
        };
        let is_decided = below.bits() == above.bits() && low.is_finite() && self.is_known();
        is_decided.then_some(if high == 0.0 { 0.0 } else { below })
    }
}
