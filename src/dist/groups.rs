//! Groups over ranks: with all the results on every rank, or each on the rank that owns it.

use alloc::format;
use alloc::vec::Vec;

use mpi_ext::Blocks;

use super::comm::Comm;
use super::over::{Over, check_memory};
use super::{Error, Reducer};
use crate::AsVector;
use crate::exact::api::number::{Pod, Sealed};
use crate::exact::groups::keys::Keys;
use crate::exact::request::{Request, Statistic};
use crate::exact::{Along, Groups, Key, Local, Number, Outputs, Reduce, Rounding};
use crate::float::Format;
use crate::protocol::{self, Transport, or_refuse};
use crate::view::element_count;

/// The results of [`Reduce::scatter`]: a row for each index that this rank owns.
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'a> {
    keys: Keys<'a>,
    blocks: Blocks,
}

impl Sealed for Scatter<'_> {}

impl Outputs for Over<'_, Groups<'_>> {
    type Of<V> = Result<Vec<V>, Error>;

    fn run<V: Pod>(
        &self,
        request: &Request<'_>,
        statistic: Statistic,
        format: Format,
    ) -> Self::Of<V> {
        let query = (request, statistic, format);
        collect(&self.reducer, query, &self.outputs.0, None)
    }
}

impl Outputs for Over<'_, Scatter<'_>> {
    type Of<V> = Result<Vec<V>, Error>;

    fn run<V: Pod>(
        &self,
        request: &Request<'_>,
        statistic: Statistic,
        format: Format,
    ) -> Self::Of<V> {
        let Scatter { keys, blocks } = &self.outputs;
        let query = (request, statistic, format);
        collect(&self.reducer, query, keys, Some(blocks))
    }
}

type Query<'a> = (&'a Request<'a>, Statistic, Format);

fn collect<V: Pod>(
    reducer: &Reducer<'_>,
    query: Query<'_>,
    keys: &Keys<'_>,
    blocks: Option<&Blocks>,
) -> Result<Vec<V>, Error> {
    let comm = reducer.open()?;
    let mut shape = or_refuse(&comm, keys.output_shape(query.0))?;
    if let Some(blocks) = blocks {
        let (parts, ranks) = (blocks.parts(), comm.ranks());
        let own = blocks.len(comm.rank() as usize).ok();
        let own = own.filter(|_| parts == ranks);
        let misfit = || format!("the blocks have {parts} parts, but there are {ranks} ranks");
        shape[0] = or_refuse(&comm, own.ok_or_else(misfit))?;
    }
    let len = element_count(&shape).unwrap_or(usize::MAX);
    check_memory::<V>(&comm, len)?;
    Along::collect(len, |out| write(&comm, query, keys, blocks, out))
}

/// Compiled once, in this crate.
fn write(
    comm: &Comm,
    (request, statistic, format): Query<'_>,
    keys: &Keys<'_>,
    blocks: Option<&Blocks>,
    out: &mut [u8],
) -> Result<(), Error> {
    let Some(blocks) = blocks else {
        return protocol::reduce_groups(comm, request, keys, statistic, format, out);
    };
    let block = |rank| blocks.range(rank).expect("there is a block for each rank");
    protocol::scatter(comm, request, (keys, &block), statistic, format, out)
}

impl<'a, T: Number, P: Rounding> Reduce<'a, T, P> {
    /// Sends row i, along the first axis, to the rank that owns the global index `indices[i]` in
    /// `blocks`. A result is then a `Vec` with a row for each index that this rank owns, made of
    /// the terms of every rank. Indices may repeat, and come in any order.
    ///
    /// That is finite-element assembly, particle deposition, or adding ghost cells to their owners.
    /// A rank's memory and traffic follow what it passes and owns, and never the global size.
    ///
    /// ```
    /// use mpi::traits::*;
    /// use reproblas::dist::{self, Blocks, Reducer};
    /// use reproblas::exact::Reduce;
    ///
    /// dist::run(|world| {
    ///     let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    ///     let (cells, reducer) = (Blocks::new(ranks, ranks)?, Reducer::new(world));
    ///     let (next, flows) = ((rank + 1) % ranks, [1e16, 1.0, -1e16]);
    ///     let mine = Reduce::of(&flows).scatter(&[rank, rank, next], &cells, &reducer).sum()?;
    ///     assert_eq!(mine, [1.0]);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// It fails on every rank as [`over`](Self::over) does, if any index is out of range, and
    /// unless `blocks` has a part for each rank.
    pub fn scatter<'c, I: Key, const K: usize>(
        self,
        indices: &'a (impl AsVector<Elem = I> + ?Sized),
        blocks: &Blocks,
        reducer: &Reducer<'c, K>,
    ) -> Reduce<'a, T, P, Over<'c, Scatter<'a>>> {
        let (grouped, blocks) = (self.groups(indices, blocks.items()).over(reducer), *blocks);
        grouped.with(|Over { reducer, outputs }| {
            let outputs = Scatter {
                keys: outputs.0,
                blocks,
            };
            Over { reducer, outputs }
        })
    }
}
