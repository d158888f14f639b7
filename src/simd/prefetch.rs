//! Asking for memory before it is read.

use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An array of this size is unlikely to be in the core's own caches.
pub(crate) const STREAMED_BYTES: usize = 1 << 20;

const LINE: usize = 64;
const PAGE: usize = 4096;

/// How many pages [`Pattern::Pages`] has on their way at once.
const PAGES: usize = 4;

/// How far ahead [`Pattern::InOrder`] is.
const FAR_BYTES: usize = 2 * PAGE;

static IS_INTEL: AtomicBool = AtomicBool::new(false);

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

/// As [`prefetch`], but into the second-level cache only. The first level can wait for so few
/// lines that, for data from memory, filling it holds up the loop.
#[inline(always)]
pub(crate) fn prefetch_far<R>(words: &[R], bytes: usize) {
    prefetch_far_at(words.as_ptr().wrapping_byte_add(bytes).cast());
}

/// The same for any address.
#[inline(always)]
pub(crate) fn prefetch_far_at(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: as in `prefetch_at`.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

/// Finds the CPU's maker, for [`Pattern::current`].
pub(super) fn detect_pattern() {
    #[cfg(all(target_arch = "x86_64", not(target_env = "sgx"), not(miri)))]
    {
        // Only older compilers need `unsafe` here.
        #[allow(unused_unsafe)]
        // SAFETY: every x86-64 CPU has this instruction.
        let maker = unsafe { core::arch::x86_64::__cpuid(0) }.ebx.to_le_bytes();
        IS_INTEL.store(maker == *b"Genu", Relaxed);
    }
}

/// How to prefetch one long array that is read in order. Each takes up to twice as long as the
/// other on the CPUs that it doesn't suit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pattern {
    /// Intel's own prefetcher follows each page apart, and only so far ahead, so one page at a time
    /// gets two thirds of what memory could give. While the loop reads a group of pages in order,
    /// this asks for the next group across: the first step of each page, then the second.
    Pages,
    /// AMD's is quickest on one run. Asking far ahead keeps it going when the loop pauses.
    InOrder,
}

impl Pattern {
    #[inline(always)]
    pub(crate) fn current() -> Self {
        match IS_INTEL.load(Relaxed) {
            true => Self::Pages,
            false => Self::InOrder,
        }
    }

    /// Prefetches for a loop that reads `step` bytes at a time, and has come to `words`. The step
    /// must be a power of two. Over the loop, each line is asked for once.
    #[inline(always)]
    pub(crate) fn prefetch<R>(self, words: &[R], step: usize) {
        let (step, group) = (step.clamp(LINE, PAGE), PAGES * PAGE);
        // If the compiler sees the address, it keeps counters for its parts, even when these aren't used.
        let here = black_box(words.as_ptr()).cast::<u8>();
        if self == Self::InOrder {
            for line in 0..step / LINE {
                prefetch_far_at(here.wrapping_add(FAR_BYTES + line * LINE));
            }
            return;
        }
        let first = here.map_addr(|at| {
            let steps = at % group / step;
            (at / group * group + steps % PAGES * PAGE + steps / PAGES * step).wrapping_add(group)
        });
        for line in 0..step / LINE {
            prefetch_at(first.wrapping_add(line * LINE));
        }
    }
}
