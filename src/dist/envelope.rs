//! A message that describes itself: a header, then accumulators of any mix of forms.
//!
//! To MPI it is one element, so it is never split. Merging two envelopes compares their headers,
//! and either merges their accumulators or marks the result as disputed. A dispute survives every
//! later merge, so an all-reduce tells it to every rank.
//!
//! | Bytes | Header field |
//! |---|---|
//! | 0 to 7 | the digest of the call |
//! | 8 | 1 if disputed |
//! | 16 to 63 | up to 12 runs, each a form's three-byte code and a one-byte count; then zeros |

use std::ops::Range;

use super::batch::Parts;
use crate::state::form::Form;

const DISPUTED: usize = 8;
const RUNS: usize = 16;
const RUN: usize = 4;
const HEADER: usize = 64;
const MAX_RUNS: usize = (HEADER - RUNS) / RUN;

/// The size of the envelope that opens every call. Its 192 bytes of room can't hold more than
/// `MAX_RUNS` accumulators, since the smallest has 16 bytes.
pub(super) const FIRST: usize = 256;
pub(super) const FIRST_ROOM: usize = FIRST - HEADER;
/// Past this size, a message for each run costs little more than one for all.
const LARGEST: usize = 16 << 10;

/// What it takes to pack a batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    runs: usize,
    bytes: usize,
    /// Whether some run's count is too large for the header.
    long: bool,
}

impl Load {
    #[inline(always)]
    pub(super) fn of(batch: &mut (impl Parts + ?Sized)) -> Self {
        let mut load = Self::default();
        batch.each_part(&mut |form, part| {
            load.runs += usize::from(!part.is_empty());
            load.bytes += part.len();
            load.long |= part.len() > form.size() * usize::from(u8::MAX);
        });
        load
    }

    #[inline]
    pub(super) fn fits_first(self) -> bool {
        self.bytes <= FIRST_ROOM && self.runs <= MAX_RUNS
    }

    /// The size of an envelope, if one would save messages. Few sizes occur, since each is a
    /// datatype that lasts until Finalize.
    pub(super) fn envelope(self) -> Option<usize> {
        ((2..=MAX_RUNS).contains(&self.runs) && !self.long && self.bytes <= LARGEST - HEADER)
            .then(|| (HEADER + self.bytes).next_power_of_two())
    }
}

#[inline]
pub(super) fn address(envelope: &mut [u8], digest: u64, disputed: bool) {
    envelope[..DISPUTED].copy_from_slice(&digest.to_ne_bytes());
    envelope[DISPUTED] = disputed.into();
}

#[inline]
pub(super) fn is_disputed(envelope: &[u8]) -> bool {
    envelope[DISPUTED] != 0
}

/// Copies a batch into a zeroed envelope that has room for it.
#[inline(always)]
pub(super) fn pack(envelope: &mut [u8], batch: &mut (impl Parts + ?Sized)) {
    let (mut room, mut entry) = (Room::of(envelope), RUNS);
    batch.each_part(&mut |form, part| {
        if !part.is_empty() {
            let ([a, b, c], count) = (form.code(), (part.len() / form.size()) as u8);
            envelope[entry..][..RUN].copy_from_slice(&[a, b, c, count]);
            entry += RUN;
            envelope[room.take(part.len())].copy_from_slice(part);
        }
    });
}

/// Overwrites a batch from an envelope into which its like was packed.
#[inline(always)]
pub(super) fn unpack(envelope: &[u8], batch: &mut (impl Parts + ?Sized)) {
    let mut room = Room::of(envelope);
    batch.each_part(&mut |_, part| part.copy_from_slice(&envelope[room.take(part.len())]));
}

/// The accumulators of an envelope that holds one run.
pub(super) fn sole_run(envelope: &[u8], bytes: usize) -> &[u8] {
    &envelope[Room::of(envelope).take(bytes)]
}

/// Merges two envelopes of one size, whatever they hold.
pub(super) fn merge(into: &mut [u8], from: &[u8]) {
    let agreed = into.first_chunk::<HEADER>() == from.first_chunk() && !is_disputed(from);
    if !agreed || merge_runs(into, from).is_none() {
        into[DISPUTED] = 1;
    }
}

/// `None` if the header is none of ours.
fn merge_runs(into: &mut [u8], from: &[u8]) -> Option<()> {
    let mut room = Room::of(from);
    for &[a, b, c, count] in from[RUNS..HEADER].as_chunks::<RUN>().0 {
        if count == 0 {
            break;
        }
        let form = Form::from_code([a, b, c])?;
        let bytes =
            Some(usize::from(count) * form.size()).filter(|&bytes| bytes <= room.0.len())?;
        let run = room.take(bytes);
        form.merge_all(&mut into[run.clone()], &from[run]);
    }
    Some(())
}

/// The free bytes of an envelope.
struct Room(Range<usize>);

impl Room {
    #[inline]
    fn of(envelope: &[u8]) -> Self {
        Self(HEADER..envelope.len())
    }

    /// Runs of an odd number of 4-byte words go at the back, so that those at the front stay
    /// aligned with no padding.
    #[inline]
    fn take(&mut self, bytes: usize) -> Range<usize> {
        let Self(free) = self;
        if bytes.is_multiple_of(8) {
            free.start += bytes;
            free.start - bytes..free.start
        } else {
            free.end -= bytes;
            free.end..free.end + bytes
        }
    }
}
