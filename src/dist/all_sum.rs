//! Element-wise sums of plain numbers over the ranks.
//!
//! One number needs no accumulator on the wire. Each rank takes a block of the elements, receives
//! every rank's values for it, sums them, and shares the sums: the bytes of a ring all-reduce.
//! That takes a message between each two ranks, so a short array goes whole to every rank, which
//! sums all of it. On too many ranks for that, it goes as accumulators.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::{repeat_n, zip};

use mpi_ext::Blocks;

use super::Error;
use super::comm::{Comm, Partition};
use crate::protocol::bytes;
use crate::protocol::{self, Arguments, Method, PIECE, Transport, envelope};
use crate::{Binned, Blas, Matrix, Scalar};

/// The most terms, over all ranks, that cost less to sum on every rank than another message.
const GATHERED: usize = 512;
/// The fewest elements in a block that are worth a message of their own.
const SHORTEST_BLOCK: usize = 32;
/// The bytes that go from one rank to another in a round.
const BLOCK: usize = 256 << 10;
/// The most bytes in a round, which keeps MPI's offsets in an `int`.
const ROUND: usize = 1 << 30;
/// Accumulators may take this much memory, however short the input.
const ALLOWANCE: usize = 64 << 10;

pub(super) fn all_sum<T: Scalar, const K: usize>(comm: &Comm, x: &mut [T]) -> Result<(), Error> {
    let mut arguments = Arguments::new(Method::AllSum);
    arguments.count = x.len();
    let accumulator = size_of::<Binned<T, K>>();
    let check = |batch: &mut Vec<Binned<T, K>>| protocol::all_reduce(comm, &arguments, batch);
    if x.len() <= envelope::OPENING_CAPACITY / accumulator {
        return as_accumulators(x, check);
    }
    check(&mut Vec::new())?;

    if x.len().saturating_mul(comm.ranks()) <= GATHERED {
        by_gathering(comm, x, K)
    } else if x.len() / comm.ranks() < SHORTEST_BLOCK {
        let piece = size_of_val(x).clamp(ALLOWANCE, PIECE) / accumulator;
        let reduce = |batch: &mut Vec<Binned<T, K>>| protocol::all_reduce_agreed(comm, batch);
        (x.chunks_mut(piece)).try_for_each(|x| as_accumulators(x, reduce))
    } else {
        by_blocks(comm, x, K)
    }
}

fn as_accumulators<T: Scalar, const K: usize>(
    x: &mut [T],
    reduce: impl FnOnce(&mut Vec<Binned<T, K>>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut totals = x.iter().map(|&term| Binned::from(term)).collect();
    reduce(&mut totals)?;
    zip(x, totals).for_each(|(x, total)| *x = total.value());
    Ok(())
}

fn by_gathering<T: Scalar>(comm: &Comm, x: &mut [T], fold: usize) -> Result<(), Error> {
    let mut terms = vec![T::ORIGIN; x.len() * comm.ranks()];
    let stacked = Partition::new(&mut terms, repeat_n(x.len(), comm.ranks()));
    comm.all_gather(bytes::of_numbers(x), stacked)?;
    sum_ranks(&terms, comm.ranks(), x, fold);
    Ok(())
}

/// `terms` has each rank's values for all of `sums`, one rank after another.
fn sum_ranks<T: Scalar>(terms: &[T], ranks: usize, sums: &mut [T], fold: usize) {
    let blas = Blas::with_fold(fold).expect("the fold was checked at compile time");
    blas.row_sums(&Matrix::col_major(terms, sums.len(), ranks), sums);
}

fn by_blocks<T: Scalar>(comm: &Comm, x: &mut [T], fold: usize) -> Result<(), Error> {
    let ranks = comm.ranks();
    let round = (BLOCK.saturating_mul(ranks).min(ROUND) / size_of::<T>()).min(x.len());
    let longest = round.div_ceil(ranks);
    let mut scratch = vec![T::ORIGIN; longest * (ranks + 1)];
    let (sums, terms) = scratch.split_at_mut(longest);

    for x in x.chunks_mut(round) {
        let blocks = Blocks::new(x.len(), ranks).expect("there is a rank");
        let own = blocks.len(comm.rank() as usize).expect("it has a block");
        let lengths = || blocks.ranges().map(|block| block.len());
        let (sums, terms) = (&mut sums[..own], &mut terms[..own * ranks]);

        let stacked = Partition::new(terms, repeat_n(own, ranks));
        comm.all_to_all(Partition::new(x, lengths()), stacked)?;
        sum_ranks(terms, ranks, sums, fold);
        comm.all_gather(bytes::of_numbers(sums), Partition::new(x, lengths()))?;
    }
    Ok(())
}
