//! Element-wise sums of plain numbers over the ranks.
//!
//! One number needs no accumulator on the wire. Each rank takes a block of the elements, receives
//! every rank's values for it, sums them, and shares the sums: the bytes of a ring all-reduce.
//! That takes a message between each two ranks, so short arrays go as accumulators instead.

use alloc::vec;
use alloc::vec::Vec;

use mpi_ext::Blocks;

use super::bytes;
use super::call::{Call, Method};
use super::comm::{Comm, Layout, Pattern};
use super::envelope;
use super::error::Error;
use super::protocol::{self, PIECE};
use crate::{Binned, Blas, Matrix, Scalar};

/// The fewest elements in a block that are worth a message of their own.
const SHORTEST_BLOCK: usize = 32;
/// The bytes that go from one rank to another in a round.
const BLOCK: usize = 256 << 10;
/// The most bytes in a round, which keeps MPI's offsets in an `int`.
const ROUND: usize = 1 << 30;
/// Accumulators may take this much memory, however short the input.
const ALLOWANCE: usize = 64 << 10;

pub(super) fn all_sum<T: Scalar, const K: usize>(comm: &Comm, x: &mut [T]) -> Result<(), Error> {
    let call = Call {
        count: x.len(),
        ..Call::new(Method::AllSum)
    };
    let accumulator = size_of::<Binned<T, K>>();
    let check = |batch: &mut Vec<Binned<T, K>>| protocol::reduce(comm, &call, Pattern::All, batch);
    if x.len() <= envelope::FIRST_ROOM / accumulator {
        return as_accumulators(x, check);
    }
    check(&mut Vec::new())?;

    if x.len() / comm.ranks() < SHORTEST_BLOCK {
        let piece = size_of_val(x).clamp(ALLOWANCE, PIECE) / accumulator;
        x.chunks_mut(piece).try_for_each(|x| {
            as_accumulators::<T, K>(x, |batch| {
                protocol::reduce_agreed(comm, Pattern::All, batch)
            })
        })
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
    x.iter_mut()
        .zip(&totals)
        .for_each(|(x, total)| *x = total.value());
    Ok(())
}

fn by_blocks<T: Scalar>(comm: &Comm, x: &mut [T], fold: usize) -> Result<(), Error> {
    let size = size_of::<T>();
    let round = x
        .len()
        .min(BLOCK.saturating_mul(comm.ranks()).min(ROUND) / size);
    let longest = round.div_ceil(comm.ranks());
    let mut scratch = vec![T::ORIGIN; longest * (comm.ranks() + 1)];
    let (sums, terms) = scratch.split_at_mut(longest);
    let blas = Blas::with_fold(fold).expect("the fold was checked at compile time");

    for x in x.chunks_mut(round) {
        let blocks = Blocks::new(x.len(), comm.ranks()).expect("there is a rank");
        let own = blocks
            .len(comm.rank() as usize)
            .expect("each rank has a block");
        let spread = Layout::new(blocks.ranges().map(|block| block.len() * size));
        let stacked = Layout::new(blocks.ranges().map(|_| own * size));
        let (sums, terms) = (&mut sums[..own], &mut terms[..own * comm.ranks()]);

        comm.all_to_all(
            (bytes::of_numbers(x), &spread),
            (bytes::of_numbers(terms), &stacked),
        )?;
        blas.row_sums(&Matrix::col_major(terms, own, comm.ranks()), sums);
        comm.all_gather(bytes::of_numbers(sums), (bytes::of_numbers(x), &spread))?;
    }
    Ok(())
}
