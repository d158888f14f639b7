//! The library's worker threads.
//!
//! A caller offers *seats* at a job, works on it itself, withdraws the seats that no one took, and
//! waits only for those who did. So a worker that is asleep, descheduled or could never be started
//! holds up nothing.
//!
//! Workers poll for a moment before they sleep, since LAPACK makes thousands of calls that are
//! shorter than a wake-up. They last as long as the process: `link` marks the library so that
//! `dlclose` leaves it mapped.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use reproblas::raw::with_default_float_env;

/// How long a worker looks for another job before it sleeps.
const POLLING: Duration = Duration::from_millis(1);

const STACK_BYTES: usize = 1 << 21;

type Job<'a> = &'a (dyn Fn() + Sync);

struct Pool {
    /// The threads that are inside [`run`]. Only one that came in alone may use the workers.
    callers: AtomicUsize,
    workers: AtomicUsize,
    job: AtomicPtr<Job<'static>>,
    seats: AtomicUsize,
    /// How many of those who took a seat are done.
    finished: AtomicUsize,
    sleepers: AtomicUsize,
    bed: Mutex<()>,
    alarm: Condvar,
}

impl Pool {
    const fn new() -> Self {
        Self {
            callers: AtomicUsize::new(0),
            workers: AtomicUsize::new(0),
            job: AtomicPtr::new(ptr::null_mut()),
            seats: AtomicUsize::new(0),
            finished: AtomicUsize::new(0),
            sleepers: AtomicUsize::new(0),
            bed: Mutex::new(()),
            alarm: Condvar::new(),
        }
    }

    fn get() -> &'static Self {
        // SAFETY: only `forget_workers` writes it, when the process has one thread.
        unsafe { &*POOL.0.get() }
    }

    fn lead(&self, helpers: usize, job: Job<'_>) {
        while self.workers.load(Relaxed) < helpers && start_worker() {
            self.workers.fetch_add(1, Relaxed);
        }
        self.job
            .store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        self.finished.store(0, Relaxed);
        self.seats.store(helpers, SeqCst);
        let sleepers = self.sleepers.load(SeqCst);
        let awake = self.workers.load(Relaxed).saturating_sub(sleepers);
        if sleepers > 0 && awake < helpers {
            drop(self.bed.lock());
            (awake..helpers).for_each(|_| self.alarm.notify_one());
        }
        job();
        let taken = helpers - self.seats.swap(0, Relaxed);
        while !poll(|| self.finished.load(Acquire) == taken) {}
    }

    fn serve(&self) -> ! {
        let take_seat = || {
            let one_fewer = |seats: usize| seats.checked_sub(1);
            self.seats.fetch_update(Acquire, Relaxed, one_fewer).is_ok()
        };
        let mut idle_since = Instant::now();
        loop {
            if poll(take_seat) {
                // SAFETY: the leader keeps its job alive until all who took a seat are done.
                let job = unsafe { *self.job.load(Relaxed) };
                job();
                self.finished.fetch_add(1, Release);
            } else if idle_since.elapsed() > POLLING {
                self.sleep();
            } else {
                continue;
            }
            idle_since = Instant::now();
        }
    }

    fn sleep(&self) {
        let Ok(bed) = self.bed.lock() else { return };
        self.sleepers.fetch_add(1, SeqCst);
        if self.seats.load(SeqCst) == 0 {
            drop(self.alarm.wait(bed));
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }
}

struct Replaceable(UnsafeCell<Pool>);

// SAFETY: `Pool` is `Sync`, and is replaced only when the process has one thread.
unsafe impl Sync for Replaceable {}

static POOL: Replaceable = Replaceable(UnsafeCell::new(Pool::new()));

/// Tries for a few microseconds, then lets any other thread have the core.
fn poll(is_done: impl Fn() -> bool) -> bool {
    for _ in 0..200 {
        if is_done() {
            return true;
        }
        std::hint::spin_loop();
    }
    std::thread::yield_now();
    false
}

/// `std::thread` would end the process if memory ran out, and would leave signals unblocked.
fn start_worker() -> bool {
    extern "C" fn work(_: *mut c_void) -> *mut c_void {
        // A thread inherits its floating-point mode.
        with_default_float_env(|| Pool::get().serve())
    }
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each of those is filled in by one call before another reads it.
    unsafe {
        if libc::pthread_attr_init(attributes.as_mut_ptr()) != 0 {
            return false;
        }
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        // The program's signals are for its own threads.
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let (thread, none) = (thread.as_mut_ptr(), ptr::null_mut());
        let error = libc::pthread_create(thread, attributes.as_ptr(), work, none);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        error == 0
    }
}

/// Calls `job` on this thread, and on up to `helpers` others. It gets none if another call is under
/// way, since the program then has threads of its own on the cores.
pub(super) fn run(helpers: usize, job: Job<'_>) {
    let pool = Pool::get();
    match pool.callers.fetch_add(1, Acquire) {
        0 => pool.lead(helpers, job),
        _ => job(),
    }
    pool.callers.fetch_sub(1, Release);
}

pub(super) fn is_busy() -> bool {
    Pool::get().callers.load(Relaxed) > 0
}

/// A child has none of its parent's threads, and any of them may have held the lock.
///
/// # Safety
///
/// The process must have one thread, which is not inside [`run`].
pub(super) unsafe fn forget_workers() {
    POOL.0.get().write(Pool::new());
}
