//! Sharing a range of work among rayon's threads.

use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Waking threads and waiting for them can take as long as summing half this many bytes of terms.
const LEAST_SHARED_BYTES: usize = 1 << 22;

/// Each thread must get at least this many.
const BYTES_A_THREAD: usize = 1 << 20;

/// Threads claim this many bytes of terms at a time, so that a late or slow one holds up little.
const BYTES_A_CLAIM: usize = 1 << 17;

/// Whether `len` items that each cost as much as summing `bytes` bytes are too few to share.
#[inline(always)]
pub(crate) fn is_short(len: usize, bytes: usize) -> bool {
    len.saturating_mul(bytes) < LEAST_SHARED_BYTES || len < 2
}

/// The ranges that one thread gets to work on.
pub(crate) type Claims<'a> = &'a mut dyn Iterator<Item = Range<usize>>;

/// How to share `0..len`.
pub(crate) struct Plan {
    len: usize,
    claim: usize,
    threads: usize,
}

impl Plan {
    /// A plan for `len` items that each cost as much as summing `bytes` bytes, or `None` if the
    /// calling thread had better do them alone.
    #[inline]
    pub(crate) fn new(len: usize, bytes: usize) -> Option<Self> {
        if is_short(len, bytes) {
            return None;
        }
        let useful = (len.saturating_mul(bytes) / BYTES_A_THREAD).min(len);
        let threads = useful.min(rayon::current_num_threads());
        // Longer claims for long inputs keep the threads off the shared counter.
        let claim = BYTES_A_CLAIM.div_ceil(bytes).max(len / (64 * threads));
        (threads > 1).then_some(Self {
            len,
            claim,
            threads,
        })
    }

    /// Calls `work` once on each thread, the calling one included. Together the calls get each
    /// item once.
    pub(crate) fn run(&self, work: &(dyn Fn(Claims<'_>) + Sync)) {
        let next = AtomicUsize::new(0);
        let claim = || {
            let start = next.fetch_add(1, Relaxed).checked_mul(self.claim)?;
            (start < self.len).then(|| start..start + self.claim.min(self.len - start))
        };
        let join_in = || work(&mut core::iter::from_fn(claim));
        // The caller starts at once, so the time that the others take to wake is not lost.
        rayon::in_place_scope(|scope| {
            for _ in 1..self.threads {
                scope.spawn(|_| join_in());
            }
            join_in();
        });
    }
}

/// Locks a total that threads merge into. If one of them panicked, the scope reports that.
pub(crate) fn lock<T>(total: &Mutex<T>) -> MutexGuard<'_, T> {
    total.lock().unwrap_or_else(PoisonError::into_inner)
}
