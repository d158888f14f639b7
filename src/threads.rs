//! The one parallel fold: sharing a range of work among rayon's threads, or a binding's.

use core::ops::Range;

use crate::simd::overrides::{Overrides, Split};

/// Waking threads and waiting for them can take as long as summing half this many bytes of terms.
const LEAST_SHARED_BYTES: usize = 1 << 22;

/// Each thread must get at least this many.
const BYTES_A_THREAD: usize = 1 << 20;

/// Threads claim this many bytes of terms at a time, so that a late or slow one holds up little.
const BYTES_A_CLAIM: usize = 1 << 17;

/// Whether `len` items that each cost as much as summing `bytes` bytes are too few to share.
#[inline(always)]
pub(crate) fn is_short(len: usize, bytes: usize) -> bool {
    (len.saturating_mul(bytes) < LEAST_SHARED_BYTES && !is_forced()) || len < 2
}

/// Whether a test has asked for work of any size to be shared.
#[inline(always)]
fn is_forced() -> bool {
    Overrides::current().split != Split::Auto
}

/// Threads that take the place of rayon's. Python needs a pool that it can replace after a fork.
#[cfg(feature = "std")]
pub trait Pool: Sync {
    /// How many threads a call may use, the calling one included.
    fn threads(&self) -> usize;
    /// Calls `work` so many times, once on the calling thread, and waits for them all.
    fn share(&self, calls: usize, work: &(dyn Fn() + Sync));
}

/// Once it is set, every parallel call uses it.
#[cfg(feature = "std")]
pub static POOL: std::sync::OnceLock<&dyn Pool> = std::sync::OnceLock::new();

/// How many threads there are to share work among.
pub(crate) fn available() -> usize {
    #[cfg(feature = "std")]
    if let Some(pool) = POOL.get() {
        return pool.threads();
    }
    #[cfg(feature = "rayon")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "rayon"))]
    1
}

/// A range in pieces of `size`, and a shorter last one.
#[inline(always)]
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = range.start;
    core::iter::from_fn(move || {
        let start = end;
        end += size.min(range.end - start);
        (start < range.end).then_some(start..end)
    })
}

/// The ranges that one thread gets to work on.
pub(crate) type Claims<'a> = &'a mut dyn Iterator<Item = Range<usize>>;

/// How to share `0..len`.
#[cfg_attr(not(feature = "std"), expect(dead_code))]
pub(crate) struct Plan {
    len: usize,
    claim: usize,
    threads: usize,
    /// The most claims that one thread may make.
    quota: usize,
}

impl Plan {
    /// A plan for `len` items that each cost as much as summing `bytes` bytes, or `None` if the
    /// calling thread is to do them alone.
    #[inline]
    pub(crate) fn new(parallel: bool, len: usize, bytes: usize) -> Option<Self> {
        if !parallel || is_short(len, bytes) {
            return None;
        }
        let (threads, claim, quota);
        if is_forced() {
            // Without a quota, the caller would do all of a small job before the others woke.
            (threads, quota) = (available().clamp(2, len), 3);
            claim = len.div_ceil(threads * quota);
        } else {
            let useful = (len.saturating_mul(bytes) / BYTES_A_THREAD).min(len);
            (threads, quota) = (useful.min(available()), usize::MAX);
            // Longer claims for long inputs keep the threads off the shared counter.
            claim = BYTES_A_CLAIM.div_ceil(bytes).max(len / (64 * threads));
        }
        (threads > 1).then_some(Self {
            len,
            claim,
            threads,
            quota,
        })
    }

    /// Calls `work` once on each thread, the calling one included, and gives what each returns to
    /// `merge`, one at a time. Together the calls get each item once.
    pub(crate) fn fold<S>(
        &self,
        work: impl Fn(Claims<'_>) -> S + Sync,
        merge: impl FnMut(S) + Send,
    ) {
        #[cfg(feature = "std")]
        {
            let merge = std::sync::Mutex::new(merge);
            self.run(&|claims| {
                let part = work(claims);
                lock(&merge)(part);
            });
        }
        #[cfg(not(feature = "std"))]
        ({ merge })(work(&mut core::iter::once(0..self.len)));
    }

    /// Not generic, so that rayon's machinery is compiled once.
    #[cfg(feature = "std")]
    fn run(&self, work: &(dyn Fn(Claims<'_>) + Sync)) {
        use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

        let next = AtomicUsize::new(0);
        let claim = || {
            let start = next.fetch_add(1, Relaxed).checked_mul(self.claim)?;
            (start < self.len).then(|| start..start + self.claim.min(self.len - start))
        };
        let overrides = Overrides::current();
        let work = || overrides.run(|| work(&mut core::iter::from_fn(claim).take(self.quota)));
        // A worker inherits its floating-point mode from whichever thread started the pool.
        let join_in = || crate::float::with_default_float_env(work);
        if let Some(pool) = POOL.get() {
            return pool.share(self.threads, &join_in);
        }
        #[cfg(not(feature = "rayon"))]
        (0..self.threads).for_each(|_| join_in());
        // The caller starts at once, so the time that the others take to wake is not lost.
        #[cfg(feature = "rayon")]
        rayon::in_place_scope(|scope| {
            for _ in 1..self.threads {
                scope.spawn(|_| join_in());
            }
            join_in();
        });
    }
}

/// Locks what threads share. If one of them panicked, the scope reports that.
#[cfg(feature = "std")]
pub(crate) fn lock<T>(shared: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
