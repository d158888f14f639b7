//! What concerns the whole process: the environment, the heap and the floating-point settings.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::process::Command;

use reproblas::{Binned, Blas, Complex, Vector};

use crate::support::{Random, each_level, items};

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_reduction_allocates_nothing() {
    let x = Random(1).hard_words::<f64>(30_000);
    let z = items::<Complex<f64>>(&x);
    // The first look at the environment may allocate.
    reproblas::simd_level();
    each_level(|_| {
        let before = ALLOCATIONS.get();
        assert!(before > 0);
        black_box((
            reproblas::sum(&x),
            reproblas::dotc(&z, &z),
            reproblas::nrm2(&z),
        ));
        black_box(reproblas::asum(&Vector::strided(&x, 10_000, 3)));
        black_box(
            x.iter()
                .map(|x| x * 0.5)
                .sum::<Binned<f64, 52>>()
                .value_nearest(),
        );
        black_box(Blas::with_fold(40).unwrap().dot(&z, &z));
        // Handing work to another thread would allocate, so this shows that it stays here.
        #[cfg(feature = "rayon")]
        black_box(reproblas::par::sum(&x));
        assert_eq!(ALLOCATIONS.get(), before);
    });
}

/// The tests of threads rest on this. Handing work to another thread allocates.
#[cfg(feature = "rayon")]
#[test]
fn a_forced_split_starts_workers_at_any_size() {
    use reproblas::__overrides::{Method, Split};
    use reproblas::{exact, par};

    let x = [1.0; 2];
    let calls: [&dyn Fn(); 3] = [
        &|| assert_eq!(par::sum(&x), 2.0),
        &|| assert_eq!(exact::par_sum(&x), 2.0),
        &|| par::row_sums(&[x; 2], &mut [0.0; 2]),
    ];
    reproblas::simd_level();
    for call in calls {
        for split in [Split::Auto, Split::Outputs, Split::Terms] {
            let before = ALLOCATIONS.get();
            crate::support::forced(split, Method::Auto, call);
            assert_eq!(
                ALLOCATIONS.get() > before,
                split != Split::Auto,
                "{split:?}"
            );
        }
    }
}

#[test]
fn a_tests_level_is_its_own() {
    let default = reproblas::simd_level();
    each_level(|level| {
        assert_eq!(reproblas::simd_level(), level);
        assert_eq!(
            std::thread::spawn(reproblas::simd_level).join().unwrap(),
            default
        );
    });
    assert_eq!(reproblas::simd_level(), default);
}

#[test]
fn the_environment_caps_the_level() {
    if std::env::var_os("REPROBLAS_TEST_CHILD").is_some() {
        return println!("level {};", reproblas::simd_level());
    }
    let run = |level: &str| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args([
                "process::the_environment_caps_the_level",
                "--exact",
                "--nocapture",
            ])
            .envs([("REPROBLAS_TEST_CHILD", "1"), ("REPROBLAS_SIMD", level)])
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    each_level(|level| {
        let (passed, text) = run(level);
        assert!(
            passed && text.contains(&format!("level {level};")),
            "{text}"
        );
    });
    assert!(run("avx512").0 && run("neon").0 && run("").0);
    let (passed, text) = run("avx3");
    assert!(
        !passed && text.contains("\"avx3\", but must be one of: scalar, sse2, neon, avx2, avx512"),
        "{text}"
    );
}
