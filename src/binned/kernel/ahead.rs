//! What the loop over chunks prefetches.

use core::hint::black_box;

use crate::simd::{Pattern, STREAMED_BYTES, prefetch_at};

/// How far ahead to fetch, over all operands. The CPU can't look that far through so long a loop.
const AHEAD_BYTES: usize = 8192;
/// The same for two operands from memory, at AVX2. On Zen 3 more only gets in the way.
const NEAR_AHEAD_BYTES: usize = 2048;
const LINE_BYTES: usize = 64;

/// The choices that can be made before the loop, which has no time to spare for them.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    /// How many bytes ahead x is fetched, and y.
    bytes: [usize; 2],
    /// Below this address x is fetched by the CPU's [`Pattern`], and y not at all.
    stream_end: usize,
    /// From this address on nothing is. Past the end there may be no page, and then each prefetch
    /// walks the page tables.
    end: usize,
}

impl Ahead {
    /// For an x that is read up to the address `end`, in vectors of the type `V`.
    #[inline(always)]
    pub(super) fn new<V>(end: usize, reads_y: bool, y_is_cached: bool) -> Self {
        let (bytes, stream_end) = match (reads_y, y_is_cached) {
            (false, _) => ([AHEAD_BYTES, 0], end.saturating_sub(STREAMED_BYTES)),
            (true, true) => ([AHEAD_BYTES / 2, 0], end.saturating_sub(STREAMED_BYTES)),
            (true, false) if size_of::<V>() == 32 => ([NEAR_AHEAD_BYTES / 2; 2], 0),
            (true, false) => ([AHEAD_BYTES / 2; 2], 0),
        };
        let end = end.saturating_sub(bytes[0]);
        Self {
            bytes,
            stream_end,
            end,
        }
    }

    /// Fetches ahead of one chunk.
    #[inline(always)]
    pub(super) fn prefetch<R>(self, x: &[R], y: &[R], reads_y: bool) {
        if x.as_ptr().addr() < self.stream_end {
            Pattern::current().prefetch(x, size_of_val(x));
        } else if x.as_ptr().addr() < self.end {
            let mut next = [(x, self.bytes[0]), (y, self.bytes[1])]
                .map(|(words, bytes)| words.as_ptr().cast::<u8>().wrapping_add(bytes));
            if reads_y {
                // If the compiler sees these, it keeps an address for each line, on the stack.
                next = next.map(black_box);
            }
            for line in (0..size_of_val(x)).step_by(LINE_BYTES) {
                prefetch_at(next[0].wrapping_add(line));
                if reads_y {
                    prefetch_at(next[1].wrapping_add(line));
                }
            }
        }
    }
}
