//! The working memory of matrix products.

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
