//! The process's pool of threads, which starts when a call first needs it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::mpsc::{RecvTimeoutError::Timeout, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use reproblas::__binding::{Pool, has_room, with_spares};
use reproblas::__blas::allowed_threads;

use crate::call::look_for_signals;

/// Room for a thread's stack and its own variables. The C library aborts if it can't get the latter.
const THREAD_BYTES: usize = 4 << 20;

/// How often a caller that waits for the other threads wakes, to look for signals.
const NAP: Duration = Duration::from_millis(20);

/// As for `set_num_threads`.
const MOST_THREADS: usize = 4096;

/// What `set_num_threads` was given, or 0.
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// What the process may use, or 0 until that is asked.
static ALLOWED: AtomicUsize = AtomicUsize::new(0);

#[pyfunction]
pub fn set_num_threads(threads: usize) {
    CHOSEN.store(threads, Relaxed);
}

#[pyfunction]
pub fn get_num_threads() -> usize {
    match (CHOSEN.load(Relaxed), ALLOWED.load(Relaxed)) {
        (0, 0) => {
            let allowed = allowed_threads().min(MOST_THREADS);
            ALLOWED.store(allowed, Relaxed);
            allowed
        }
        (0, threads) | (threads, _) => threads,
    }
}

/// A child process may be given other cores.
#[pyfunction]
pub fn after_fork() {
    ALLOWED.store(0, Relaxed);
}

/// The pool of one process. A child can use neither its parent's threads nor its lock, which may
/// have been held at the fork, so it leaves them alone and makes its own.
struct Workers {
    process: u32,
    pool: Mutex<Option<Arc<ThreadPool>>>,
}

impl Workers {
    #[expect(unsafe_code)]
    fn current() -> &'static Self {
        static LATEST: AtomicPtr<Workers> = AtomicPtr::new(std::ptr::null_mut());
        let process = std::process::id();
        loop {
            let latest = LATEST.load(Acquire);
            // SAFETY: it is null or was leaked below.
            match unsafe { latest.as_ref() } {
                Some(workers) if workers.process == process => return workers,
                _ => {
                    let pool = Mutex::new(None);
                    let new = Box::leak(Box::new(Self { process, pool }));
                    let _ = LATEST.compare_exchange(latest, new, Release, Relaxed);
                }
            }
        }
    }

    /// The pool, unless the system refuses its threads.
    fn pool(&self) -> Option<Arc<ThreadPool>> {
        let threads = get_num_threads();
        let mut pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        pool.take_if(|pool| pool.current_num_threads() != threads);
        if pool.is_none() && has_room(threads * THREAD_BYTES) {
            let builder = ThreadPoolBuilder::new().thread_name(|i| format!("reproblas-{i}"));
            *pool = Some(builder.num_threads(threads).build().ok()?.into());
        }
        pool.clone()
    }
}

pub struct Threads;

impl Pool for Threads {
    fn threads(&self) -> usize {
        get_num_threads()
    }

    fn share(&self, calls: usize, work: &(dyn Fn() + Sync)) {
        let Some(pool) = Workers::current().pool() else {
            return (0..calls).for_each(|_| work());
        };
        // The caller works too, and so can look for signals.
        pool.in_place_scope(|scope| {
            let (busy, all_done) = channel::<()>();
            for busy in std::iter::repeat_n(busy, calls - 1) {
                scope.spawn(move |_| {
                    let _busy = busy;
                    with_spares(work);
                });
            }
            work();
            while all_done.recv_timeout(NAP) == Err(Timeout) {
                look_for_signals();
            }
        });
    }
}
