//! The messages of each collective call.
//!
//! Every call opens with the same all-reduce of one small envelope, so ranks that make different
//! calls still meet in it and learn that they disagree. A small batch rides along, and the call
//! is done. A larger one follows, now that its shape is known to be the same everywhere.
//!
//! Results arrive in scratch memory, since MPI's in-place marker is out of the `mpi` crate's reach.

use alloc::vec::Vec;
use std::ops::Range;

use mpi_ext::Blocks;

use super::batch::Parts;
use super::bytes::Scratch;
use super::call::{self, Call};
use super::comm::{Comm, Message, Pattern, count};
use super::envelope::{self, FIRST, Load};
use super::error::Error;
use super::merge::Unit;

/// The most bytes in one reduction. It bounds scratch memory, and keeps counts within an `int`.
pub(super) const PIECE: usize = 4 << 20;

/// The envelope that opens a call.
#[repr(C, align(64))]
struct Opening {
    send: [u8; FIRST],
    receive: [u8; FIRST],

    /// Whether the batch is inside.
    carries: bool,
}

impl Opening {
    #[inline(always)]
    fn new() -> Self {
        Self {
            send: [0; FIRST],
            receive: [0; FIRST],

            carries: false,
        }
    }

    #[inline(always)]
    fn fill(&mut self, comm: &Comm, call: &Call, batch: &mut impl Parts, may_carry: bool) {
        envelope::address(&mut self.send, call.digest(batch), call.is_faulty(comm));
        self.carries = may_carry && Load::of(batch).fits_first();
        if self.carries {
            envelope::pack(&mut self.send, batch);
        }
    }

    #[inline(always)]
    fn message(&mut self) -> Message<'_> {
        Message {
            unit: Unit::Envelope(FIRST),
            send: &self.send,
            receive: &mut self.receive,
        }
    }

    #[inline(always)]
    fn verdict(&self, comm: &Comm, call: &Call, batch: &mut dyn Parts) -> Result<(), Error> {
        match envelope::is_disputed(&self.receive) {
            true => Err(call::explain(comm, call, batch)),
            false => Ok(()),
        }
    }

    #[inline(always)]
    fn exchange(
        &mut self,
        comm: &Comm,
        call: &Call,
        batch: &mut impl Parts,
        may_carry: bool,
    ) -> Result<(), Error> {
        self.fill(comm, call, batch, may_carry);
        comm.reduce(Pattern::All, self.message())?;
        self.verdict(comm, call, batch)
    }
}

/// Checks that the ranks agree, and reduces the batch in place.
///
/// Up to the opening message this is compiled for each batch type, whose header is then mostly
/// constants: a short dot product costs little more than the message.
#[inline(always)]
pub(super) fn reduce(
    comm: &Comm,
    call: &Call,
    pattern: Pattern,
    batch: &mut impl Parts,
) -> Result<(), Error> {
    let mut opening = Opening::new();
    // A scan can't ride along: a dispute would reach only the later ranks.
    let may_carry = matches!(pattern, Pattern::All | Pattern::Root(_));
    opening.exchange(comm, call, batch, may_carry)?;
    if !opening.carries {
        return reduce_agreed(comm, pattern, batch);
    }
    if comm.receives(pattern) {
        envelope::unpack(&opening.receive, batch);
    }
    Ok(())
}

/// Reduces a batch whose shape the ranks have agreed on.
pub(super) fn reduce_agreed(
    comm: &Comm,
    pattern: Pattern,
    batch: &mut dyn Parts,
) -> Result<(), Error> {
    let receives = comm.receives(pattern);
    if let Some(size) = Load::of(batch).envelope() {
        return in_envelope(size, batch, receives, |message| {
            comm.reduce(pattern, message)
        });
    }
    let mut scratch = Scratch::default();
    for (unit, piece) in pieces(batch) {
        let receive = scratch.take(piece.len());
        comm.reduce(
            pattern,
            Message {
                unit,
                send: piece,
                receive,
            },
        )?;
        if receives {
            piece.copy_from_slice(receive);
        }
    }
    Ok(())
}

/// An all-reduce that runs `work` while the batch travels. It may fail before running `work`;
/// `work` must do nothing when called again.
pub(super) fn overlap(
    comm: &Comm,
    call: &Call,
    mut batch: &mut dyn Parts,
    work: &mut dyn FnMut(),
) -> Result<(), Error> {
    let mut opening = Opening::new();
    opening.fill(comm, call, &mut batch, true);
    if opening.carries {
        comm.all_reduce_during([opening.message()], work)?;
    } else {
        comm.all_reduce_during([opening.message()], &mut || ())?;
    }
    if envelope::is_disputed(&opening.receive) {
        // Ranks with a small batch are in their work already, and may be waiting there for ours.
        work();
        // The work may have finalised MPI.
        super::merge::operation()?;
        return opening.verdict(comm, call, batch);
    }
    if opening.carries {
        envelope::unpack(&opening.receive, batch);
        return Ok(());
    }
    if let Some(size) = Load::of(batch).envelope() {
        return in_envelope(size, batch, true, |message| {
            comm.all_reduce_during([message], work)
        });
    }
    let mut pieces: Vec<_> = (pieces(batch).into_iter())
        .map(|(unit, piece)| (unit, piece, Scratch::default()))
        .collect();
    let messages = pieces.iter_mut().map(|(unit, send, scratch)| Message {
        unit: *unit,
        receive: scratch.take(send.len()),
        send,
    });
    comm.all_reduce_during(messages, work)?;
    for (_, piece, mut scratch) in pieces {
        piece.copy_from_slice(scratch.take(piece.len()));
    }
    Ok(())
}

/// Checks that the ranks agree, and reduces each rank's own block of one array in place.
pub(super) fn reduce_scatter(
    comm: &Comm,
    call: &Call,
    mut array: &mut dyn Parts,
    blocks: &Blocks,
) -> Result<(), Error> {
    let mut opening = Opening::new();
    opening.exchange(comm, call, &mut array, true)?;
    let mut part = None;
    array.each_part(&mut |form, all| part = Some((form, all)));
    let (form, all) = part.expect("an array has one part");

    let in_bytes = |units: Range<usize>| units.start * form.size()..units.end * form.size();
    let own = blocks
        .range(comm.rank() as usize)
        .expect("the blocks were checked");
    if opening.carries {
        let merged = envelope::sole_run(&opening.receive, all.len());
        all[in_bytes(own.clone())].copy_from_slice(&merged[in_bytes(own)]);
        return Ok(());
    }

    // Each round takes a stretch of every block, so that all ranks share in the merging.
    let stretch = (PIECE / form.size() / comm.ranks()).max(1);
    let longest = blocks.items().div_ceil(comm.ranks());
    let (mut send, mut receive) = (Scratch::default(), Scratch::default());
    for done in (0..longest).step_by(stretch) {
        let next = |block: Range<usize>| {
            let start = block.end.min(block.start + done);
            start..block.end.min(start + stretch)
        };
        let counts: Vec<_> = blocks
            .ranges()
            .map(|block| count(next(block).len()))
            .collect();
        let send = send.take(all.len().min(stretch * comm.ranks() * form.size()));
        let mut filled = 0;
        for part in blocks.ranges().map(|block| &all[in_bytes(next(block))]) {
            send[filled..][..part.len()].copy_from_slice(part);
            filled += part.len();
        }
        let receive = receive.take(stretch.min(longest) * form.size());
        comm.reduce_scatter(Unit::Accumulator(form), &counts, send, receive)?;
        let mine = &mut all[in_bytes(next(own.clone()))];
        mine.copy_from_slice(&receive[..mine.len()]);
    }
    Ok(())
}

/// Sends a batch of several forms as one message.
fn in_envelope(
    size: usize,
    batch: &mut dyn Parts,
    receives: bool,
    deliver: impl FnOnce(Message) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut scratch = Scratch::default();
    let (send, receive) = scratch.take(2 * size).split_at_mut(size);
    envelope::pack(send, batch);
    deliver(Message {
        unit: Unit::Envelope(size),
        send,
        receive,
    })?;
    if receives {
        envelope::unpack(receive, batch);
    }
    Ok(())
}

fn pieces(batch: &mut dyn Parts) -> Vec<(Unit, &mut [u8])> {
    let mut pieces = Vec::new();
    batch.each_part(&mut |form, part| {
        let whole_units = PIECE - PIECE % form.size();
        pieces.extend(
            part.chunks_mut(whole_units)
                .map(|piece| (Unit::Accumulator(form), piece)),
        );
    });
    pieces
}
