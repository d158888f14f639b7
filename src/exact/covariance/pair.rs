//! The totals of a pair of variables, and the formulas that make a result of them.

use crate::exact::ball::probe;
use crate::exact::request::statistic::{Sum, Value, deviations};
use crate::exact::total::Total;
use crate::float::Format;

/// A result for each pair of variables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairwise {
    /// Σ (x − x̄)·conj(y − ȳ) / (n − ddof), for this finite ddof.
    Covariance(f64),
    /// That over the root of the product of the two variances.
    Correlation,
}

// The places of a pair's totals. Those that a real covariance needs come first, and then those
// that a real correlation does.
pub(super) const COUNT: usize = 0;
/// The real and the imaginary part of Σ x·conj(y).
pub(super) const PRODUCTS: [usize; 2] = [1, 6];
/// Those of Σx, and those of Σy.
pub(super) const SUMS: [[usize; 2]; 2] = [[2, 7], [3, 8]];
/// Σ|x|² and Σ|y|².
pub(super) const SQUARES: [usize; 2] = [4, 5];

/// The totals of the variables x and y, over the observations that both have.
#[derive(Clone, Default)]
pub(crate) struct Pair<N>(pub(crate) [N; 9]);

/// The real part of the result for x and y, its imaginary part, and that of the result for y and x.
pub(super) type Outcome = [f64; 3];

impl Pairwise {
    pub(super) fn check(self) -> Result<(), &'static str> {
        match self {
            Self::Covariance(ddof) if !ddof.is_finite() => Err("ddof must be finite"),
            _ => Ok(()),
        }
    }

    /// How many of a pair's totals it uses, for variables with so many parts.
    pub(crate) fn totals(self, parts: usize) -> usize {
        match (self, parts) {
            (Self::Covariance(_), 1) => SQUARES[0],
            (Self::Correlation, 1) => PRODUCTS[1],
            _ => 9,
        }
    }

    /// [`finish`](Self::finish), for exact totals.
    pub(super) fn exact(self, pair: &Pair<Total>, kind: (bool, bool), format: Format) -> Outcome {
        probe::count_exact_output();
        let outcome = self.finish(&Pair(pair.0.each_ref()), kind, format);
        outcome.expect("exact totals decide")
    }

    /// The result, if the totals decide it. Exact ones always do. It `is_diagonal` if y is x.
    #[inline(always)]
    pub(super) fn finish<N: Sum>(
        self,
        pair: &Pair<N>,
        (is_complex, is_diagonal): (bool, bool),
        format: Format,
    ) -> Option<Outcome> {
        const UNDEFINED: Option<Outcome> = Some([f64::NAN; 3]);

        let (n, sums) = (
            pair.0[COUNT].value(),
            SUMS.map(|parts| parts.map(|at| pair.0[at])),
        );
        for sum in sums.as_flattened() {
            if sum.special()? != 0.0 {
                return UNDEFINED;
            }
        }
        if n.sign()? <= 0 {
            return UNDEFINED;
        }
        let divisor = match self {
            Self::Covariance(ddof) => {
                let freedom = n.minus(&N::Value::of_float(ddof));
                if freedom.sign()? <= 0 {
                    return UNDEFINED;
                }
                n.times(&freedom)
            }
            Self::Correlation => {
                let (x, y) = (pair.spread(0), pair.spread(1));
                match (x.sign(), y.sign()) {
                    (Some(0), _) | (_, Some(0)) => return UNDEFINED,
                    (Some(_), Some(_)) => x.times(&y),
                    _ => return None,
                }
            }
        };
        let round = |part: usize| {
            let cross = pair.cross(part, is_complex);
            let (sign, divisor) = (cross.sign()?, Some(divisor.clone()));
            let rounded = match self {
                _ if sign == 0 => 0.0,
                Self::Covariance(_) => cross.round_quotient(divisor, false, format)?,
                Self::Correlation => {
                    f64::from(sign) * cross.times(&cross).round_quotient(divisor, true, format)?
                }
            };
            // A true zero is +0 in both triangles.
            Some([rounded, if sign == 0 { 0.0 } else { -rounded }])
        };
        let [im, conjugate] = if is_complex && !is_diagonal {
            round(1)?
        } else {
            [0.0; 2]
        };
        Some([round(0)?[0], im, conjugate])
    }
}

impl<N: Sum> Pair<N> {
    /// n times the sum of the squared deviations of x for 0, or of y for 1.
    #[inline(always)]
    pub(super) fn spread(&self, side: usize) -> N::Value {
        let [n, squares] = [COUNT, SQUARES[side]].map(|at| self.0[at].value());
        deviations(&n, &squares, SUMS[side].map(|at| self.0[at]))
    }

    /// One part of n·Σ x·conj(y) − Σx·conj(Σy), which is n times the sum of the products of the
    /// deviations. No shift of x or y changes it.
    #[inline(always)]
    pub(super) fn cross(&self, part: usize, is_complex: bool) -> N::Value {
        let total = |at: usize| self.0[at].value();
        let product = |x: usize, y: usize| total(SUMS[0][x]).times(&total(SUMS[1][y]));
        let cross = total(COUNT).times(&total(PRODUCTS[part]));
        match (part, is_complex) {
            (0, false) => cross.minus(&product(0, 0)),
            (0, true) => cross.minus(&product(0, 0)).minus(&product(1, 1)),
            _ => cross.minus(&product(1, 0).minus(&product(0, 1))),
        }
    }
}
