//! How many threads a call gets, and sharing its tasks among them.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use reproblas::__blas::{POOL, Pool, allowed_threads};

use super::pool;
use crate::view::Span;

pub(crate) const MOST_THREADS: usize = 256;

/// What the program has set, or 0.
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// What the environment allows, or 0 until that is asked.
static ALLOWED: AtomicUsize = AtomicUsize::new(0);

/// OpenMP's `omp_in_parallel`, if the program has it.
static IN_PARALLEL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Sets the most threads that a call may use. With 0 the environment decides again.
#[unsafe(no_mangle)]
pub extern "C" fn reproblas_blas_set_num_threads(threads: c_int) {
    CHOSEN.store(threads.max(0) as usize, Relaxed);
}

/// The most threads that a call may use.
#[unsafe(no_mangle)]
pub extern "C" fn reproblas_blas_get_num_threads() -> c_int {
    limit() as c_int
}

fn limit() -> usize {
    let allowed = match ALLOWED.load(Acquire) {
        0 => look_around(),
        allowed => allowed,
    };
    match CHOSEN.load(Relaxed) {
        0 => allowed,
        chosen => chosen,
    }
    .min(MOST_THREADS)
}

/// Runs once in a process, or a few times if threads race. It takes no lock that a fork could copy.
#[cold]
fn look_around() -> usize {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

    unsafe extern "C" fn in_child() {
        pool::forget_workers();
        // It may be given other cores.
        ALLOWED.store(0, Relaxed);
    }

    // Counting the cores allocates a little, and would end the process if that failed.
    if std::hint::black_box(&mut Vec::<u8>::new())
        .try_reserve(1 << 16)
        .is_err()
    {
        return 1;
    }
    if !IS_REGISTERED.swap(true, Relaxed) {
        // SAFETY: the handler runs in a child's one thread, and we never fork inside a job.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        let _ = POOL.set(&Workers);
    }
    // SAFETY: the name is a C string. A failure's message is cleared, since it is not the program's.
    unsafe {
        let in_parallel = libc::dlsym(libc::RTLD_DEFAULT, c"omp_in_parallel".as_ptr());
        IN_PARALLEL.store(in_parallel, Relaxed);
        libc::dlerror();
    }
    let allowed = allowed_threads();
    ALLOWED.store(allowed, Release);
    allowed
}

fn is_in_openmp_region() -> bool {
    type Query = Option<extern "C" fn() -> c_int>;
    // SAFETY: it is null, or OpenMP's function of this type.
    let query = unsafe { std::mem::transmute::<*mut c_void, Query>(IN_PARALLEL.load(Relaxed)) };
    query.is_some_and(|in_parallel| in_parallel() != 0)
}

/// How many threads to give so much `work`, if each is to have at least `least`.
#[inline(always)]
pub(crate) fn worth(work: usize, least: usize) -> usize {
    match work / least {
        0 | 1 => 1,
        useful => useful.min(Workers.threads()),
    }
}

/// Does each of the tasks once, on up to so many threads.
pub(crate) fn share(threads: usize, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    pool::run(threads.min(tasks) - 1, &|| {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        claims.take_while(|&claim| claim < tasks).for_each(task);
    });
}

/// Part `index` of `0..len` in so many `parts`, which are cut at multiples of `unit`.
pub(crate) fn part(len: usize, unit: usize, parts: usize, index: usize) -> Span {
    let edge = |index: usize| (len.div_ceil(unit) * index / parts * unit).min(len);
    edge(index)..edge(index + 1)
}

/// Gives each of so many threads a part of `0..len`.
#[inline(always)]
pub(crate) fn split(threads: usize, len: usize, unit: usize, work: &(dyn Fn(Span) + Sync)) {
    if threads == 1 || len <= unit {
        return work(0..len);
    }
    let parts = threads.min(len.div_ceil(unit));
    share(parts, parts, &|index| work(part(len, unit, parts, index)));
}

/// The same threads, for the exact family's long sums.
struct Workers;

impl Pool for Workers {
    fn threads(&self) -> usize {
        match limit() {
            _ if pool::is_busy() || is_in_openmp_region() => 1,
            threads => threads,
        }
    }

    fn share(&self, calls: usize, work: &(dyn Fn() + Sync)) {
        share(calls, calls, &|_| work());
    }
}
