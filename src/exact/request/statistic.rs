//! What each result is made from, and how: the formulas of `spec/arrays.md`.
//!
//! Every result is a function of a count and of a few *totals*, each a sum of elements or of
//! products of two. [`Statistic::totals`] names them, [`Statistic::recipe`] says how they are made
//! from the operands, and [`Statistic::finish`] is the function. That is written once, for balls
//! and for exact totals.

use smallvec::SmallVec;

use super::triples::{Triple, unfolded};
use crate::exact::ball::Ball;
use crate::exact::total::Total;
use crate::exact::total::big::Big;
use crate::exact::total::digits::decompose;
use crate::float::{Float, Format};

/// A result for each output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// Σx, or Σwx.
    Sum,
    /// Σ(|re| + |im|).
    Asum,
    /// Σxy.
    Dot,
    /// Σ conj(x)·y.
    Dotc,
    /// √Σ|x|².
    Norm,
    /// Σx / n, or Σwx / Σw.
    Mean,
    /// Σ|x − mean|² / (n − ddof), or Σw·|x − mean|² / (Σw − ddof), for this finite ddof.
    Variance(f64),
    /// Its square root.
    Std(f64),
    /// n, as a `u64`.
    Count,
    /// The fingerprint of the terms, as a `u64`.
    Digest,
}

/// What a total is the sum of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Name {
    /// The real parts of x, or with y of the products.
    Real,
    Imaginary,
    /// |re| + |im|.
    Magnitudes,
    /// |x|², or with y the w·|x|² that are not outliers.
    Squares,
    Weights,
    /// The w·|x|² that are too far out for a total, as `triples` folds them.
    Outliers,
}

/// The most totals that a statistic has.
pub(crate) const MAX_TOTALS: usize = 5;

/// One real sum that goes into a total.
#[derive(Clone, Copy)]
pub(crate) struct Summand {
    /// The total's place among the [`Totals`].
    pub(crate) total: usize,
    pub(crate) negated: bool,
    /// The stream that is summed, and any that it is multiplied by. The parts of x are the first
    /// streams, and those of y follow.
    pub(crate) factors: (usize, Option<usize>),
    /// If a weight is a third factor. Then only [`Factors`](super::Factors) can give its terms.
    pub(crate) triple: Option<Triple>,
}

impl Summand {
    /// Its one or two factors, among the streams of a block.
    #[inline(always)]
    pub(crate) fn pick<T: Copy>(&self, streams: &[T; MAX_STREAMS]) -> (T, Option<T>) {
        (streams[self.factors.0], self.factors.1.map(|b| streams[b]))
    }
}

/// The summands that a recipe holds without the heap. Only a weighted variance can have more.
pub(crate) const MAX_SUMMANDS: usize = 6;

/// The most streams that a recipe reads.
pub(crate) const MAX_STREAMS: usize = 4;

/// The totals of one output, and how many elements they have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals<N> {
    /// In the order of [`Statistic::totals`], and then zeros.
    pub(crate) sums: [N; MAX_TOTALS],
    pub(crate) count: u64,
}

impl<N: Default> Totals<N> {
    /// Those of a result that is one real sum.
    #[inline(always)]
    pub(crate) fn of(sum: N) -> Self {
        let mut totals = Self::default();
        totals.sums[0] = sum;
        totals
    }
}

impl Totals<Ball> {
    /// Adds a ball around the sum that a summand stands for.
    #[inline(always)]
    pub(crate) fn add(&mut self, summand: &Summand, ball: Ball) {
        let sum = &mut self.sums[summand.total];
        let ball = if summand.negated {
            ball.negated()
        } else {
            ball
        };
        *sum = if sum.is_zero() { ball } else { sum.plus(ball) };
    }
}

impl Totals<Total> {
    #[inline(always)]
    pub(crate) fn as_ref(&self) -> Totals<&Total> {
        Totals {
            sums: self.sums.each_ref(),
            count: self.count,
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        for (ours, theirs) in self.sums.iter_mut().zip(&other.sums) {
            ours.merge(theirs, false);
        }
    }
}

impl Statistic {
    /// Its number, its name and any parameter. Ranks compare these to check that they agree.
    #[inline]
    pub(crate) fn label(self) -> (u64, &'static str, Option<f64>) {
        match self {
            Self::Sum => (0, "sum", None),
            Self::Asum => (1, "asum", None),
            Self::Dot => (2, "dot", None),
            Self::Dotc => (3, "dotc", None),
            Self::Norm => (4, "nrm2", None),
            Self::Mean => (5, "mean", None),
            Self::Variance(ddof) => (6, "var", Some(ddof + 0.0)),
            Self::Std(ddof) => (7, "std", Some(ddof + 0.0)),
            Self::Count => (8, "count", None),
            Self::Digest => (9, "digest", None),
        }
    }

    /// The totals that it needs. A real operand has 1 part, a complex one 2, and a missing y 0.
    #[inline]
    pub(crate) fn totals(self, x_parts: usize, y_parts: usize) -> &'static [Name] {
        use Name::{Imaginary, Magnitudes, Outliers, Real, Squares, Weights};

        let all: &[Name] = match self {
            Self::Count | Self::Digest => &[],
            Self::Asum => &[Magnitudes],
            Self::Norm => &[Squares],
            Self::Mean if y_parts > 0 => &[Weights, Real, Imaginary],
            Self::Sum | Self::Dot | Self::Dotc | Self::Mean => &[Real, Imaginary],
            Self::Variance(_) | Self::Std(_) if y_parts > 0 => {
                &[Squares, Outliers, Weights, Real, Imaginary]
            }
            Self::Variance(_) | Self::Std(_) => &[Squares, Real, Imaginary],
        };
        // Imaginary parts come last, so that real data can leave them out.
        match all {
            [real @ .., Imaginary] if x_parts.max(y_parts) < 2 => real,
            _ => all,
        }
    }

    /// The real sums that make up those totals. The squares still lack any weights.
    pub(crate) fn recipe(
        self,
        x_parts: usize,
        y_parts: usize,
    ) -> SmallVec<[Summand; MAX_SUMMANDS]> {
        let mut recipe = SmallVec::new();
        for (total, &name) in self.totals(x_parts, y_parts).iter().enumerate() {
            let mut push = |negated, factors| {
                recipe.push(Summand {
                    total,
                    negated,
                    factors,
                    triple: None,
                })
            };
            let part = usize::from(name == Name::Imaginary);
            match name {
                Name::Magnitudes => (0..x_parts).for_each(|a| push(false, (a, None))),
                Name::Squares => (0..x_parts).for_each(|a| push(false, (a, Some(a)))),
                Name::Weights => push(false, (x_parts, None)),
                Name::Outliers => {}
                Name::Real | Name::Imaginary if y_parts == 0 => push(false, (part, None)),
                Name::Real | Name::Imaginary => {
                    for a in (0..x_parts).filter(|a| (a ^ part) < y_parts) {
                        // i·i is −1, and conjugating changes the sign of the first i.
                        let b = a ^ part;
                        let negated = a == 1 && (b == 1) != (self == Self::Dotc);
                        push(negated, (a, Some(x_parts + b)));
                    }
                }
            }
        }
        recipe
    }

    /// Whether each part of its result is just one total, or one total divided by the count.
    #[inline]
    pub(crate) fn is_linear(self, weighted: bool) -> bool {
        matches!(self, Self::Sum | Self::Asum | Self::Dot | Self::Dotc)
            || (self == Self::Mean && !weighted)
    }

    /// Whether it may be given weights or a second operand. A count and a digest ignore them.
    pub(crate) fn takes_y(self) -> bool {
        match self {
            Self::Sum | Self::Mean | Self::Variance(_) | Self::Std(_) => true,
            Self::Dot | Self::Dotc | Self::Count | Self::Digest => true,
            Self::Asum | Self::Norm => false,
        }
    }

    /// Whether its result depends on the number of terms.
    pub(crate) fn needs_count(self, weighted: bool) -> bool {
        match self {
            Self::Mean | Self::Variance(_) | Self::Std(_) => !weighted,
            Self::Count | Self::Digest => true,
            Self::Sum | Self::Asum | Self::Dot | Self::Dotc | Self::Norm => false,
        }
    }

    /// 1 if its result is real, 2 if it is complex, and 0 for an integer: a count or a digest.
    pub(crate) fn parts(self, x_parts: usize, y_parts: usize) -> usize {
        match self {
            Self::Sum | Self::Mean | Self::Dot | Self::Dotc => x_parts.max(y_parts),
            Self::Asum | Self::Norm | Self::Variance(_) | Self::Std(_) => 1,
            Self::Count | Self::Digest => 0,
        }
    }

    /// One part of a result, if the totals decide it. Exact ones always do.
    #[inline(always)]
    pub(crate) fn finish<N: Sum>(
        self,
        totals: &Totals<N>,
        part: usize,
        weighted: bool,
        format: Format,
    ) -> Option<f64> {
        let count = || N::Value::of_count(totals.count);
        match (self, &totals.sums) {
            (Self::Norm, [squares, ..]) => match squares.special()? {
                0.0 => squares.value().round_quotient(None, true, format),
                special => Some(special),
            },
            (Self::Mean, [weights, ..]) => {
                if weighted && weights.special()? != 0.0 {
                    return Some(f64::NAN);
                }
                let divisor = if weighted { weights.value() } else { count() };
                let sum = totals.sums[usize::from(weighted) + part];
                match (divisor.sign()?, sum.special()?) {
                    (0, _) => Some(f64::NAN),
                    (_, 0.0) => sum.value().round_quotient(Some(divisor), false, format),
                    (sign, special) => Some(special * f64::from(sign)),
                }
            }
            (Self::Variance(ddof) | Self::Std(ddof), &[squares, outliers, weights, re, im])
                if weighted =>
            {
                if weights.special()? != 0.0
                    || squares.special()? != 0.0
                    || weights.value().sign()? <= 0
                {
                    return Some(f64::NAN);
                }
                let squares = outliers.unfolded_into(squares.value())?;
                self.spread(weights.value(), ddof, squares, [re, im], format)
            }
            (Self::Variance(ddof) | Self::Std(ddof), &[squares, re, im, ..]) => {
                if totals.count == 0 || squares.special()? != 0.0 {
                    return Some(f64::NAN);
                }
                self.spread(count(), ddof, squares.value(), [re, im], format)
            }
            (Self::Sum | Self::Asum | Self::Dot | Self::Dotc | Self::Count | Self::Digest, _) => {
                totals.sums[part].round(format)
            }
        }
    }

    /// A variance or its root, of finite terms whose number or total weight `n` is positive.
    #[inline(always)]
    fn spread<N: Sum>(
        self,
        n: N::Value,
        ddof: f64,
        squares: N::Value,
        sums: [N; 2],
        format: Format,
    ) -> Option<f64> {
        let freedom = n.minus(&N::Value::of_float(ddof));
        if freedom.sign()? <= 0 {
            return Some(f64::NAN);
        }
        let root = matches!(self, Self::Std(_));
        deviations(&n, &squares, sums).round_quotient(Some(n.times(&freedom)), root, format)
    }
}

/// n·Σ|x|² − |Σx|², which is n times the sum of the squared deviations from the mean.
#[inline(always)]
pub(crate) fn deviations<N: Sum>(n: &N::Value, squares: &N::Value, sums: [N; 2]) -> N::Value {
    let mut spread = n.times(squares);
    for sum in sums.iter().filter(|sum| !sum.is_zero()) {
        spread = spread.minus(&sum.value().times(&sum.value()));
    }
    spread
}

/// A total that results are made from.
pub(crate) trait Sum: Copy {
    type Value: Value;

    /// The IEEE sum of the terms that are not finite, or 0 if there are none.
    fn special(self) -> Option<f64>;
    /// Whether it is plainly zero, as the imaginary part of real data is.
    fn is_zero(self) -> bool;
    /// The total, if all its terms are finite.
    fn value(self) -> Self::Value;
    fn round(self, format: Format) -> Option<f64>;
    /// The sum of `squares` and of the outliers that this total holds. Only an exact one can tell them apart.
    #[inline(always)]
    fn unfolded_into(self, squares: Self::Value) -> Option<Self::Value> {
        self.is_zero().then_some(squares)
    }
}

/// The arithmetic that the formulas need. `None` means that a ball is too wide to tell.
pub(crate) trait Value: Clone {
    fn of_count(count: u64) -> Self;
    fn of_float(x: f64) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn sign(&self) -> Option<i8>;
    /// Divides by the divisor if there is one (never zero), takes the `root` if asked, and rounds.
    fn round_quotient(self, divisor: Option<Self>, root: bool, format: Format) -> Option<f64>;
}

impl Sum for Ball {
    type Value = Self;

    #[inline(always)]
    fn special(self) -> Option<f64> {
        let high = self.high;
        (self.is_known()).then_some(if high.is_finite() { 0.0 } else { high })
    }
    #[inline(always)]
    fn is_zero(self) -> bool {
        self.high.bits() | self.low.bits() | self.radius.bits() == 0
    }
    #[inline(always)]
    fn value(self) -> Self {
        self
    }
    #[inline(always)]
    fn round(self, format: Format) -> Option<f64> {
        if self.high.is_finite() {
            self.round(format)
        } else {
            self.special()
        }
    }
}

impl Value for Ball {
    #[inline(always)]
    fn of_count(count: u64) -> Self {
        let high = count & (u64::MAX << if count >> 53 == 0 { 0 } else { 11 });
        Self::new(high as f64, (count - high) as f64, 0.0)
    }
    #[inline(always)]
    fn of_float(x: f64) -> Self {
        Self::exactly(x)
    }
    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        self.plus(other.negated())
    }
    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        Self::times(*self, *other)
    }
    #[inline(always)]
    fn sign(&self) -> Option<i8> {
        Self::sign(*self)
    }
    #[inline(always)]
    fn round_quotient(mut self, divisor: Option<Self>, root: bool, format: Format) -> Option<f64> {
        if format != Format::F64
            && let Some(rounded) =
                self.round_roughly(divisor.unwrap_or(Self::exactly(1.0)), root, format)
        {
            return Some(rounded);
        }
        // A tiny dividend is scaled up, which changes no bit of a result that is normal.
        let is_tiny =
            self.high.abs() < f64::pow2(-700) && self.high != 0.0 && format == Format::F64 && !root;
        if is_tiny {
            let up = f64::pow2(300);
            self = Self::new(self.high * up, self.low * up, self.radius * up);
        }
        if let Some(divisor) = divisor {
            Self::sign(divisor)?;
            self = self.over(divisor);
        }
        let rounded = if root { self.root() } else { self }.round(format)?;
        match is_tiny {
            true => (rounded.abs() > f64::pow2(-722)).then(|| rounded * f64::pow2(-300)),
            false => Some(rounded),
        }
    }
}

impl Sum for &Total {
    type Value = Big;

    fn special(self) -> Option<f64> {
        Some(self.special())
    }
    fn is_zero(self) -> bool {
        self.digits().1.is_empty()
    }
    fn value(self) -> Big {
        self.into()
    }
    #[inline(always)]
    fn round(self, format: Format) -> Option<f64> {
        Some(self.round(format))
    }
    fn unfolded_into(self, squares: Big) -> Option<Big> {
        Some(match Sum::is_zero(self) {
            true => squares,
            false => squares.minus(&Big::of_count(0).minus(&unfolded(self))),
        })
    }
}

impl Value for Big {
    fn of_count(count: u64) -> Self {
        Self::scaled(count.into(), 0)
    }
    fn of_float(x: f64) -> Self {
        let (count, exponent) = decompose(x);
        Self::scaled(count.into(), exponent)
    }
    fn minus(&self, other: &Self) -> Self {
        self.minus(other)
    }
    fn times(&self, other: &Self) -> Self {
        self.times(other)
    }
    fn sign(&self) -> Option<i8> {
        Some(self.sign())
    }
    fn round_quotient(self, divisor: Option<Self>, root: bool, format: Format) -> Option<f64> {
        Some(self.round_quotient(divisor.unwrap_or_else(|| Self::of_count(1)), root, format))
    }
}
