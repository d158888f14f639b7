//! The checked collectives that need more of MPI than an all-reduce. Each opens as the protocol
//! says, so ranks that call different ones still meet and are told so. Only `overlap` can't meet
//! the others, since MPI never matches a non-blocking collective with a blocking one.

use alloc::format;
use alloc::vec::Vec;
use std::ops::Range;

use mpi_ext::Blocks;

use super::Error;
use super::comm::{Comm, Pattern};
use super::job;
use super::merge::{count, running};
use crate::protocol::bytes::{self, Scratch};
use crate::protocol::{
    self, Arguments, Message, Method, Opening, PIECE, Part, Parts, Payload, Plain, Transport,
    envelope,
};

/// Up to so many ranks, each can send its opening message to all the others.
const FEW_RANKS: usize = 4;

/// A reduction to a root, or a scan, in place.
pub(super) fn reduce(comm: &Comm, to: Pattern, mut batch: &mut dyn Parts) -> Result<(), Error> {
    let mut arguments = Arguments::new(Method::AllReduce);
    match to {
        Pattern::All => {}
        Pattern::Root(root) => (arguments.method, arguments.root) = (Method::Reduce, root),
        Pattern::Scan => arguments.method = Method::Scan,
        Pattern::ExclusiveScan => arguments.method = Method::ExclusiveScan,
    }
    let (mut opening, receives) = (Opening::EMPTY, comm.receives(to));
    match opening.exchange(comm, &arguments, &mut batch)? {
        Some(merged) if receives => envelope::unpack(merged, batch),
        Some(_) => {}
        None => protocol::send_agreed(batch, 1, receives, |one| comm.reduce(to, &mut one[0]))?,
    }
    let empties = to == Pattern::ExclusiveScan && !receives;
    if empties {
        batch.each_part(&mut |_, empty| empty.fill(0));
    }
    let add_integers = |integers: &mut [u64]| {
        let mut part = Part(Payload::Plain(Plain::Sum), bytes::of_integers(integers));
        protocol::send_agreed(&mut part, 1, receives, |one| comm.reduce(to, &mut one[0]))?;
        if empties {
            integers.fill(0);
        }
        Ok(receives || empties)
    };
    protocol::reduce_tables(comm, &add_integers, batch)
}

/// An all-reduce that runs `work` while the batch travels. It may fail before running `work`;
/// `work` must do nothing when called again.
pub(super) fn overlap(
    comm: &Comm,
    batch: &mut impl Parts,
    work: &mut dyn FnMut(),
) -> Result<(), Error> {
    let (mut opening, arguments) = (Opening::EMPTY, Arguments::new(Method::Overlap));
    opening.fill(comm, &arguments, batch);
    // A larger batch hasn't left yet, and the work is to overlap with that.
    let mut early_work = opening.carries.then_some(&mut *work);
    let meanwhile = &mut || {
        early_work.iter_mut().for_each(|work| work());
        check_manner(comm);
    };
    match comm.ranks() {
        ..=FEW_RANKS => comm.gather_during(opening.message(), meanwhile)?,
        _ => comm.all_reduce_during(&mut [opening.message()], meanwhile)?,
    }
    if opening.failed() {
        // Ranks with a small batch are in their work already, and may be waiting there for ours.
        work();
        // The work may have finalised MPI.
        running()?;
    }
    if let Some(merged) = opening.outcome(comm, &arguments, batch)? {
        envelope::unpack(merged, batch);
    } else {
        let deliver = |all: &mut [Message]| comm.all_reduce_during(all, work);
        protocol::send_agreed(batch, usize::MAX, true, deliver)?;
    }
    protocol::reduce_tables(comm, &protocol::to_all(comm), batch)
}

/// Ends the job if another rank has started a collective that MPI won't match with this rank's.
pub(super) fn check_manner(comm: &Comm) {
    if let Some(rank) = comm.attendance.one_that_differs() {
        let mistake = format!("called overlap, but rank {rank} called another collective");
        job::abort(&mistake, job::FAILED);
    }
}

/// Reduces each rank's own block of one array, in place.
pub(super) fn reduce_scatter(comm: &Comm, mut array: Part, blocks: &Blocks) -> Result<(), Error> {
    let (mut opening, size) = (Opening::EMPTY, array.0.size());
    let mut arguments = Arguments::new(Method::ReduceScatter);
    (arguments.count, arguments.local) = (array.1.len() / size, [blocks.items(), blocks.parts()]);
    let merged = opening.exchange(comm, &arguments, &mut array)?;

    let Part(payload, all) = array;
    let in_bytes = |items: Range<usize>| items.start * size..items.end * size;
    let own = blocks.range(comm.rank() as usize).expect("it was checked");
    if let Some(merged) = merged {
        let merged = envelope::only_array(merged, all.len());
        all[in_bytes(own.clone())].copy_from_slice(&merged[in_bytes(own)]);
        return Ok(());
    }

    // Each round takes `step` items of every block, so that all ranks share in the merging.
    let step = (PIECE / size / comm.ranks()).max(1);
    let longest = blocks.items().div_ceil(comm.ranks());
    let (mut send, mut receive) = (Scratch::default(), Scratch::default());
    for done in (0..longest).step_by(step) {
        let next = |block: Range<usize>| {
            let start = block.end.min(block.start + done);
            start..block.end.min(start + step)
        };
        let counts: Vec<_> = blocks.ranges().map(|b| count(next(b).len())).collect();
        let send = send.take(all.len().min(step * comm.ranks() * size));
        let mut filled = 0;
        for part in blocks.ranges().map(|block| &all[in_bytes(next(block))]) {
            send[filled..][..part.len()].copy_from_slice(part);
            filled += part.len();
        }
        let receive = receive.take(step.min(longest) * size);
        comm.reduce_scatter(payload.item(), &counts, send, receive)?;
        let mine = &mut all[in_bytes(next(own.clone()))];
        mine.copy_from_slice(&receive[..mine.len()]);
    }
    Ok(())
}
