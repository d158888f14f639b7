//! The results of [`Pieces`], over the ranks of a [`Reducer`].

use alloc::vec;
use alloc::vec::Vec;

use mpi_ext::attendance::Manner;

use super::collectives::check_manner;
use super::{Error, Reducer};
use crate::exact::Pieces;
use crate::float::with_default_float_env;
use crate::protocol::{StartedPieces, reduce_pieces};

impl Pieces<'_> {
    /// The [`results`](Self::results) of the pieces of every rank. Each may have any, or none.
    ///
    /// Up to four results cost one message, the check that the ranks agree included.
    ///
    /// ```
    /// use mpi::traits::*;
    /// use reproblas::{dist, exact::Pieces};
    ///
    /// dist::run(|world| {
    ///     let (r, w) = ([3.0, 4.0], [1.0, 0.5]);
    ///     let mut pieces = Pieces::new(2);
    ///     pieces.add_dot(0, &r, &w);
    ///     pieces.add_squares(1, &r);
    ///     let ranks = f64::from(world.size());
    ///     assert_eq!(pieces.global_results(&dist::Reducer::new(world))?, [5.0 * ranks, 25.0 * ranks]);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// The same on every rank, if they disagree on the number of results or on the roots, or if any
    /// has a bad piece; and as for [any collective](Reducer#errors).
    pub fn global_results<const K: usize>(
        &self,
        reducer: &Reducer<'_, K>,
    ) -> Result<Vec<f64>, Error> {
        self.over(reducer.with_fold())
    }

    /// Compiled once, in this crate.
    fn over(&self, reducer: Reducer<'_>) -> Result<Vec<f64>, Error> {
        let (comm, mut results) = (reducer.open()?, vec![0.0; self.roots.len()]);
        with_default_float_env(|| reduce_pieces(&comm, &self.list, &self.roots, &mut results))?;
        Ok(results)
    }

    /// The [`global_results`](Self::global_results), and what `work` returns, which runs while up
    /// to 20 of them travel. It runs exactly once, even if the call fails, so it may communicate too.
    ///
    /// **All ranks must make this call together,** as for [`Reducer::overlap`].
    ///
    /// # Errors
    /// As for [`global_results`](Self::global_results).
    pub fn overlap<const K: usize, R>(
        &self,
        reducer: &Reducer<'_, K>,
        work: impl FnOnce() -> R,
    ) -> Result<(Vec<f64>, R), Error> {
        let (mut work, mut output) = (Some(work), None);
        let mut work_once = || {
            if let Some(work) = work.take() {
                output = Some(work());
            }
        };
        let results = self.during(reducer.with_fold(), &mut work_once);
        work_once();
        results.map(|it| {
            (
                it,
                output.unwrap_or_else(|| unreachable!("the work has run")),
            )
        })
    }

    fn during(&self, reducer: Reducer<'_>, work: &mut dyn FnMut()) -> Result<Vec<f64>, Error> {
        let (comm, len) = (reducer.open_for(Manner::Pieces)?, self.roots.len());
        let mut call =
            with_default_float_env(|| StartedPieces::new(&comm, &self.list, len, &self.roots));
        comm.all_reduce_during(&mut [call.message()], &mut || {
            work();
            check_manner(&comm);
        })?;
        let mut results = vec![0.0; len];
        with_default_float_env(|| call.finish(&comm, &self.list, &mut results))?;
        Ok(results)
    }
}
