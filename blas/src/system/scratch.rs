//! Memory for packed operands: a large buffer that is kept between calls, or a small one on the stack.

use std::alloc::{Layout, alloc, dealloc};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::threads::MOST_THREADS;

/// Uninitialised memory, aligned for any vector.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    start: *mut u8,
    bytes: usize,
}

impl Region {
    #[inline(always)]
    pub(crate) fn start<T>(self) -> *mut T {
        self.start.cast()
    }

    #[inline(always)]
    pub(crate) fn capacity<T>(self) -> usize {
        self.bytes / size_of::<T>()
    }
}

/// So many bytes on the stack.
#[repr(align(64))]
pub(crate) struct Stack<const BYTES: usize>(MaybeUninit<[u8; BYTES]>);

impl<const BYTES: usize> Stack<BYTES> {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub(crate) fn start<T>(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }
}

/// What one thread of a level-3 call works in.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    pub(crate) a: Region,
    pub(crate) b: Region,
    /// For results that can't yet go where their operands are.
    pub(crate) c: Region,
}

/// Holds one vector of the widest kind for each term of a block.
const LEAST: usize = 1 << 14;

const LARGE: [usize; 3] = [1 << 19, 1 << 21, 3 << 19];

/// Aligned to the usual huge page.
const LAYOUT: Layout = match Layout::from_size_align(LARGE[0] + LARGE[1] + LARGE[2], 1 << 21) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// Buffers that no call is using. A new one costs more in page faults than a middling product does.
static IDLE: [AtomicPtr<u8>; MOST_THREADS] = [const { AtomicPtr::new(null_mut()) }; MOST_THREADS];

impl Scratch {
    /// Runs `work` with a large buffer if it `wants_large` and there is one to be had.
    #[inline(always)]
    pub(crate) fn with(wants_large: bool, work: &dyn Fn(&Self)) {
        let large = if wants_large { take() } else { null_mut() };
        if large.is_null() {
            return Self::on_stack(work);
        }
        work(&Self::new(large, LARGE));
        give_back(large);
    }

    /// A frame of its own, so that the stack holds one such buffer at most.
    #[inline(never)]
    fn on_stack(work: &dyn Fn(&Self)) {
        let mut stack = Stack::<{ 3 * LEAST }>::new();
        work(&Self::new(stack.start(), [LEAST; 3]));
    }

    #[inline(always)]
    fn new(start: *mut u8, [a, b, c]: [usize; 3]) -> Self {
        let region = |offset, bytes| Region {
            start: start.wrapping_add(offset),
            bytes,
        };
        Self {
            a: region(0, a),
            b: region(a, b),
            c: region(a + b, c),
        }
    }
}

fn take() -> *mut u8 {
    let full = IDLE.iter().filter(|slot| !slot.load(Relaxed).is_null());
    let mut buffers = full.map(|slot| slot.swap(null_mut(), Acquire));
    // SAFETY: the layout is not empty, and the advice is about our own memory.
    buffers.find(|it| !it.is_null()).unwrap_or_else(|| unsafe {
        let buffer = alloc(LAYOUT);
        // On small pages, parts of a packed block compete for the same sets of the cache.
        #[cfg(target_os = "linux")]
        if !buffer.is_null() {
            libc::madvise(buffer.cast(), LAYOUT.size(), libc::MADV_HUGEPAGE);
        }
        buffer
    })
}

fn give_back(buffer: *mut u8) {
    let fills = |slot: &AtomicPtr<u8>| {
        slot.compare_exchange(null_mut(), buffer, AcqRel, Relaxed)
            .is_ok()
    };
    if !IDLE.iter().any(fills) {
        // SAFETY: `take` allocated it so.
        unsafe { dealloc(buffer, LAYOUT) };
    }
}
