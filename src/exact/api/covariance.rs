//! `Reduce::cov` and `Reduce::corrcoef`.

use alloc::vec::Vec;

use super::number::{Number, Precision, Rounding};
use super::reduce::{Along, Local, Reduce, or_panic};
use crate::exact::covariance::{Pairwise, Variables};

impl<T: Number, P: Rounding> Reduce<'_, T, P, Along> {
    /// The covariance Σ (x − x̄)·conj(y − ȳ) / (n − `ddof`) of each pair of outputs, about their true
    /// means, as a row-major matrix. So the axes that are reduced are those of the observations.
    ///
    /// A pair has the observations that neither variable leaves out, for its means too. A result is
    /// NaN if n ≤ `ddof`, or one of those is not finite.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// let rows = [[3e9, 4.0], [3e9 + 1.0, 2.0], [3e9 + 2.0, 1.0], [3e9 + 4.0, 0.0]];
    /// assert_eq!(Reduce::of(&rows).axes(&[0]).cov(1)[1], -2.75);
    /// ```
    ///
    /// # Panics
    ///
    /// As other results do, and if there are weights.
    #[must_use]
    #[track_caller]
    pub fn cov(&self, ddof: u32) -> Vec<T::In<P::To>> {
        self.pairs(Pairwise::Covariance(ddof.into()))
    }

    /// Each true [`cov`](Self::cov) over the true root of the product of the pair's variances. So a
    /// real one never passes 1. It is NaN if a variance is 0, and panics as `cov` does.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// let variables = [[0.1, 0.2, 0.4], [0.2, 0.4, 0.8]];
    /// assert_eq!(Reduce::of(&variables).axes(&[1]).corrcoef(), [1.0; 4]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn corrcoef(&self) -> Vec<T::In<P::To>> {
        self.pairs(Pairwise::Correlation)
    }

    #[track_caller]
    fn pairs(&self, statistic: Pairwise) -> Vec<T::In<P::To>> {
        let len = or_panic(Variables::new(&self.request, statistic)).len();
        or_panic(Along::collect(len * len, |out| {
            self.request.run_pairs(statistic, P::To::FORMAT, out)
        }))
    }
}
