//! A message that describes itself: a header, then arrays of any mix of payloads.
//!
//! To the transport it is one item, so it is never split.
//!
//! | Bytes | Header field |
//! |---|---|
//! | 0 to 7 | the hash of the arguments |
//! | 8 | 1 if the call has failed |
//! | 16 to 63 | for each of up to 12 arrays, its payload's three-byte code and a one-byte count; then zeros |

use core::ops::Range;

use super::batch::Parts;
use super::payload::Payload;

const FAILED: usize = 8;
const TABLE: usize = 16;
const ENTRY: usize = 4;
const HEADER: usize = 64;
const MAX_ARRAYS: usize = (HEADER - TABLE) / ENTRY;

/// The size of the envelope that opens every call, and the bytes in it that a batch can use.
pub(super) const OPENING: usize = 256;
pub(crate) const OPENING_CAPACITY: usize = OPENING - HEADER;
/// Past this size, a message for each array costs little more than one for all.
const LARGEST: usize = 16 << 10;

/// What it takes to pack a batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    arrays: usize,
    bytes: usize,
    /// Whether some array's count is too large for the header.
    long: bool,
}

impl Size {
    #[inline(always)]
    pub(super) fn of(batch: &mut (impl Parts + ?Sized)) -> Self {
        let mut size = Self::default();
        batch.each_part(&mut |payload, part| {
            size.arrays += usize::from(!part.is_empty());
            size.bytes += part.len();
            size.long |= part.len() > payload.size() * usize::from(u8::MAX);
        });
        size
    }

    #[inline]
    pub(super) fn fits(self, envelope: usize) -> bool {
        self.bytes <= envelope - HEADER && self.arrays <= MAX_ARRAYS
    }

    /// The size of an envelope for all the arrays, if that saves messages. Few sizes occur, since
    /// each is a datatype that lasts until Finalize.
    pub(super) fn shared_envelope(self) -> Option<usize> {
        ((2..=MAX_ARRAYS).contains(&self.arrays) && !self.long && self.bytes <= LARGEST - HEADER)
            .then(|| (HEADER + self.bytes).next_power_of_two())
    }
}

#[inline]
pub(super) fn write_header(envelope: &mut [u8], hash: u64, failed: bool) {
    envelope[..FAILED].copy_from_slice(&hash.to_ne_bytes());
    envelope[FAILED] = failed.into();
}

#[inline]
pub(super) fn has_failed(envelope: &[u8]) -> bool {
    envelope[FAILED] != 0
}

/// Copies a batch into a zeroed envelope that has space for it.
#[inline(always)]
pub(super) fn pack(envelope: &mut [u8], batch: &mut (impl Parts + ?Sized)) {
    let (mut free, mut entry) = (Free::of(envelope), TABLE);
    batch.each_part(&mut |payload, part| {
        if !part.is_empty() {
            let ([a, b, c], count) = (payload.code(), (part.len() / payload.size()) as u8);
            envelope[entry..][..ENTRY].copy_from_slice(&[a, b, c, count]);
            entry += ENTRY;
            envelope[free.take(part.len())].copy_from_slice(part);
        }
    });
}

/// Overwrites a batch from an envelope into which its like was packed.
#[inline(always)]
pub(crate) fn unpack(envelope: &[u8], batch: &mut (impl Parts + ?Sized)) {
    let mut free = Free::of(envelope);
    batch.each_part(&mut |_, part| part.copy_from_slice(&envelope[free.take(part.len())]));
}

/// The accumulators of an envelope that holds one array.
pub(crate) fn only_array(envelope: &[u8], bytes: usize) -> &[u8] {
    &envelope[Free::of(envelope).take(bytes)]
}

/// Merges two envelopes of one size, whatever they hold.
pub(super) fn merge(into: &mut [u8], from: &[u8]) {
    let agreed = into.first_chunk::<HEADER>() == from.first_chunk() && !has_failed(from);
    if !agreed || merge_arrays(into, from).is_none() {
        into[FAILED] = 1;
    }
}

/// `None` if the header is none of ours.
fn merge_arrays(into: &mut [u8], from: &[u8]) -> Option<()> {
    let mut free = Free::of(from);
    for &[a, b, c, count] in from[TABLE..HEADER].as_chunks::<ENTRY>().0 {
        if count == 0 {
            break;
        }
        let payload = Payload::from_code([a, b, c])?;
        let bytes =
            Some(usize::from(count) * payload.size()).filter(|&bytes| bytes <= free.0.len())?;
        let array = free.take(bytes);
        payload.merge(&mut into[array.clone()], &from[array]);
    }
    Some(())
}

/// The free bytes of an envelope.
struct Free(Range<usize>);

impl Free {
    #[inline]
    fn of(envelope: &[u8]) -> Self {
        Self(HEADER..envelope.len())
    }

    /// Arrays of an odd number of 4-byte words go at the back, so that those at the front stay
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
