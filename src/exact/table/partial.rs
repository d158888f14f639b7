//! The totals of a weighted variance in a plain table of sums, for terms that come in pieces.
//!
//! Such a table merges and is stored as any other. Its first axis goes over the totals.

use alloc::string::String;
use alloc::vec::Vec;

use super::{Table, until};
use crate::exact::request::{MAX_TOTALS, Request, Statistic, Stop, Totals};
use crate::exact::sink::Output;
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::memory;

impl Table {
    /// A table with no terms, and an array for each total that a request has for a statistic. It is
    /// for one call's own use: it can't be stored.
    pub(crate) fn for_request(
        shape: &[usize],
        request: &Request<'_>,
        statistic: Statistic,
    ) -> Result<Self, String> {
        use Statistic::{Asum, Dot, Dotc, Sum};

        let is_moments = !matches!(statistic, Sum | Asum | Dot | Dotc);
        let mut table = Self::zeros(shape, is_moments, request.stop)?;
        let ((x, y), len) = (request.parts(), table.len());
        for totals in &mut table.sums[..statistic.totals(x, y).len()] {
            memory::resize(totals, len, Total::ZERO);
        }
        table.is_complex = x.max(y) == 2;
        Ok(table)
    }

    /// The totals of the weighted variance of each output of `request`, for
    /// [`write_weighted`](Self::write_weighted).
    ///
    /// # Errors
    ///
    /// As [`Request::check`] gives them, or if there are no weights.
    pub fn of_weighted(request: &Request<'_>) -> Result<Self, String> {
        let (shape, statistic) = (
            Vec::from_iter(request.output_shape()),
            Statistic::Variance(0.0),
        );
        let mut table = Self::for_request(&shape, request, statistic)?;
        table.add_totals(request, statistic)?;
        table.stacked(request)
    }

    /// The arrays of a table [for a request](Self::for_request) with weights, one after another.
    pub(crate) fn stacked(self, request: &Request<'_>) -> Result<Self, String> {
        request.y.as_ref().ok_or("there are no weights")?;
        let (mut stacked, len) = (Self::zeros(&[0], false, None)?, self.len());
        stacked.shape = [&[MAX_TOTALS], &self.shape[..]].concat();
        memory::reserve(&mut stacked.sums[0], MAX_TOTALS * len);
        self.sums
            .into_iter()
            .for_each(|totals| stacked.sums[0].extend(totals));
        stacked.sums[0].resize(MAX_TOTALS * len, Total::ZERO);
        Ok(stacked)
    }

    /// Writes the variance or the standard deviation of each output, from a table that
    /// [`of_weighted`](Self::of_weighted) gave, or from a merge of such.
    ///
    /// # Errors
    ///
    /// If it is another table or another statistic.
    ///
    /// # Panics
    ///
    /// If `out` is too short.
    pub fn write_weighted(
        &self,
        statistic: Statistic,
        format: Format,
        out: &mut [u8],
        stop: Option<Stop<'_>>,
    ) -> Result<(), String> {
        match statistic {
            _ if self.shape.first() != Some(&MAX_TOTALS) || self.is_moments => {
                return Err("these are not the totals of a weighted variance".into());
            }
            Statistic::Variance(ddof) | Statistic::Std(ddof) if ddof.is_finite() => {}
            _ => {
                return Err(
                    "these totals give only a variance or its root, for a finite ddof".into(),
                );
            }
        }
        let (output, len) = (
            Output::of_bytes(out, statistic, format, (1, 1)),
            self.len() / MAX_TOTALS,
        );
        with_default_float_env(|| {
            for index in until(len, stop).flatten() {
                let sums = core::array::from_fn(|total| &self.sums[0][total * len + index]);
                output.write(index, &Totals { sums, count: 0 });
            }
        });
        Ok(())
    }
}
