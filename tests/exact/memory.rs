//! Working memory, and the size of totals.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use reproblas::exact::{Moments, Reduce, Sums};
use reproblas::{Complex, NdView};

use crate::support::Random;
use crate::totals::checkpoint;

thread_local! {
    /// The bytes that this thread holds, and the most that it has.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Watching;

#[global_allocator]
static ALLOCATOR: Watching = Watching;

fn record(change: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + change, most.max(now + change)));
}

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(layout.size() as isize);
        // SAFETY: the layout is the caller's.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() {
            record(-(layout.size() as isize));
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(-(layout.size() as isize));
        // SAFETY: the block came from there.
        unsafe { System.dealloc(block, layout) }
    }
}

/// What `work` returns, the bytes that this holds, and the most that were held besides.
pub fn measured<O>(work: impl FnOnce() -> O) -> (O, usize, usize) {
    reproblas::simd_level();
    HELD.set((0, 0));
    let result = work();
    let (kept, most) = HELD.get();
    (result, kept as usize, (most - kept) as usize)
}

#[test]
fn working_memory_does_not_grow_with_the_sizes() {
    // Overlapping views make large arrays of little data. The quick pass decides little of the second.
    let wide = |i: i32| f64::from(i % 2 * 2 - 1) * 2f64.powi(i / 2 % 7 * 150 - 450) / 3.0;
    for term in [|i| 0.1 * f64::from(i), wide] {
        let data: Vec<_> = (0..140_014)
            .map(|i| Complex::new(term(i), term(i)))
            .collect();
        for (shape, strides) in [
            ([14, 140_000], [1, 1]),
            ([70_000, 14], [2, 1]),
            ([1400, 700], [2, 1]),
        ] {
            let view = NdView::strided(&data, &shape, &strides);
            let x = Reduce::of(&view).mask(&[true]);
            let mut working = vec![measured(|| x.std(0)).2, measured(|| x.digest()).2];
            for axis in 0..2 {
                working.push(measured(|| x.clone().axes(&[axis]).sum()).2);
            }
            if term(2) > 0.0 {
                working.push(measured(|| x.cumsum(0)).2);
            }
            assert!(
                working.iter().all(|&bytes| bytes < 2 << 20),
                "{shape:?}: {working:?}"
            );
        }
    }
}

#[test]
fn totals_of_like_terms_are_small_and_an_outlier_costs_only_its_own() {
    const LEN: usize = 300;
    let mut random = Random(1);
    // Each entry's terms span 60 binades, somewhere in the range.
    let mut term = |i: usize| {
        let low = (i % LEN * 1986 / (LEN - 1)) as u64;
        let binade = low + random.pick(&[0, 59]);
        random.word::<f64>(binade, binade, 52, None)
    };
    let data: Vec<f64> = (0..100 * LEN).map(&mut term).collect();
    let mut outlier = [0.0; LEN];
    outlier[0] = 1e300;
    let view = NdView::row_major(&data, &[100, LEN]);
    macro_rules! check {
        ($kind:ty, $size:literal) => {
            let gather = |more: &[f64]| {
                let mut totals = <$kind>::zeros(&[LEN]);
                totals.add_terms(&Reduce::of(&view).axes(&[0]));
                for step in data.chunks(LEN).chain(more.chunks(LEN)) {
                    totals.add_terms(&Reduce::of(step).axes(&[]));
                }
                (0..20).for_each(|_| totals += totals.clone());
                totals
            };
            let (totals, held, _) = measured(|| gather(&[]));
            let bytes = totals.to_bytes();
            let opened = measured(|| <$kind>::from_bytes(&bytes)).1;
            let sizes = [held, bytes.len(), opened];
            assert!(
                sizes.iter().all(|&size| size <= $size * LEN + 64),
                "{sizes:?}"
            );
            assert!((1..=2 * 544).contains(&(measured(|| gather(&outlier)).1 - held)));
        };
    }
    check!(Sums, 48);
    check!(Moments, 128);
}

#[test]
fn damaged_bytes_allocate_nothing_large() {
    let mut many_axes = checkpoint(4, &[1; 3], &[]);
    many_axes[8..16].fill(0x7f);
    let cut_short = checkpoint(4, &[100_001], &[&[0; 100_000]]);
    let bad_at_the_end = checkpoint(4, &[100_001], &[&[0; 100_000], &[1, 99], &[1; 8]]);
    for bytes in [
        checkpoint(4, &[1 << 30], &[&[0]]),
        many_axes,
        cut_short,
        bad_at_the_end,
    ] {
        let (result, kept, working) = measured(|| Sums::from_bytes(&bytes));
        assert!(result.is_err() && kept + working < 1000);
    }
}
