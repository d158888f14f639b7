//! The checked all-reduce, over any [`Transport`]. Nothing here knows MPI.
//!
//! A *batch* is the accumulators of one call: any number of arrays, of any mix of types.
//!
//! MPI hangs, or returns garbage, if ranks pass different types or counts to a collective. Asking
//! first would double the cost of a dot product. So every call, whatever it is, opens with the same
//! all-reduce: one *envelope* of 256 bytes. Its header has a hash of the call's arguments, and the
//! rest holds the batch, if that fits. Merging two envelopes compares their headers.
//!
//! ```text
//! all_reduce(arguments, batch):
//!     mine.hash   = hash(arguments, the type and length of each array in the batch)
//!     mine.failed = this rank's own arguments don't fit together
//!     if the batch fits: copy it into mine
//!
//!     merged = transport.all_reduce(mine)            # merges in pairs, in any order
//!
//!     if merged.failed:  return find_cause()         # more messages: the same error on every rank
//!     if the batch fits: copy it out of merged       # done, in one collective
//!     else:              all-reduce it separately    # safe, now that the shapes are known to agree
//!
//! merge(a, b):
//!     if a.failed or b.failed or their headers differ: a.failed = true
//!     else: merge each accumulator of b into a's
//! ```
//!
//! A failure survives every later merge, so all ranks see it or none does, and all take the same
//! branch. They also get the same merged batch, so a caller may decide from it whether more rounds
//! must follow. Those need no check, and use `all_reduce_agreed`.
//!
//! The correctly rounded reductions build on that: see `rounds`, and `totals` for `Sums`.
#![cfg_attr(
    not(feature = "mpi"),
    allow(dead_code, unused_imports, reason = "`dist` uses more")
)]

mod arguments;
mod arrays;
pub mod assembly;
mod batch;
pub(crate) mod bytes;
mod call;
mod cause;
mod covariance;
pub(crate) mod envelope;
mod error;
mod groups;
mod label;
mod nonfinite;
mod payload;
mod pieces;
mod products;
mod rounds;
mod scatter;
mod short;
mod totals;
mod transport;

pub use arguments::{Arguments, Method};
pub use arrays::reduce;
pub use batch::{Batch, Shaped};
pub(crate) use batch::{Part, Parts};
pub(crate) use call::or_refuse;
pub use call::{agree, refuse};
pub use covariance::covariance;
pub use error::Error;
pub use groups::reduce_groups;
pub use nonfinite::first_nonfinite;
pub(crate) use payload::{Payload, Plain};
pub use pieces::{PiecesCall, StartedPieces, reduce_pieces};
pub use products::multiply;
pub use scatter::scatter;
pub use short::merged_ball;
pub(crate) use totals::{reduce_tables, to_all};
pub use transport::{AllToAll, Item, Message, Transport};

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;

use bytes::Scratch;
use envelope::{OPENING, Size};
use label::Label;
use transport::Contents::Envelope;

/// The most bytes in one message. It bounds scratch memory, and keeps counts within an `int`.
pub(crate) const PIECE: usize = 4 << 20;

/// The room that a binding needs for its copies of a message. A rank that lacks it says so
/// beforehand, since it couldn't in the middle of one.
pub const MESSAGE_ROOM: usize = 6 * PIECE;

/// Checks that the ranks agree, and merges each accumulator with its counterparts on all of them.
///
/// Up to the opening message this is compiled for each batch type, whose header is then mostly
/// constants: a short dot product costs little more than the message.
///
/// # Errors
/// The same on every rank, with the batch unchanged, if they disagree or any has bad arguments.
#[inline(always)]
pub fn all_reduce<T: Transport>(
    transport: &T,
    arguments: &Arguments,
    batch: &mut impl Batch,
) -> Result<(), T::Error> {
    let mut opening = Opening::EMPTY;
    match opening.exchange(transport, arguments, batch)? {
        Some(merged) => envelope::unpack(merged, batch),
        None => all_reduce_agreed(transport, batch)?,
    }
    let mut has_tables = false;
    batch.each_table(&mut |_| has_tables = true);
    if has_tables {
        reduce_tables(transport, &to_all(transport), batch)?;
    }
    Ok(())
}

/// All-reduces a batch whose shape is known to be the same on every rank.
pub(crate) fn all_reduce_agreed<T: Transport>(
    transport: &T,
    batch: &mut dyn Parts,
) -> Result<(), T::Error> {
    send_agreed(batch, 1, true, |one| transport.all_reduce(&mut one[0]))
}

/// Cuts such a batch into messages, and gives them to `deliver`, at most `at_once` at a time. If
/// this rank `receives`, what comes back replaces the batch.
pub(crate) fn send_agreed<E>(
    batch: &mut dyn Parts,
    at_once: usize,
    receives: bool,
    mut deliver: impl FnMut(&mut [Message]) -> Result<(), E>,
) -> Result<(), E> {
    if let Some(size) = Size::of(batch).shared_envelope() {
        let mut scratch = Scratch::default();
        let (send, receive) = scratch.take(2 * size).split_at_mut(size);
        envelope::pack(send, batch);
        deliver(&mut [Message::new(Item(Envelope(size)), send, receive)])?;
        if receives {
            envelope::unpack(receive, batch);
        }
        return Ok(());
    }

    let mut pieces = Vec::new();
    batch.each_part(&mut |payload, part| {
        let whole_items = PIECE - PIECE % payload.size();
        pieces.extend(part.chunks_mut(whole_items).map(|p| Part(payload, p)));
    });
    let mut scratch = vec![Scratch::default(); at_once.min(pieces.len())];
    for pieces in pieces.chunks_mut(at_once) {
        let mut messages: Vec<_> = zip(&*pieces, &mut scratch)
            .map(|(Part(payload, piece), to)| {
                Message::new(payload.item(), piece, to.take(piece.len()))
            })
            .collect();
        deliver(&mut messages)?;
        if receives {
            for (Part(_, piece), from) in zip(pieces, &mut scratch) {
                piece.copy_from_slice(from.take(piece.len()));
            }
        }
    }
    Ok(())
}

/// The envelope that opens a call, before and after the all-reduce.
#[repr(C, align(64))]
pub(crate) struct Opening<const SIZE: usize = OPENING> {
    mine: [u8; SIZE],
    merged: [u8; SIZE],
    /// Whether the batch is inside.
    pub(crate) carries: bool,
}

impl Opening {
    pub(crate) const EMPTY: Self = Self::new();
}

impl<const SIZE: usize> Opening<SIZE> {
    #[inline(always)]
    const fn new() -> Self {
        Self {
            mine: [0; SIZE],
            merged: [0; SIZE],
            carries: false,
        }
    }

    /// Sends the opening message, and gives the merged envelope if the batch is inside.
    #[inline(always)]
    pub(crate) fn exchange<T: Transport>(
        &mut self,
        transport: &T,
        arguments: &Arguments,
        batch: &mut impl Parts,
    ) -> Result<Option<&[u8]>, T::Error> {
        self.fill(transport, arguments, batch);
        transport.all_reduce(&mut self.message())?;
        self.outcome(transport, arguments, batch)
    }

    #[inline(always)]
    pub(crate) fn fill(
        &mut self,
        transport: &impl Transport,
        arguments: &Arguments,
        batch: &mut impl Parts,
    ) {
        let mut failed = arguments.error(0, || transport.ranks()).is_some();
        batch.each_label(&mut |label| failed |= matches!(label, Label::Fault(_)));
        let hash = arguments.hash(transport.call(), batch);
        envelope::write_header(&mut self.mine, hash, failed);
        // An all-reduce gives totals, which are of no use to a scan.
        let scan = matches!(arguments.method, Method::Scan | Method::ExclusiveScan);
        self.carries = !scan && Size::of(batch).fits(SIZE);
        if self.carries {
            envelope::pack(&mut self.mine, batch);
        }
    }

    #[inline(always)]
    pub(crate) fn message(&mut self) -> Message<'_> {
        Message::new(Item(Envelope(SIZE)), &self.mine, &mut self.merged)
    }

    #[inline(always)]
    pub(crate) fn failed(&self) -> bool {
        envelope::has_failed(&self.merged)
    }

    #[inline(always)]
    pub(crate) fn outcome<T: Transport>(
        &self,
        transport: &T,
        arguments: &Arguments,
        batch: &mut dyn Parts,
    ) -> Result<Option<&[u8]>, T::Error> {
        if self.failed() {
            return Err(cause::find(transport, arguments, batch)?.into());
        }
        Ok(self.carries.then_some(&self.merged))
    }
}
