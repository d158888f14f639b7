//! The working memory of matrix products and of groups.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use reproblas::{Matrix, MatrixMut, gemm};

thread_local!(static BYTES: Cell<usize> = const { Cell::new(0) });

struct Tally;

#[global_allocator]
static ALLOCATOR: Tally = Tally;

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Tally {
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from there.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get() + layout.size());
        // SAFETY: the layout is the caller's.
        unsafe { System.alloc(layout) }
    }
}

/// The bytes that an m×k by k×n product allocates, with factors that must both be packed.
fn allocated(m: usize, k: usize, n: usize) -> usize {
    let (a, b) = (
        Matrix::strided(&[2.0], m, k, 0, 0),
        Matrix::strided(&[0.5], k, n, 0, 0),
    );
    let mut c = vec![0.0; m * n];
    reproblas::simd_level();
    let before = BYTES.get();
    gemm(1.0, &a, &b, 1.0, &mut MatrixMut::row_major(&mut c, m, n));
    let bytes = BYTES.get() - before;
    assert!(c.iter().all(|&c| c == k as f64));
    bytes
}

#[test]
fn small_products_stay_on_the_stack() {
    for side in [1, 2, 4, 8, 12] {
        assert_eq!(allocated(side, side, side), 0, "side {side}");
    }
}

#[test]
fn large_products_need_only_a_few_panels() {
    assert!((1..8 << 20).contains(&allocated(520, 520, 520)));
    assert!((1..8 << 20).contains(&allocated(2000, 2, 2000)));
    for (m, k, n) in [(1_000_000, 4, 4), (4, 1_000_000, 4), (1, 4_000_000, 1)] {
        assert!(allocated(m, k, n) < 1 << 19, "{m}×{k} by {k}×{n}");
    }
}

/// The bytes that `work` allocates on all of so many threads.
#[cfg(feature = "rayon")]
fn allocated_on(threads: usize, work: impl FnOnce() + Send) -> usize {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    let pool = pool.build().unwrap();
    let so_far = || pool.broadcast(|_| BYTES.get()).into_iter().sum::<usize>();
    let before = so_far();
    pool.install(work);
    so_far() - before
}

#[cfg(feature = "rayon")]
#[test]
fn threads_make_at_most_two_copies_of_many_groups() {
    use reproblas::exact::Reduce;

    let groups = 300_000;
    let keys = Vec::from_iter((0..16 * groups).map(|i| i * 7 % groups));
    let mut x = vec![1.0; keys.len()];
    // An outlier must cost little more than its own total.
    x[0] = 1e300;
    for (threads, copies) in [(1, 1), (8, 2)] {
        let bytes = allocated_on(threads, || {
            let sums = Reduce::of(&x).parallel(true).groups(&keys, groups).sum();
            assert!(sums.unwrap()[1..].iter().all(|&sum| sum == 16.0));
        });
        assert!(
            (40..20 + 40 * copies).contains(&(bytes / groups)),
            "{bytes} on {threads}"
        );
    }
}

#[test]
fn a_few_terms_by_index_need_no_copy_of_the_table() {
    use reproblas::exact::{Moments, Reduce};

    let mut moments = Moments::zeros(&[100_000]);
    let (keys, x) = (Vec::from_iter(0..1000), vec![0.1; 1000]);
    reproblas::simd_level();
    let before = BYTES.get();
    moments.add_at(&keys, &Reduce::of(&x)).unwrap();
    assert!(BYTES.get() - before < 100);
    assert_eq!(moments.count()[999..1001], [1, 0]);
}
