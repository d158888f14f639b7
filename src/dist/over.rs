//! The correctly rounded reductions, over the ranks of a [`Reducer`].

use alloc::format;
use alloc::vec::Vec;

use super::comm::Comm;
use super::{Error, Reducer};
use crate::exact::api::number::{Pod, Sealed};
use crate::exact::request::{Request, Statistic};
use crate::exact::{Along, Local, Number, Outputs, Reduce, Rounding, Whole};
use crate::float::Format;
use crate::protocol::{self, or_refuse};

/// The outputs `O` of a [`Reduce`], made of the terms of every rank. A result is then a `Result`.
///
/// It is also what [`Multiply::over`](crate::exact::Multiply::over) gives.
#[derive(Clone, Copy, Debug)]
pub struct Over<'c, O> {
    pub(super) reducer: Reducer<'c>,
    pub(super) outputs: O,
}

impl<O> Sealed for Over<'_, O> {}

impl<O: Local> Outputs for Over<'_, O> {
    type Of<V> = Result<O::Of<V>, Error>;

    #[inline]
    fn run<V: Pod>(
        &self,
        request: &Request<'_>,
        statistic: Statistic,
        format: Format,
    ) -> Self::Of<V> {
        let (comm, len) = (self.reducer.open()?, request.output_shape().product());
        if len > 1 << 16 {
            // An axis that is out of range reduces nothing, so the outputs may not fit.
            or_refuse(&comm, request.check(statistic))?;
            check_memory::<V>(&comm, len)?;
        }
        O::collect(len, |out| reduce(&comm, request, statistic, format, out))
    }
}

/// Compiled once, in this crate.
fn reduce(
    comm: &Comm,
    request: &Request<'_>,
    statistic: Statistic,
    format: Format,
    out: &mut [u8],
) -> Result<(), Error> {
    protocol::reduce(comm, request, statistic, format, out)
}

/// Tells the other ranks if this one has no memory for its results.
pub(super) fn check_memory<V>(comm: &Comm, len: usize) -> Result<(), Error> {
    let reserved = Vec::<V>::new().try_reserve_exact(len);
    let message = |_| format!("there is no memory for {len} results");
    or_refuse(comm, reserved.map_err(message))
}

impl<'a, T: Number, P: Rounding, O: Outputs> Reduce<'a, T, P, O>
where
    for<'c> Over<'c, O>: Outputs,
{
    /// Reduces over the ranks too: each has some of the terms of each output, or none, and all get
    /// the results of one rank that had them all. Call it after [`axes`](Reduce::axes) or
    /// [`groups`](Reduce::groups). It uses threads if either this or the reducer says so.
    ///
    /// ```
    /// use mpi::traits::*;
    /// use reproblas::{dist, exact::Reduce};
    ///
    /// dist::run(|world| {
    ///     let reducer = dist::Reducer::new(world);
    ///     let mine = [[1.0, 0.1], [3.0, 0.1]];
    ///     assert_eq!(Reduce::of(&mine).axes(&[0]).over(&reducer).var(0)?, [1.0, 0.0]);
    ///     assert_eq!(Reduce::of(&mine).over(&reducer).count()?, 4 * world.size() as u64);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// A result never panics. It is the same [`Error`] on every rank if they disagree on the
    /// statistic, its precision, whether NaNs are skipped, which operands are there or are complex,
    /// the axes that are kept, or the outputs' shape; or if any has a bad shape, axis or key. Their
    /// layouts, masks, input precisions and lengths along the reduced axes may differ.
    #[inline]
    pub fn over<'c, const K: usize>(
        mut self,
        reducer: &Reducer<'c, K>,
    ) -> Reduce<'a, T, P, Over<'c, O>> {
        let reducer = reducer.with_fold();
        self.request.parallel |= reducer.parallel;
        self.with(|outputs| Over { reducer, outputs })
    }
}

impl<T: Number, P: Rounding> Reduce<'_, T, P, Over<'_, Along>> {
    /// The shape of the results.
    #[must_use]
    pub fn shape(&self) -> Vec<usize> {
        self.request.output_shape().collect()
    }
}

impl<T: Number, P: Rounding> Reduce<'_, T, P, Over<'_, Whole>> {
    /// The lowest rank that has a term that is Inf or NaN, and the index there of its first one.
    /// All ranks get both. Their arrays may have any shapes.
    ///
    /// # Errors
    ///
    /// As [`over`](Reduce::over) gives them.
    pub fn first_nonfinite(&self) -> Result<Option<(mpi::Rank, Vec<usize>)>, Error> {
        protocol::first_nonfinite(&self.outputs.reducer.open()?, &self.request)
    }
}
