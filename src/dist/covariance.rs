//! Covariances and correlations, with the observations split over the ranks.

use alloc::vec::Vec;

use super::Error;
use super::over::{Over, check_memory};
use crate::exact::covariance::{Pairwise, Variables};
use crate::exact::{Along, Local, Number, Precision, Reduce, Rounding};
use crate::protocol::{self, or_refuse};

impl<T: Number, P: Rounding> Reduce<'_, T, P, Over<'_, Along>> {
    /// The covariance matrix of every rank's observations.
    ///
    /// # Errors
    /// The same on every rank, as for any result [over ranks](Reduce::over).
    pub fn cov(&self, ddof: u32) -> Result<Vec<T::In<P::To>>, Error> {
        self.pairs(Pairwise::Covariance(ddof.into()))
    }

    /// Their correlation matrix.
    ///
    /// # Errors
    /// As [`cov`](Self::cov) gives them.
    pub fn corrcoef(&self) -> Result<Vec<T::In<P::To>>, Error> {
        self.pairs(Pairwise::Correlation)
    }

    fn pairs(&self, statistic: Pairwise) -> Result<Vec<T::In<P::To>>, Error> {
        let comm = self.outputs.reducer.open()?;
        let len = or_refuse(&comm, Variables::new(&self.request, statistic))?.len();
        check_memory::<T::In<P::To>>(&comm, len * len)?;
        Along::collect(len * len, |out| {
            protocol::covariance(&comm, &self.request, statistic, P::To::FORMAT, out)
        })
    }
}
