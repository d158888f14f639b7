//! The library with no memory to be had. It is a program of its own, since buffers outlast calls.
//! Level 1 is in `guest.c`, because here the tests themselves use up the library's reserve.

#![cfg(target_env = "gnu")]
#![allow(unsafe_code, reason = "an allocator, and a C interface")]

mod support;

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use support::problems::{Data, LEVEL_2, LEVEL_3, Maker};
use support::reference::TYPES;
use support::{Random, each_level, on_threads};

static IS_EXHAUSTED: AtomicBool = AtomicBool::new(false);
static REFUSALS: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn __libc_memalign(align: usize, size: usize) -> *mut c_void;
}

/// This and the next take the place of glibc's, for the whole program.
#[unsafe(no_mangle)]
extern "C" fn posix_memalign(memory: &mut *mut c_void, align: usize, size: usize) -> c_int {
    if IS_EXHAUSTED.load(Relaxed) {
        REFUSALS.fetch_add(1, Relaxed);
        return libc::ENOMEM;
    }
    // SAFETY: it takes any size.
    *memory = unsafe { __libc_memalign(align, size) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    let mut memory = std::ptr::null_mut();
    posix_memalign(&mut memory, 16, size);
    memory
}

fn without_memory(work: &dyn Fn()) {
    IS_EXHAUSTED.store(true, Relaxed);
    work();
    IS_EXHAUSTED.store(false, Relaxed);
}

fn check_routines(random: &mut Random, routines: &[&str], dimensions: [usize; 3]) {
    for (routine, ty) in routines
        .iter()
        .flat_map(|routine| TYPES.map(|ty| (routine, ty)))
    {
        let problem = Maker::new(random, ty, Data::Uniform).problem(routine, dimensions);
        each_level(|level| {
            problem.check_inside(random, level, |call| on_threads(2, || without_memory(call)))
        });
    }
}

/// One test, since the test runner's other threads would find no memory either.
#[test]
fn small_calls_allocate_nothing_and_large_ones_can_do_without() {
    let mut random = Random(1);
    check_routines(&mut random, &LEVEL_2, [100, 100, 30]);
    check_routines(&mut random, &LEVEL_3, [32, 32, 32]);
    assert_eq!(REFUSALS.load(Relaxed), 0);

    // First with no memory even to count the cores, and then with threads.
    check_routines(&mut random, &["gemm"], [100, 100, 300]);
    assert_eq!(reproblas_blas::reproblas_blas_get_num_threads(), 2);
    check_routines(&mut random, &["hemv"], [0, 520, 0]);
    check_routines(&mut random, &["symm", "hemm", "trmm", "trsm"], [53, 270, 0]);
    check_routines(
        &mut random,
        &["gemm", "gemmtr", "syrk", "her2k"],
        [70, 90, 270],
    );

    assert!(REFUSALS.load(Relaxed) > 100);
}
