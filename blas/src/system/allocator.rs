//! The library's allocator, which serves small requests from a reserve of its own.
//!
//! The exact family takes a few hundred bytes from the heap when a sum is a near tie. With this, a
//! dot product still never calls `malloc`, and can't end a program that has run out of memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[repr(align(64))]
struct Slot([u8; 2048]);

struct Reserve {
    slots: UnsafeCell<[Slot; u64::BITS as usize]>,
    /// A bit for each slot.
    taken: AtomicU64,
}

// SAFETY: a slot belongs to the thread that set its bit.
unsafe impl Sync for Reserve {}

#[global_allocator]
static RESERVE: Reserve = Reserve {
    slots: UnsafeCell::new([const { Slot([0; _]) }; _]),
    taken: AtomicU64::new(0),
};

// SAFETY: a slot is given out once until it comes back, and only for a layout that fits it.
unsafe impl GlobalAlloc for Reserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let take_lowest = |taken: u64| Some(taken | taken.checked_add(1)?);
        if layout.size() <= size_of::<Slot>()
            && layout.align() <= align_of::<Slot>()
            && let Ok(before) = self.taken.fetch_update(Acquire, Relaxed, take_lowest)
        {
            return (&raw mut (*self.slots.get())[before.trailing_ones() as usize].0).cast();
        }
        System.alloc(layout)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        let slot = memory.addr().wrapping_sub(self.slots.get().addr()) / size_of::<Slot>();
        if slot < u64::BITS as usize {
            self.taken.fetch_and(!(1 << slot), Release);
        } else {
            System.dealloc(memory, layout);
        }
    }
}
