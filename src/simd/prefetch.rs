//! Asking for memory before it is read.

use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An array of this size is unlikely to be in the core's own caches.
pub(crate) const STREAMED_BYTES: usize = 1 << 20;

/// One of this size can't be in the outer cache of a Zen 3.
const UNCACHED_BYTES: usize = 1 << 25;

const LINE: usize = 64;
const PAGE: usize = 4096;

/// How many pages [`Pattern::Pages`] has on their way at once, and how many runs [`Pattern::Runs`].
const RUNS: usize = 4;
const RUN_BYTES: usize = 4 * PAGE;

/// How far ahead a loop is that [fetches along](fetches_along) its runs.
pub(crate) const ALONG_BYTES: usize = 4 * LINE;

/// How far ahead [`Pattern::InOrder`] is.
const FAR_BYTES: usize = 2 * PAGE;

static IS_INTEL: AtomicBool = AtomicBool::new(false);
static IS_ZEN_3: AtomicBool = AtomicBool::new(false);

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

/// Finds the kind of CPU.
pub(super) fn detect_pattern() {
    #[cfg(all(target_arch = "x86_64", not(target_env = "sgx"), not(miri)))]
    {
        use core::arch::x86_64::__cpuid;

        // Only older compilers need `unsafe` here.
        #[allow(unused_unsafe)]
        // SAFETY: every x86-64 CPU has this instruction, and these leaves.
        let (maker, signature) = unsafe { (__cpuid(0).ebx.to_le_bytes(), __cpuid(1).eax) };
        let family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
        let model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
        // Zen 4 has the other models of that family.
        let is_zen_3 = family == 0x19 && matches!(model, 0..0x10 | 0x20..0x60);
        IS_INTEL.store(maker == *b"Genu", Relaxed);
        IS_ZEN_3.store(maker == *b"Auth" && is_zen_3, Relaxed);
    }
}

/// How to prefetch one long array that is read in order. Each takes up to twice as long as another
/// on the CPUs that it doesn't suit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pattern {
    /// Intel's own prefetcher follows each page apart, and only so far ahead, so one page at a time
    /// gets two thirds of what memory could give. While the loop reads a group of pages in order,
    /// this asks for the next group across: the first step of each page, then the second.
    Pages,
    /// The same across runs of several pages. On Zen 3 one run gets three quarters of what main
    /// memory could give, but all that the outer cache can.
    Runs,
    /// AMD's is otherwise quickest on one run. Asking far ahead keeps it going when the loop pauses.
    InOrder,
}

impl Pattern {
    /// For an array that may be in the outer cache.
    #[inline(always)]
    pub(crate) fn current() -> Self {
        match IS_INTEL.load(Relaxed) {
            true => Self::Pages,
            false => Self::InOrder,
        }
    }

    /// For an array of this size, if it is long enough to need one.
    #[inline(always)]
    pub(crate) fn for_bytes(bytes: usize) -> Option<Self> {
        match bytes {
            ..STREAMED_BYTES => None,
            UNCACHED_BYTES.. if IS_ZEN_3.load(Relaxed) => Some(Self::Runs),
            _ => Some(Self::current()),
        }
    }

    /// Prefetches for a loop that reads `step` bytes at a time, and has come to `words`. The step
    /// must be a power of two. Over the loop, each line is asked for once.
    #[inline(always)]
    pub(crate) fn prefetch<R>(self, words: &[R], step: usize) {
        let step = step.clamp(LINE, PAGE);
        // If the compiler sees the address, it keeps counters for its parts, even when these aren't used.
        let here = black_box(words.as_ptr()).cast::<u8>();
        let across = |run: usize| {
            here.map_addr(|at| {
                let (group, steps) = (RUNS * run, at % (RUNS * run) / step);
                (at / group * group + steps % RUNS * run + steps / RUNS * step).wrapping_add(group)
            })
        };
        let lines = |first: *const u8| (0..step / LINE).map(move |i| first.wrapping_add(i * LINE));
        match self {
            Self::Pages => lines(across(PAGE)).for_each(prefetch_at),
            Self::Runs => lines(across(RUN_BYTES)).for_each(prefetch_far_at),
            Self::InOrder => lines(here.wrapping_add(FAR_BYTES)).for_each(prefetch_far_at),
        }
    }
}

/// Whether a loop that reads several runs of this size side by side should fetch [`ALONG_BYTES`]
/// ahead in each, and not the runs that come next. Zen 3 is then a sixth quicker.
#[inline(always)]
pub(crate) fn fetches_along(bytes: usize) -> bool {
    bytes >= PAGE && IS_ZEN_3.load(Relaxed)
}
