//! Asking for memory before it is read.

use core::hint::black_box;

/// An array of this size is unlikely to be in the core's own caches.
pub(crate) const STREAMED_BYTES: usize = 1 << 20;

const LINE: usize = 64;
const PAGE: usize = 4096;

/// How many pages [`prefetch_pages`] has on their way at once.
const PAGES: usize = 4;

/// Asks for the cache line `bytes` past the start of `words`, which may be anywhere.
#[inline(always)]
pub(crate) fn prefetch<R>(words: &[R], bytes: usize) {
    prefetch_at(words.as_ptr().wrapping_byte_add(bytes).cast());
}

/// Asks for the cache line at any address.
#[inline(always)]
pub(crate) fn prefetch_at(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: a prefetch never faults, and reads nothing that the program sees.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Prefetches for a loop that reads one long array in order, `step` bytes at a time, and has come
/// to `words`. The step must be a power of two. Over the loop, each line is asked for once.
///
/// The CPU's own prefetcher follows each page apart, and only so far ahead. One page at a time
/// therefore gets two thirds of what memory could give. So while the loop reads a group of pages
/// in order, this asks for the next group across: the first step of each page, then the second.
#[inline(always)]
pub(crate) fn prefetch_pages<R>(words: &[R], step: usize) {
    let (step, group) = (step.clamp(LINE, PAGE), PAGES * PAGE);
    // If the compiler sees the address, it keeps counters for its parts, even when these aren't used.
    let first = black_box(words.as_ptr()).cast::<u8>().map_addr(|at| {
        let steps = at % group / step;
        (at / group * group + steps % PAGES * PAGE + steps / PAGES * step).wrapping_add(group)
    });
    for line in 0..step / LINE {
        prefetch_at(first.wrapping_add(line * LINE));
    }
}
