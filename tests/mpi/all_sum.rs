//! `all_sum` against `sum` over the ranks' values, and its memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use mpi::topology::SimpleCommunicator;
use reproblas::dist::Reducer;
use reproblas::{Binned, Complex};

use crate::launch::{by_mpi, on_ranks, rank_counts};
use crate::samples::{Number, rank_and_size};

thread_local! {
    /// The bytes that this thread holds, and the most it has held, since they were last reset.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

fn meter(change: isize) {
    let (now, peak) = HELD.get();
    HELD.set((now + change, peak.max(now + change)));
}

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        meter(layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        meter(-(layout.size() as isize));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The most memory that `work` holds at once, apart from MPI's own.
pub fn peak_memory(work: impl FnOnce()) -> usize {
    HELD.set((0, 0));
    work();
    HELD.get().1 as usize
}

pub fn check<T: Number, const K: usize>(world: &SimpleCommunicator, lengths: &[usize]) {
    let (rank, size) = rank_and_size(world);
    let reducer = Reducer::new(world).with_fold::<K>();
    for &len in lengths {
        let mut x: Vec<T> = (0..len).map(|slot| T::sample(slot, rank as u64)).collect();
        let extra = peak_memory(|| reducer.all_sum(&mut x).unwrap());
        let limit = 2 * size_of_val(&x[..]) + (128 << 10);
        assert!(
            extra <= limit,
            "{extra} bytes for {len} elements at fold {K}"
        );

        for (slot, found) in x.into_iter().enumerate() {
            let mut total = Binned::<T, K>::ZERO;
            (0..size as u64).for_each(|rank| total += T::sample(slot, rank));
            assert_eq!(
                found.bits(),
                total.value().bits(),
                "slot {slot} of {len} at fold {K}"
            );
        }
    }
}

#[test]
fn each_element_gets_the_bits_of_sum() {
    on_ranks(rank_counts(), |world| {
        // Around the lengths at which the method changes.
        let ranks = rank_and_size(world).1;
        let (gathered, edge) = (512 / ranks, 32 * ranks);
        let lengths: &[usize] = &[0, 1, 4, 5, 9, gathered, gathered + 1, edge - 1, edge, 1003];
        let lengths = by_mpi(lengths, &[1, 17, 1003]);
        check::<f32, 3>(world, lengths);
        check::<f64, 3>(world, lengths);
        check::<Complex<f32>, 3>(world, lengths);
        check::<Complex<f64>, 3>(world, lengths);
        check::<f32, 2>(world, &[12, 1003]);
        check::<Complex<f64>, 52>(world, &[1, edge - 1, 1003]);
    });
}

#[test]
fn long_arrays_go_in_rounds() {
    on_ranks(by_mpi(&[1, 3], &[2]), |world| {
        // The last round of the second has fewer elements than there are ranks.
        check::<f64, 3>(world, &[300_001, (3 << 16) + 1]);
    });
}
